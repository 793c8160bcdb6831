//! A cache of what a judgement has worked out already. Its rules are independent, so many ask for the same things.

use std::any::{Any, TypeId};
use std::collections::BTreeMap;

/// Values of any type, at most one of each type for a key.
pub(super) struct Memo<K>(BTreeMap<(TypeId, K), Box<dyn Any>>);

impl<K> Default for Memo<K> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Ord> Memo<K> {
    pub(super) fn get<T: Clone + 'static>(&self, key: K) -> Option<T> {
        self.0.get(&(TypeId::of::<T>(), key))?.downcast_ref().cloned()
    }

    pub(super) fn insert<T: 'static>(&mut self, key: K, value: T) {
        self.0.insert((TypeId::of::<T>(), key), Box::new(value));
    }
}
