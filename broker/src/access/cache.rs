//! A map of values that are costly to make and safe to forget.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::hash::Hash;

use parking_lot::RwLock;

/// At this size it is emptied, which is rare enough to need nothing cleverer.
const MAX_ENTRIES: usize = 20_000;

pub struct Cache<K, V>(RwLock<HashMap<K, V>>);

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<K: Hash + Eq, V: Clone> Cache<K, V> {
    pub fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        self.0.read().get(key).cloned()
    }

    pub fn put(&self, key: K, value: V) -> V {
        let mut map = self.0.write();
        if map.len() >= MAX_ENTRIES {
            map.clear();
        }
        map.insert(key, value.clone());
        value
    }
}
