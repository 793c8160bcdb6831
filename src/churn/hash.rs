//! Short hashes, which are kept in place of paths and values to save memory.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

#[expect(clippy::cast_possible_truncation, reason = "any 32 bits of a hash will do")]
pub(super) fn hash(value: impl Hash) -> u32 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value) as u32
}
