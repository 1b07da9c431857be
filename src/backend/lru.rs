//! A cache of bounded weight that forgets what was used longest ago.

use std::collections::HashMap;
use std::hash::Hash;

struct Entry<V> {
    value: V,
    weight: usize,
    last_use: u64,
}

pub struct Lru<K, V, const CAPACITY: usize> {
    entries: HashMap<K, Entry<V>>,
    weight: usize,
    clock: u64,
}

impl<K, V, const CAPACITY: usize> Default for Lru<K, V, CAPACITY> {
    fn default() -> Self {
        Self { entries: HashMap::new(), weight: 0, clock: 0 }
    }
}

impl<K: Hash + Eq, V: Clone, const CAPACITY: usize> Lru<K, V, CAPACITY> {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn get(&mut self, key: &K) -> Option<V> {
        let entry = self.entries.get_mut(key)?;
        self.clock += 1;
        entry.last_use = self.clock;
        Some(entry.value.clone())
    }

    /// An entry heavier than the whole cache is not kept.
    pub fn insert(&mut self, key: K, value: V, weight: usize) {
        if weight > CAPACITY {
            return;
        }
        while self.weight + weight > CAPACITY {
            let oldest = self.entries.values().map(|entry| entry.last_use).min();
            self.entries.retain(|_, entry| Some(entry.last_use) != oldest);
            self.weight = self.entries.values().map(|entry| entry.weight).sum();
        }
        self.clock += 1;
        self.weight += weight;
        self.entries.insert(key, Entry { value, weight, last_use: self.clock });
    }
}
