//! The versioned records that one user has in a store for one server, and the lock over them.

use std::sync::{Mutex, MutexGuard, PoisonError};

use futures::TryFutureExt;

use super::{Login, StoreLock, crypto};
use crate::host::BoxFuture;
use crate::limits::OAUTH_TIMEOUT_MS;
use crate::{Json, Result};

const FORMAT_VERSION: u64 = 1;
/// The longest that a lock is held: enough for two requests, and for the store.
pub(super) const LEASE_MS: u64 = 3 * OAUTH_TIMEOUT_MS;
const LEASE_POLL_MS: u64 = 10;

/// `provider`, `client`, `scope` as asked for, `granted`, `authorization`, `access_token`, `refresh_token`, `expiresAt`,
/// `obtainedAt`, `isRefreshed` and `dpopKey`.
pub(super) const SESSION: &str = "session";
/// A login that waits for its callback: `provider`, `client`, `scope`, `address`, `state`, `verifier` and `expiresAt`.
pub(super) const PENDING: &str = "pending";
/// The authorization server that a pre-registered client was first used with.
pub(super) const BINDING: &str = "binding";

impl Login {
    /// A hash, since a URL may hold a key and a user's name any character.
    async fn key(&self, record: &str) -> Result<String> {
        Ok(format!("mcp-oauth.{}.{record}", crypto::sha256(&self.owner).await?.to_text()))
    }

    /// The record; a missing value if there is none that this version can read.
    pub(super) fn read(&self, record: &'static str) -> BoxFuture<'_, Result<Json>> {
        self.within(
            OAUTH_TIMEOUT_MS,
            "The store",
            Box::pin(async move {
                let text = self.store.get(&self.key(record).await?).await?;
                let value = text.and_then(|text| text.parse::<Json>().ok()).unwrap_or_default();
                let wanted_id = self.settings.get("clientId");
                let is_ours = wanted_id.is_null() || wanted_id == value.get("client").get("client_id");
                Ok((is_ours && value.count("version") == Some(FORMAT_VERSION)).then_some(value).into())
            }),
        )
    }

    /// Saves the record, or deletes it if `value` is missing.
    pub(super) fn write(&self, record: &'static str, value: Json) -> BoxFuture<'_, Result<Json>> {
        self.within(
            OAUTH_TIMEOUT_MS,
            "The store",
            Box::pin(async move {
                let key = self.key(record).await?;
                let text = value.is_object().then(|| String::from(value.with("version", FORMAT_VERSION).to_text()));
                match &text {
                    Some(text) => self.store.set(&key, text),
                    None => self.store.delete(&key),
                }
                .await?;
                Ok(value)
            }),
        )
    }

    /// Takes up the stored session, which another tab or process may have changed.
    pub(super) fn load_session(&self) -> BoxFuture<'_, Result<Json>> {
        // Tokens that the store failed to take are newer than what it holds.
        if let Some(unsaved) = self.session.get().filter(|session| session.flag("isUnsaved")) {
            return self.save_session(unsaved.with("isUnsaved", Json::default()));
        }
        let before = self.session.get();
        Box::pin(self.read(SESSION).map_ok(move |stored| {
            // What was saved during the read is newer than what it gave.
            self.session.with(|current| match current {
                Some(saved) if Some(&*saved) != before.as_ref() => saved.clone(),
                _ => current.insert(stored).clone(),
            })
        }))
    }

    /// A store that fails costs a warning, since the old refresh token is spent and the new one must not be lost.
    pub(super) fn save_session(&self, session: Json) -> BoxFuture<'_, Result<Json>> {
        Box::pin(async move {
            let saved = self.write(SESSION, session.clone()).await.unwrap_or_else(|error| {
                self.warn(error.and("The login is kept in memory only."));
                session.with("isUnsaved", true)
            });
            self.session.set(Some(saved.clone()));
            Ok(saved)
        })
    }

    /// Runs `work` while no other client, tab or process changes these records.
    pub(super) fn locked<'a>(&'a self, work: BoxFuture<'a, Result<Json>>) -> BoxFuture<'a, Result<Json>> {
        self.within(
            2 * LEASE_MS,
            "The store's lock",
            Box::pin(async move {
                let key = self.key("records").await?;
                let mut lock = self.store.lock(&key).await?;
                while lock.is_none() {
                    lock = Lease::take(&key, self.now()).map(|lease| Box::new(lease) as Box<dyn StoreLock>);
                    if lock.is_none() {
                        self.clock.sleep(LEASE_POLL_MS).await;
                    }
                }
                work.await
            }),
        )
    }
}

/// A lock within this process, for stores that have none. It is plain data, so that a Worker's requests can share it.
struct Lease {
    key: String,
    until: u64,
}

fn leases() -> MutexGuard<'static, Vec<(String, u64)>> {
    static LEASES: Mutex<Vec<(String, u64)>> = Mutex::new(Vec::new());
    LEASES.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Lease {
    fn take(key: &str, now: u64) -> Option<Lease> {
        let mut leases = leases();
        if leases.iter().any(|(held, until)| held == key && *until > now) {
            return None;
        }
        let until = now + LEASE_MS;
        leases.push((key.into(), until));
        Some(Lease { key: key.into(), until })
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        leases().retain(|(key, until)| *key != self.key || *until > self.until);
    }
}
