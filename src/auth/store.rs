//! Where credentials are kept.

use crate::host::{BoxFuture, Lock, Sendable, Shareable};
use crate::{Object, Result};

/// Strings by key. A key is up to 100 letters, digits, dots, hyphens and underscores. The values are secrets.
pub trait Store: Shareable + 'static {
    /// The value of `key`, if it has one.
    fn get<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Option<String>>>;

    /// Sets the value of `key`, whole or not at all.
    fn set<'a>(&'a self, key: &'a str, value: &'a str) -> BoxFuture<'a, Result<()>>;

    /// Removes `key`, if it is there.
    fn delete<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<()>>;

    /// Waits until nobody else who shares the store holds `key`. The default, `None`, locks within this process only.
    fn lock<'a>(&'a self, _key: &'a str) -> BoxFuture<'a, Result<Option<Box<dyn StoreLock>>>> {
        Box::pin(std::future::ready(Ok(None)))
    }
}

/// Any value whose drop releases a lock.
pub trait StoreLock: Sendable {}
impl<T: Sendable> StoreLock for T {}

/// A store that lasts as long as the value does.
#[derive(Default)]
pub struct MemoryStore(Lock<Object>);

impl MemoryStore {
    fn put(&self, key: &str, value: Option<&str>) -> BoxFuture<'static, Result<()>> {
        self.0.with(|values| values.set(key, value));
        Box::pin(std::future::ready(Ok(())))
    }
}

impl Store for MemoryStore {
    fn get<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Option<String>>> {
        Box::pin(std::future::ready(Ok(self.0.with(|values| values.get(key)).into_text().map(String::from))))
    }

    fn set<'a>(&'a self, key: &'a str, value: &'a str) -> BoxFuture<'a, Result<()>> {
        self.put(key, Some(value))
    }

    fn delete<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<()>> {
        self.put(key, None)
    }
}
