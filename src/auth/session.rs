//! The session: what the last login or refresh gave, in memory and in the store.

use super::Login;
use super::members::number;
use super::records::SESSION;
use crate::Json;
use crate::host::{Work, mapped};
use crate::limits::OAUTH_TIMEOUT_MS;

/// What a client knows of the session.
#[derive(Default)]
pub(super) struct Held {
    /// `None` before the first look at the store.
    session: Option<Json>,
    authorization: Json,
    /// Until this time, `authorization` is all that a request needs.
    ready_until: u64,
}

impl Held {
    /// Signs with `session` from now on, and gives it back.
    fn take_up(&mut self, session: Json) -> Json {
        self.authorization = session.text("authorization").into();
        self.ready_until = if session.has("tokenHash") { 0 } else { expiry(&session) };
        self.session.insert(session).clone()
    }
}

/// Whether `session` has a token other than the one that was refused.
pub(super) fn is_replaced(session: &Json, refused: &Json) -> bool {
    session.has("authorization") && session.get("authorization") != *refused
}

fn expiry(session: &Json) -> u64 {
    session.count("expiresAt").unwrap_or(u64::MAX)
}

impl Login {
    /// The `Authorization` of a request, if that takes no reading, refreshing or signing. Most requests end here.
    pub(super) fn ready_authorization(&self) -> Option<Json> {
        let now = self.now();
        self.held.with(|held| (now < held.ready_until).then(|| held.authorization.clone()))
    }

    /// The session as last seen; `None` before the first look.
    pub(super) fn seen_session(&self) -> Option<Json> {
        self.held.with(|held| held.session.clone())
    }

    pub(super) fn session(&self) -> Json {
        self.seen_session().unwrap_or_default()
    }

    pub(super) fn hold(&self, session: Json) -> Json {
        self.held.with(|held| held.take_up(session))
    }

    pub(super) fn has_expired(&self, session: &Json) -> bool {
        expiry(session) <= self.now()
    }

    /// Whether `session` was obtained moments ago.
    pub(super) fn is_recent(&self, session: &Json) -> bool {
        session.is_object() && self.now().saturating_sub(number(session, "obtainedAt")) < OAUTH_TIMEOUT_MS
    }

    /// Takes up the stored session, which another tab or process may have changed.
    pub(super) fn load_session(&self) -> Work<'_> {
        let before = self.session();
        // Tokens that the store failed to take are newer than what it holds.
        if before.flag("isUnsaved") {
            return self.save_session(before.without("isUnsaved"));
        }
        let was_seen = self.seen_session().is_some();
        mapped(self.read(SESSION), move |stored| {
            let stored = stored?;
            // What was saved during the read is newer than what it gave.
            Ok(self.held.with(|held| match &held.session {
                Some(saved) if !was_seen || *saved != before => saved.clone(),
                _ => held.take_up(stored),
            }))
        })
    }

    /// A store that fails costs a warning, since the old refresh token is spent and the new one must not be lost.
    pub(super) fn save_session(&self, session: Json) -> Work<'_> {
        mapped(self.write(SESSION, session.clone()), move |saved| {
            Ok(self.hold(saved.unwrap_or_else(|error| {
                self.warn(error.and("The login is kept in memory only."));
                session.with("isUnsaved", true)
            })))
        })
    }
}
