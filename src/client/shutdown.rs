//! Closing, and the last words that are owed to the server before it.

use super::State;
use crate::Result;
use crate::host::{BoxFuture, Shared, unless};
use crate::limits::FAREWELL_MS;
use crate::transport::TransportKind;

/// Something that the server may still have to be told. `close` waits, briefly, until there is none.
pub(super) struct Debt(Shared<State>);

impl Debt {
    pub fn new(state: &Shared<State>) -> Self {
        state.unfinished.with(|count| *count += 1);
        Debt(state.clone())
    }

    /// Tells the server in the background. Nobody is waiting for the outcome, so a failure is dropped.
    pub fn pay(self, sending: BoxFuture<'static, Result<()>>) {
        let state = self.0.clone();
        if state.closed.has_fired() {
            return;
        }
        state.runtime().spawn(Box::pin(async move {
            let limit = self.0.runtime().sleep(self.0.options.timeout_ms.max(FAREWELL_MS));
            let stop = Box::pin(async { unless(limit, self.0.closed.fired()).await.unwrap_or_default() });
            unless(stop, sending).await;
        }));
    }
}

impl Drop for Debt {
    fn drop(&mut self) {
        self.0.unfinished.with(|count| *count -= 1);
    }
}

impl State {
    pub async fn close(&self, keep_session: bool) {
        if self.closing.has_fired() {
            // Another caller is closing. It may be dropped half way, so the wait has an end.
            return unless(self.runtime().sleep(FAREWELL_MS * 3), self.closed.fired()).await.unwrap_or_default();
        }
        self.closing.fire();
        let give_up_at = self.runtime().now() + FAREWELL_MS / 4;
        while self.unfinished.get() > 0 && self.runtime().now() < give_up_at {
            self.runtime().sleep(2).await;
        }
        let session = self.session.get();
        for transport in self.transports() {
            let mut route = session.route.clone();
            let is_http = transport.kind() == TransportKind::Http;
            route.session = route.session.filter(|_| !keep_session && transport.kind() == session.transport.kind());
            // A process needs time to be asked, told and then made to stop.
            let limit_ms = if is_http { FAREWELL_MS } else { FAREWELL_MS * 3 };
            unless(self.runtime().sleep(limit_ms), transport.close(&route)).await;
        }
        self.abandon();
    }

    /// Ends the session and forgets what it showed, as the next caller may be someone else.
    #[cfg(feature = "oauth")]
    pub async fn end_session(&self) {
        let session = self.session.get();
        if session.transport.kind() == TransportKind::Http {
            unless(self.runtime().sleep(FAREWELL_MS), session.transport.close(&session.route)).await;
        }
        session.transport.disconnect();
        session.ended.fire();
        self.catalog.set(Default::default());
        self.forget_cached();
    }

    /// Stops everything at once, and tells the server nothing.
    pub(super) fn abandon(&self) {
        self.closing.fire();
        self.closed.fire();
        self.forget_cached();
    }
}
