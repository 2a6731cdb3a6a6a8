//! Where credentials are kept.

use std::future::ready;

use crate::host::{BoxFuture, Lock, Sendable, Shareable};
use crate::{Object, Result, Text};

/// Strings by key. A key is up to 100 letters, digits, dots, hyphens and underscores. The values are secrets.
pub trait Store: Shareable + 'static {
    /// The value of `key`, if it has one.
    fn get(&self, key: Text) -> BoxFuture<'_, Result<Option<Text>>>;

    /// Sets the value of `key`, whole or not at all. `None` removes it, if it is there.
    fn set(&self, key: Text, value: Option<Text>) -> BoxFuture<'_, Result<()>>;

    /// Waits until nobody else who shares the store holds `key`. The default, `None`, locks within this process only.
    fn lock(&self, _key: Text) -> BoxFuture<'_, Result<Option<Box<dyn StoreLock>>>> {
        Box::pin(ready(Ok(None)))
    }
}

/// Any value whose drop releases a lock.
pub trait StoreLock: Sendable {}
impl<T: Sendable> StoreLock for T {}

/// A store that lasts as long as the value does.
#[derive(Default)]
pub struct MemoryStore(Lock<Object>);

impl Store for MemoryStore {
    fn get(&self, key: Text) -> BoxFuture<'_, Result<Option<Text>>> {
        Box::pin(ready(Ok(self.0.with(|values| values.member(&key)).into_text())))
    }

    fn set(&self, key: Text, value: Option<Text>) -> BoxFuture<'_, Result<()>> {
        self.0.with(|values| values.set_member(&key, value.into()));
        Box::pin(ready(Ok(())))
    }
}
