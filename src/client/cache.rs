//! Answers that may be reused.
//!
//! They are kept as text, so that each hit is a fresh copy, and only for the credentials that fetched them.

use super::State;
use super::call::Call;
use super::exchange::Request;
use crate::host::{Lock, Work, boxed, mapped};
use crate::limits::{MAX_CACHE_BYTES, MAX_CACHE_ENTRIES};
use crate::{Json, Object, Text, object};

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
                (entries.older, entries.newer_bytes, entries.newer_count) = (entries.newer.take(), 0, 0);
            }
            entries.newer_bytes += bytes;
            entries.newer_count += 1;
            let entry = object! { "text": text, "credentials": credentials, "expiresAt": expires_at };
            entries.newer.get_or_insert_default().set_member(key, entry);
        });
    }

    fn entry(&self, key: &Text) -> Json {
        let look_in = |generation: &Option<Object>| generation.as_ref().map(|it| it.member(key)).unwrap_or_default();
        self.0.with(|entries| look_in(&entries.newer).or(look_in(&entries.older)))
    }
}

impl State {
    pub(super) fn forget_cached(&self) {
        self.lists.clear();
        self.contents.clear();
    }
}

impl Call {
    /// What `cache` has for `key`, or else the outcome of `fetch`.
    pub(super) fn recall<'a>(&'a self, cache: &'a Cache, key: Text, fetch: Work<'a>) -> Work<'a> {
        boxed(async move {
            let entry = cache.entry(&key);
            let mut is_usable = entry.count("expiresAt") > Some(self.clock.wall_now());
            if let Some(remote) = self.state.remote.as_ref().filter(|_| is_usable) {
                let mut request = remote.request("POST", Json::default());
                is_usable = remote.sign(&mut request).await? == entry.get("credentials");
            }
            if is_usable { Json::parse(&entry.text_or_empty("text")) } else { fetch.await }
        })
    }

    /// The result of `request`, reused for `ttl_ms` or, if that is 0, for as long as the server allows.
    pub(super) fn read_through(&self, request: Request, ttl_ms: u64) -> Work<'_> {
        let (cache, key) = (&self.state.contents, key_of(&request));
        let (epoch, wanted) = (cache.epoch(), key.clone());
        let fetch = mapped(self.perform(request), move |outcome| {
            let result = outcome?;
            let ttl_ms = if ttl_ms > 0 { ttl_ms } else { result.count("ttlMs").unwrap_or(0) };
            if ttl_ms > 0 && self.is_direct.get() && !result.flag("isError") {
                cache.put(&key, &result, &self.credentials.get(), self.clock.wall_now().saturating_add(ttl_ms), epoch);
            }
            Ok(result)
        });
        self.recall(cache, wanted, fetch)
    }
}

fn key_of(request: &Request) -> Text {
    let mut key = request.params.canonical().unwrap_or_default();
    if let Some(text) = &request.arguments {
        // Order is ignored only where parsing loses nothing: two 64-bit ids can parse to one number.
        let parsed = Json::parse(text).unwrap_or_default();
        key.append(parsed.canonical().filter(|_| parsed.to_text() == *text).as_ref().unwrap_or(text));
    }
    key
}
