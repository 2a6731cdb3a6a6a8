//! The versioned records that one user has in a store for one server, and the lock over them.

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use super::members::number;
use super::{Login, crypto};
use crate::host::{Work, boxed};
use crate::limits::OAUTH_TIMEOUT_MS;
use crate::{Json, Object, Text, text};

const FORMAT_VERSION: u64 = 1;
/// The longest that a lock is held: enough for two requests, and for the store.
pub(super) const LEASE_MS: u64 = 3 * OAUTH_TIMEOUT_MS;
const LEASE_POLL_MS: u64 = 10;

/// `provider`, `client`, `scope` as asked for, `granted`, `authorization`, `access_token`, `refresh_token`, `expiresAt`,
/// `obtainedAt`, `isRefreshed` and the login's `state`; with DPoP, `dpopKey` and, if the token is bound, `tokenHash`.
pub(super) const SESSION: &str = "session";
/// A login that waits for its callback: `provider`, `client`, `scope`, `address`, `state`, `code_verifier`,
/// `redirect_uri` and `expiresAt`.
pub(super) const PENDING: &str = "pending";
/// The authorization server that a pre-registered client was first used with.
pub(super) const BINDING: &str = "binding";

/// A key starts from a hash of its owner, since a URL may hold a secret and a user's name any character.
fn key(owner_hash: Json, record: &str) -> Text {
    text!("mcp-oauth.{}.{}", owner_hash, record)
}

impl Login {
    /// The record; a missing value if there is none that this version can read, or if it is another client's.
    pub(super) fn read(&self, record: &'static str) -> Work<'_> {
        self.access(record, None)
    }

    /// Saves the record, or deletes it if `value` is missing, and gives it back.
    pub(super) fn write(&self, record: &'static str, value: Json) -> Work<'_> {
        self.access(record, Some(value))
    }

    fn access(&self, record: &'static str, change: Option<Json>) -> Work<'_> {
        let access = boxed(async move {
            let key = key(crypto::sha256(&self.owner).await?, record);
            let stored = match &change {
                Some(value) => {
                    self.store.set(key, value.is_object().then(|| value.with("version", FORMAT_VERSION).to_text()))
                }
                None => self.store.get(key),
            }
            .await?;
            Ok(change.unwrap_or_else(|| self.own_record(stored).into()))
        });
        self.within(OAUTH_TIMEOUT_MS, "The store", access)
    }

    fn own_record(&self, stored: Json) -> Option<Json> {
        let (record, wanted_id) = (Json::parse(&stored.into_text()?).ok()?, self.settings.get("clientId"));
        let is_ours = wanted_id.is_null() || wanted_id == record.get("client").get("client_id");
        (is_ours && number(&record, "version") == FORMAT_VERSION).then_some(record)
    }

    /// Runs `work` while no other client, tab or process changes these records.
    pub(super) fn locked<'a>(&'a self, work: Work<'a>) -> Work<'a> {
        let locking = boxed(async move {
            let key = key(crypto::sha256(&self.owner).await?, "records");
            let mut lock = self.store.lock(key.clone()).await?;
            while lock.is_none() {
                match Lease::take(&key, self.now()) {
                    Some(lease) => lock = Some(Box::new(lease)),
                    None => self.clock.sleep(LEASE_POLL_MS).await,
                }
            }
            work.await
        });
        self.within(2 * LEASE_MS, "The store's lock", locking)
    }
}

/// A lock within this process, for stores that have none. It is plain data, so that a Worker's requests can share it.
struct Lease {
    key: Text,
    until: u64,
}

/// When the lease on each key ends.
fn leases() -> MutexGuard<'static, Object> {
    static LEASES: LazyLock<Mutex<Object>> = LazyLock::new(Mutex::default);
    LEASES.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Lease {
    fn take(key: &Text, now: u64) -> Option<Lease> {
        let (mut leases, until) = (leases(), now + LEASE_MS);
        if leases.member(key).as_count() > Some(now) {
            return None;
        }
        leases.set_member(key, until.into());
        Some(Lease { key: key.clone(), until })
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut leases = leases();
        // If it ran out, the key may be another's by now.
        if leases.member(&self.key).as_count() == Some(self.until) {
            leases.set_member(&self.key, Json::default());
        }
    }
}
