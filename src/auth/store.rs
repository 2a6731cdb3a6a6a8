//! Where credentials are kept.

use std::future::ready;

use crate::host::{BoxFuture, Lock, Sendable, Shareable, Work, boxed, done};
use crate::{Json, Object, Result, Text};

/// Strings by key. A key is up to 100 letters, digits, dots, hyphens and underscores. The values are secrets.
pub trait Store: Shareable + 'static {
    /// The value of `key` as a JSON string; a missing value if it has none.
    fn get(&self, key: Text) -> Work<'_>;

    /// Sets the value of `key`, whole or not at all. `None` removes it, if it is there. What it gives is ignored.
    fn set(&self, key: Text, value: Option<Text>) -> Work<'_>;

    /// Waits until nobody else who shares the store holds `key`. The default, `None`, locks within this process only.
    fn lock(&self, _key: Text) -> BoxFuture<'_, Result<Option<Box<dyn StoreLock>>>> {
        boxed(ready(Ok(None)))
    }
}

/// Any value whose drop releases a lock.
pub trait StoreLock: Sendable {}
impl<T: Sendable> StoreLock for T {}

/// A store that lasts as long as the value does.
#[derive(Default)]
pub struct MemoryStore(Lock<Object>);

impl Store for MemoryStore {
    fn get(&self, key: Text) -> Work<'_> {
        done(Ok(self.0.with(|values| values.member(&key))))
    }

    fn set(&self, key: Text, value: Option<Text>) -> Work<'_> {
        self.0.with(|values| values.set_member(&key, value.into()));
        done(Ok(Json::default()))
    }
}
