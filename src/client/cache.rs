//! Answers that may be reused.
//!
//! They are kept as text, so that each hit is a fresh copy, and only for the credentials that fetched them.

use super::State;
use super::call::Call;
use super::exchange::Request;
use crate::host::{Lock, Shared};
use crate::limits::{MAX_CACHE_BYTES, MAX_CACHE_ENTRIES};
use crate::{Json, Object, Result, Text, object};

#[derive(Default)]
pub(super) struct Cache(Lock<Entries>);

#[derive(Default)]
struct Entries {
    /// Two generations. When the newer fills half of the room, the older is dropped whole.
    newer: Option<Object>,
    older: Option<Object>,
    newer_bytes: usize,
    newer_count: usize,
    epoch: Epoch,
}

/// Changes whenever the cache is emptied, so that an answer that was on its way then is not kept.
pub(super) type Epoch = u32;

impl Cache {
    pub fn clear(&self) {
        self.0.with(|entries| *entries = Entries { epoch: entries.epoch.wrapping_add(1), ..Entries::default() });
    }

    pub fn epoch(&self) -> Epoch {
        self.0.with(|entries| entries.epoch)
    }

    pub fn put(&self, key: &Text, value: &Json, credentials: &Json, expires_at: u64, epoch: Epoch) {
        let Ok(text) = value.stringify() else { return };
        let bytes = key.len() + text.len();
        self.0.with(|entries| {
            if entries.epoch != epoch || bytes > MAX_CACHE_BYTES / 2 {
                return;
            }
            if entries.newer_bytes + bytes > MAX_CACHE_BYTES / 2 || entries.newer_count >= MAX_CACHE_ENTRIES / 2 {
                *entries = Entries { older: entries.newer.take(), epoch, ..Entries::default() };
            }
            entries.newer_bytes += bytes;
            entries.newer_count += 1;
            let entry = object! { "text": text, "credentials": credentials, "expiresAt": expires_at };
            entries.newer.get_or_insert_default().set_member(key, entry);
        });
    }

    fn entry(&self, key: &Text) -> Option<Json> {
        self.0.with(|entries| {
            [&entries.newer, &entries.older].into_iter().flatten().find_map(|map| map.member(key).present())
        })
    }
}

impl State {
    pub(super) fn forget_cached(&self) {
        self.lists.clear();
        self.contents.clear();
    }

    pub(super) async fn recall(&self, cache: &Cache, key: &Text) -> Result<Option<Json>> {
        let entry = cache.entry(key).filter(|entry| entry.count("expiresAt") > Some(self.runtime().now()));
        let Some(entry) = entry else { return Ok(None) };
        if let Some(remote) = &self.remote
            && remote.credentials().await? != entry.get("credentials")
        {
            return Ok(None);
        }
        Ok(entry.text("text").and_then(|text| Json::parse(&text).ok()))
    }

    /// The result of `request`, reused for `ttl_ms` or else for as long as the server allows.
    pub(super) async fn read_through(
        self: &Shared<Self>,
        cache: &Cache,
        request: Request<'_>,
        ttl_ms: Option<u64>,
        call: &Call,
    ) -> Result<Json> {
        let key = key_of(&request);
        if let Some(result) = self.recall(cache, &key).await? {
            return Ok(result);
        }
        let epoch = cache.epoch();
        let (reply, is_direct) = self.perform(request, call).await?;
        let ttl_ms = ttl_ms.or(reply.result.count("ttlMs")).unwrap_or(0);
        if ttl_ms > 0 && is_direct && !reply.result.flag("isError") {
            cache.put(&key, &reply.result, &reply.credentials, self.runtime().now().saturating_add(ttl_ms), epoch);
        }
        Ok(reply.result)
    }
}

fn key_of(request: &Request<'_>) -> Text {
    let mut key = request.params.canonical().unwrap_or_default();
    if let Some(text) = &request.arguments {
        // Order is ignored only where parsing loses nothing: two 64-bit ids can parse to one number.
        let parsed = Json::parse(text).ok().filter(|parsed| parsed.stringify().is_ok_and(|again| again == *text));
        key.append(parsed.and_then(|parsed| parsed.canonical()).as_ref().unwrap_or(text));
    }
    key
}
