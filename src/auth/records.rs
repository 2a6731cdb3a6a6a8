//! The versioned records that one user has in a store for one server, and the lock over them.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Login, crypto};
use crate::host::{Work, mapped};
use crate::json::fingerprint;
use crate::limits::OAUTH_TIMEOUT_MS;
use crate::{Json, Text, text};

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

impl Login {
    /// A hash, since a URL may hold a key and a user's name any character.
    fn key(&self, record: &'static str) -> Work<'static> {
        mapped(crypto::sha256(&self.owner), move |hash| Ok(text!("mcp-oauth.{}.{}", hash?, record).into()))
    }

    /// The record; a missing value if there is none that this version can read, or if it is another client's.
    pub(super) fn read(&self, record: &'static str) -> Work<'_> {
        let reading = Box::pin(async move {
            let key = self.key(record).await?.to_text();
            let text = self.store.get(key).await?;
            let value = Json::parse(&text.unwrap_or_default()).unwrap_or_default();
            let wanted_id = self.settings.get("clientId");
            let is_ours = wanted_id.is_null() || wanted_id == value.get("client").get("client_id");
            Ok((is_ours && value.count("version") == Some(FORMAT_VERSION)).then_some(value).into())
        });
        self.within(OAUTH_TIMEOUT_MS, "The store", reading)
    }

    /// Saves the record, or deletes it if `value` is missing, and gives it back.
    pub(super) fn write(&self, record: &'static str, value: Json) -> Work<'_> {
        let writing = Box::pin(async move {
            let key = self.key(record).await?.to_text();
            let text = value.is_object().then(|| value.with("version", FORMAT_VERSION).to_text());
            self.store.set(key, text).await?;
            Ok(value)
        });
        self.within(OAUTH_TIMEOUT_MS, "The store", writing)
    }

    /// Runs `work` while no other client, tab or process changes these records.
    pub(super) fn locked<'a>(&'a self, work: Work<'a>) -> Work<'a> {
        let locking = Box::pin(async move {
            let key = self.key("records").await?.to_text();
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
struct Lease(Claim);

#[derive(Clone, Copy)]
struct Claim {
    key: u64,
    until: u64,
}

fn claims() -> MutexGuard<'static, Vec<Claim>> {
    static CLAIMS: Mutex<Vec<Claim>> = Mutex::new(Vec::new());
    CLAIMS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Lease {
    fn take(key: &Text, now: u64) -> Option<Lease> {
        let (claim, mut claims) = (Claim { key: fingerprint(&String::from(key)), until: now + LEASE_MS }, claims());
        if claims.iter().any(|held| held.key == claim.key && held.until > now) {
            return None;
        }
        claims.push(claim);
        Some(Lease(claim))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        claims().retain(|held| held.key != self.0.key || held.until > self.0.until);
    }
}
