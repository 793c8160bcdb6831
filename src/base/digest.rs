//! A hash that stands in for a value within one run. It may differ between builds, so it is never stored.

use std::hash::{DefaultHasher, Hash, Hasher};

pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
