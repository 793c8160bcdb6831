//! A short stand-in for a value. It may differ between builds, so it is never stored.

use std::hash::{DefaultHasher, Hash, Hasher};

pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
