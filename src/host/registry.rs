//! Things that come and go, under small keys.

use slab::Slab;

use super::{Lock, Shared};

/// Its items are only ever handed out, so no lock is held while they are used or dropped.
pub(crate) struct Registry<T>(Lock<Slab<Shared<T>>>);

// The methods are the same code for every `T`. Out of line, they are merged into one.
impl<T> Registry<T> {
    pub const fn new() -> Self {
        Registry(Lock::new(Slab::new()))
    }

    /// The key is good until the item is removed, and is then given to another.
    #[inline(never)]
    pub fn insert(&self, item: Shared<T>) -> usize {
        self.0.with(|items| items.insert(item))
    }

    /// The key that the next item will get.
    #[cfg(all(feature = "js", target_arch = "wasm32"))]
    pub fn next_key(&self) -> usize {
        self.0.with(|items| items.vacant_key())
    }

    #[cfg(target_arch = "wasm32")]
    #[inline(never)]
    pub fn get(&self, key: usize) -> Option<Shared<T>> {
        self.0.with(|items| items.get(key).cloned())
    }

    #[inline(never)]
    pub fn remove(&self, key: usize) -> Option<Shared<T>> {
        self.0.with(|items| items.try_remove(key))
    }

    #[inline(never)]
    pub fn len(&self) -> usize {
        self.0.with(|items| items.len())
    }

    /// Items may be added and removed while it is used.
    pub fn iter(&self) -> impl Iterator<Item = Shared<T>> {
        let mut key = 0;
        std::iter::from_fn(move || self.next_from(&mut key))
    }

    #[inline(never)]
    fn next_from(&self, key: &mut usize) -> Option<Shared<T>> {
        self.0.with(|items| {
            while *key < items.capacity() {
                *key += 1;
                if let Some(item) = items.get(*key - 1) {
                    return Some(item.clone());
                }
            }
            None
        })
    }
}

impl<T> Default for Registry<T> {
    fn default() -> Self {
        Self::new()
    }
}
