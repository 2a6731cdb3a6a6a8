//! One call of the user's, from start to settlement: its deadlines and its progress.

use std::time::Duration;

use super::State;
use super::options::{millis, number_setting};
use crate::host::{BoxFuture, Clock, Listener, Lock, Shareable, Shared, Signal, unless};
use crate::protocol::Progress;
use crate::{Code, Error, Json, Result};

/// Settings for one call.
#[derive(Clone, Default)]
#[must_use]
pub struct CallOptions {
    pub(crate) timeout_ms: Option<u64>,
    pub(crate) max_total_ms: Option<u64>,
    pub(crate) on_progress: Option<Listener>,
}

impl CallOptions {
    /// The client's own settings.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes `timeoutMs` and `maxTotalMs` from an object.
    pub fn apply(self, settings: &Json) -> Result<Self> {
        let timeout_ms = number_setting(settings, "timeoutMs", 1)?.or(self.timeout_ms);
        Ok(CallOptions {
            timeout_ms,
            max_total_ms: number_setting(settings, "maxTotalMs", 1)?.or(self.max_total_ms),
            ..self
        })
    }

    /// The longest silence.
    pub fn timeout(self, timeout: Duration) -> Self {
        CallOptions { timeout_ms: Some(millis(timeout)), ..self }
    }

    /// The longest that the whole call may take.
    pub fn max_total(self, limit: Duration) -> Self {
        CallOptions { max_total_ms: Some(millis(limit)), ..self }
    }

    /// Receives the server's progress reports.
    pub fn on_progress(self, listener: impl Fn(Progress) + Shareable + 'static) -> Self {
        CallOptions { on_progress: Some(Shared::new(move |report: Json| listener(report.into()))), ..self }
    }
}

pub(super) struct Call {
    pub timeout_ms: u64,
    max_total_ms: u64,
    on_progress: Option<Listener>,
    pub clock: Clock,
    closing: Signal,
    started_at: u64,
    silent_since: Lock<u64>,
    /// Whether a request that changes things is out with no word on its outcome.
    pub is_in_doubt: Lock<bool>,
}

/// While the clock stands still, the deadline is looked at no more often than this.
const PAUSED_CHECK_MS: u64 = 100;

impl State {
    pub(super) fn call(&self, options: &CallOptions) -> Call {
        let clock = self.clock.child();
        let now = clock.now();
        Call {
            timeout_ms: options.timeout_ms.unwrap_or(self.options.timeout_ms),
            max_total_ms: options.max_total_ms.unwrap_or(self.options.max_total_ms),
            on_progress: options.on_progress.clone(),
            clock,
            closing: self.closing.clone(),
            started_at: now,
            silent_since: Lock::new(now),
            is_in_doubt: Lock::new(false),
        }
    }
}

impl Call {
    /// Runs `work` until it is done, a deadline passes or the client closes. This is why every call settles.
    pub async fn bound(&self, work: BoxFuture<'_, Result<Json>>) -> Result<Json> {
        if self.closing.has_fired() {
            return Err(Error::closed());
        }
        let stop = Box::pin(async { unless(self.closing.fired(), Box::pin(self.overdue())).await.unwrap_or_default() });
        unless(stop, work).await.unwrap_or_else(|| Err(self.interruption())).map_err(|error| {
            if !self.is_in_doubt.get() {
                return error;
            }
            error.and("Its outcome is unknown: the server may have run the request.").with("outcomeUnknown", true)
        })
    }

    fn end_of_total(&self) -> u64 {
        self.started_at.saturating_add(self.max_total_ms)
    }

    async fn overdue(&self) {
        let mut last_look = None;
        loop {
            let now = self.clock.now();
            let deadline = self.silent_since.get().saturating_add(self.timeout_ms).min(self.end_of_total());
            let Some(left_ms) = deadline.checked_sub(now).filter(|left_ms| *left_ms > 0) else { return };
            let least_ms = if last_look.replace(now) == Some(now) { PAUSED_CHECK_MS } else { 0 };
            self.clock.runtime().sleep(left_ms.max(least_ms)).await;
        }
    }

    fn interruption(&self) -> Error {
        if self.closing.has_fired() {
            return Error::closed();
        }
        let (what, ms, option) = if self.clock.now() >= self.end_of_total() {
            ("The call took", self.max_total_ms, "maxTotalMs")
        } else {
            ("The server was silent for", self.timeout_ms, "timeoutMs")
        };
        Error::new(Code::Timeout, format!("{what} {ms} ms. Raise {option} if it needs longer."))
    }

    /// Restarts the count of silence.
    pub fn touch(&self) {
        self.silent_since.set(self.clock.now());
    }

    /// Waits, without that counting as the server's silence.
    pub fn rest(&self, ms: u64) -> BoxFuture<'static, ()> {
        self.silent_since.set(self.clock.now().saturating_add(ms));
        self.clock.runtime().sleep(ms)
    }

    pub fn report(&self, progress: Json) {
        if let Some(listener) = &self.on_progress {
            listener(progress);
        }
    }
}
