//! One call of the user's, from start to settlement: its deadlines and its progress.

use std::time::Duration;

use super::State;
use super::options::{millis, number_setting};
use crate::host::{BoxFuture, Clock, Listener, Lock, Shareable, Shared, Work, boxed, done, either, mapped, unless};
use crate::protocol::Progress;
use crate::{Code, Error, Json, Result, text};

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
    pub fn apply(mut self, settings: &Json) -> Result<Self> {
        self.timeout_ms = number_setting(settings, "timeoutMs", 1)?.or(self.timeout_ms);
        self.max_total_ms = number_setting(settings, "maxTotalMs", 1)?.or(self.max_total_ms);
        Ok(self)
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
        CallOptions { on_progress: Some(Listener::new(move |report| listener(report.into()))), ..self }
    }
}

/// The other files of this module add what a call can do.
pub(super) struct Call {
    pub state: Shared<State>,
    pub timeout_ms: u64,
    max_total_ms: u64,
    on_progress: Option<Listener>,
    pub clock: Clock,
    started_at: u64,
    silent_since: Lock<u64>,
    /// Whether a request that changes things is out with no word on its outcome.
    pub is_in_doubt: Lock<bool>,
    /// The headers that identified the caller when the last answer came.
    pub credentials: Lock<Json>,
    /// Whether the last result came with no input from us, as only such a one may be cached.
    pub is_direct: Lock<bool>,
}

/// While the clock stands still, the deadline is looked at no more often than this.
const PAUSED_CHECK_MS: u64 = 100;

impl State {
    pub(super) fn call_with(self: &Shared<Self>, options: &CallOptions) -> Shared<Call> {
        let clock = self.clock.child();
        let now = clock.now();
        Shared::new(Call {
            state: self.clone(),
            timeout_ms: options.timeout_ms.unwrap_or(self.options.timeout_ms),
            max_total_ms: options.max_total_ms.unwrap_or(self.options.max_total_ms),
            on_progress: options.on_progress.clone(),
            clock,
            started_at: now,
            silent_since: Lock::new(now),
            is_in_doubt: Lock::default(),
            credentials: Lock::default(),
            is_direct: Lock::default(),
        })
    }

    /// A call with the client's own settings.
    pub(super) fn call(self: &Shared<Self>) -> Shared<Call> {
        self.call_with(&CallOptions::new())
    }
}

impl Call {
    /// Runs `work` until it is done, a deadline passes or the client closes. This is why every call settles.
    pub fn bound<'a>(self: Shared<Self>, work: Work<'a>) -> Work<'a> {
        if self.state.closing.has_fired() {
            return done(Err(Error::closed()));
        }
        let stop = either(self.state.closing.fired(), self.clone().overdue());
        mapped(unless(stop, work), move |outcome| match outcome.unwrap_or_else(|| Err(self.interruption())) {
            Err(error) if self.is_in_doubt.get() => Err(error
                .and("Its outcome is unknown: the server may have run the request.")
                .with("outcomeUnknown", true)),
            outcome => outcome,
        })
    }

    fn end_of_total(&self) -> u64 {
        self.started_at.saturating_add(self.max_total_ms)
    }

    fn overdue(self: Shared<Self>) -> BoxFuture<'static, ()> {
        boxed(async move {
            let mut last_look = None;
            loop {
                let now = self.clock.now();
                let deadline = self.silent_since.get().saturating_add(self.timeout_ms).min(self.end_of_total());
                if deadline <= now {
                    return;
                }
                let least_ms = if last_look.replace(now) == Some(now) { PAUSED_CHECK_MS } else { 0 };
                self.clock.sleep((deadline - now).max(least_ms)).await;
            }
        })
    }

    fn interruption(&self) -> Error {
        if self.state.closing.has_fired() {
            return Error::closed();
        }
        let message = if self.clock.now() >= self.end_of_total() {
            text!("The call took {} ms. Raise maxTotalMs if it needs longer.", self.max_total_ms)
        } else {
            let asks_caller = self.state.options.header_source.is_some() || self.state.options.token_source.is_some();
            let or_caller = if asks_caller { ", or the function in `headers` or `auth`," } else { "" };
            text!("The server{} was silent for {} ms. Raise timeoutMs if it needs longer.", or_caller, self.timeout_ms)
        };
        Error::new(Code::Timeout, message)
    }

    /// Restarts the count of silence.
    pub fn touch(&self) {
        self.silent_since.set(self.clock.now());
    }

    /// Waits, without that counting as the server's silence.
    pub fn rest(&self, ms: u64) -> BoxFuture<'static, ()> {
        self.silent_since.set(self.clock.now().saturating_add(ms));
        self.clock.sleep(ms)
    }

    pub fn report(&self, progress: Json) {
        if let Some(listener) = &self.on_progress {
            listener.tell(progress);
        }
    }
}
