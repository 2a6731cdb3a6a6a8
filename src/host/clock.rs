//! Time as timeouts count it.

use super::{BoxFuture, Lock, Runtime, Shared, unless};

/// A clock that stands still while a person or a handler is being asked.
#[derive(Clone)]
pub(crate) struct Clock(Shared<State>);

struct State {
    source: Source,
    pauses: Lock<Pauses>,
}

enum Source {
    Runtime(Shared<dyn Runtime>),
    Parent(Clock),
}

#[derive(Default)]
struct Pauses {
    open: u32,
    since: u64,
    spent_ms: u64,
}

/// Holds a clock still until it is dropped.
pub(crate) struct Pause(Clock);

impl Clock {
    pub fn new(runtime: Shared<dyn Runtime>) -> Self {
        Self::following(Source::Runtime(runtime))
    }

    /// A clock that stops with this one, and can also be stopped alone.
    pub fn child(&self) -> Self {
        Self::following(Source::Parent(self.clone()))
    }

    fn following(source: Source) -> Self {
        Clock(Shared::new(State { source, pauses: Lock::default() }))
    }

    fn runtime(&self) -> &dyn Runtime {
        match &self.0.source {
            Source::Runtime(runtime) => &**runtime,
            Source::Parent(parent) => parent.runtime(),
        }
    }

    /// Milliseconds since 1970, which no pause stops.
    pub fn wall_now(&self) -> u64 {
        self.runtime().now()
    }

    /// Completes after `ms`, pauses or none.
    pub fn sleep(&self, ms: u64) -> BoxFuture<'static, ()> {
        self.runtime().sleep(ms)
    }

    /// Runs `work` for at most `ms`. `None` means that it was stopped.
    pub fn within<'a, T>(
        &self,
        ms: u64,
        work: BoxFuture<'a, T>,
    ) -> impl Future<Output = Option<T>> + Unpin + use<'a, T> {
        unless(self.sleep(ms), work)
    }

    pub fn spawn(&self, task: BoxFuture<'static, ()>) {
        self.runtime().spawn(task);
    }

    fn source(&self) -> u64 {
        match &self.0.source {
            Source::Runtime(_) => self.wall_now(),
            Source::Parent(parent) => parent.now(),
        }
    }

    pub fn now(&self) -> u64 {
        let source = self.source();
        self.0.pauses.with(|pauses| if pauses.open > 0 { pauses.since } else { source }.saturating_sub(pauses.spent_ms))
    }

    pub fn pause(&self) -> Pause {
        let source = self.source();
        self.0.pauses.with(|pauses| {
            if pauses.open == 0 {
                pauses.since = source;
            }
            pauses.open += 1;
        });
        Pause(self.clone())
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        let source = self.0.source();
        self.0.0.pauses.with(|pauses| {
            pauses.open -= 1;
            if pauses.open == 0 {
                pauses.spent_ms += source.saturating_sub(pauses.since);
            }
        });
    }
}

/// The wait after `failures` earlier failures: it doubles up to 30 s, and is spread so that clients don't fall in step.
pub(crate) fn backoff(first_ms: u64, failures: u32) -> u64 {
    let ceiling = (first_ms << failures.min(16)).min(30_000);
    ceiling - (ceiling as f64 * super::platform::random_fraction() / 4.0) as u64
}
