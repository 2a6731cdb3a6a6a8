//! When a failed request is sent again: only where that is harmless.

use super::List;
use super::call::Call;
use super::exchange::Request;
use super::session::Session;
use crate::host::{Shared, Work, backoff, boxed};
use crate::limits::MAX_RETRIES;
use crate::protocol::rpc::{
    HEADER_MISMATCH, INTERNAL_ERROR, INVALID_PARAMS, METHOD_NOT_FOUND, MISSING_CAPABILITY, UNSUPPORTED_VERSION,
};
use crate::{Code, Error, Fate};

enum Remedy {
    Wait(u64),
    NewSession,
    /// The tool's header annotations have changed, or were never seen.
    ListTools,
}

/// The error's code, unless it may be a tool's own: older revisions left the codes of 2026-07-28 free for any use.
fn modern_code(error: &Error, session: &Session) -> Option<i32> {
    error.rpc_code().filter(|_| session.is_modern || error.status().is_some())
}

/// Whether `error` says that the server no longer knows `session`, and so refused the request unrun.
pub(super) fn is_session_gone(error: &Error, session: &Session) -> bool {
    if error.fate() == Fate::SessionGone || modern_code(error, session) == Some(UNSUPPORTED_VERSION) {
        return true;
    }
    let is_about_request =
        matches!(error.rpc_code(), Some(METHOD_NOT_FOUND | INVALID_PARAMS | HEADER_MISMATCH | MISSING_CAPABILITY));
    match error.status() {
        Some(404 | 410) if session.has_id() => true,
        // A tool can fail like this after it has run.
        _ if error.rpc_code() == Some(INTERNAL_ERROR) => false,
        Some(400 | 404 | 405 | 406 | 422) if !is_about_request => !session.is_confirmed.get() || blames_session(error),
        // A server that has become modern misses the metadata that the snapshot's revision doesn't send.
        Some(400) => !session.is_confirmed.get() && !session.is_modern,
        _ => false,
    }
}

pub(super) fn blames_session(error: &Error) -> bool {
    error.message().lowercase().has_any(&["session", "not initialized"])
}

/// Whether `error` looks like an outage that may end.
pub(super) fn is_passing(error: &Error) -> bool {
    error.code() == Code::Connection || matches!(error.status(), Some(408 | 502..=504))
}

fn remedy(error: &Error, request: &Request, session: &Session, failures: u32) -> Option<Remedy> {
    let asked_ms = error.field("retryAfterMs").as_count();
    if is_session_gone(error, session) {
        Some(Remedy::NewSession)
    } else if modern_code(error, session) == Some(HEADER_MISMATCH) {
        (request.arguments.is_some() && failures < 2).then_some(Remedy::ListTools)
    } else if error.status() == Some(429) {
        Some(Remedy::Wait(asked_ms.unwrap_or_else(|| backoff(500, failures))))
    } else {
        (is_passing(error) && request.is_repeatable)
            .then(|| Remedy::Wait(asked_ms.unwrap_or_else(|| backoff(100, failures))))
    }
}

impl Call {
    /// Sends `request` until it is answered or can't safely go again.
    pub(super) fn send(&self, request: Request) -> Work<'_> {
        self.send_in(None, request)
    }

    /// `opening` is a session that is still being negotiated, where only a rate limit is waited out.
    pub(super) fn send_in<'a>(&'a self, opening: Option<&'a Shared<Session>>, request: Request) -> Work<'a> {
        boxed(async move {
            let (mut failures, mut renewals) = (0, 0);
            loop {
                let session = match opening {
                    Some(session) => session.clone(),
                    None => self.live_session().await?,
                };
                let was_in_doubt = self.is_in_doubt.get();
                self.is_in_doubt.set(was_in_doubt || !request.is_repeatable);
                let outcome = self.exchange(&session, request.clone()).await;
                if !outcome.as_ref().is_err_and(|error| error.fate() == Fate::Unknown) {
                    self.is_in_doubt.set(was_in_doubt);
                }
                let Err(error) = outcome else {
                    session.is_confirmed.set(true);
                    return outcome;
                };
                match remedy(&error, &request, &session, failures) {
                    _ if opening.is_some() && error.status() != Some(429) => return Err(error),
                    // Counted apart, since a server that was down has also lost its sessions.
                    Some(Remedy::NewSession) if renewals < MAX_RETRIES => {
                        // A tool's own failure can look just like the end of its session, so a harmless request must tell.
                        if error.fate() == Fate::Answered && !request.is_repeatable {
                            match self.exchange(&session, Request::harmless(&session)).await {
                                Err(second)
                                    if second.rpc_code() != Some(METHOD_NOT_FOUND)
                                        && is_session_gone(&second, &session) => {}
                                _ => return Err(error),
                            }
                        }
                        renewals += 1;
                        session.ended.fire();
                        continue;
                    }
                    _ if failures == MAX_RETRIES => return Err(error),
                    Some(Remedy::Wait(ms)) if ms <= self.timeout_ms.max(self.state.options.timeout_ms) => {
                        self.rest(ms).await
                    }
                    Some(Remedy::ListTools) => drop(self.fetch_list(List::Tools).await?),
                    _ => return Err(error),
                }
                failures += 1;
            }
        })
    }
}
