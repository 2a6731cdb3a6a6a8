//! Closing, and the last words that are owed to the server before it.

use super::State;
use super::session::Session;
use crate::Json;
use crate::host::{Shared, Work, boxed, either, holding, mapped};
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
    pub fn pay(self, sending: Work<'static>) {
        let state = self.0.clone();
        if !state.closed.has_fired() {
            let stop = either(state.closed.fired(), state.clock.sleep(state.options.timeout_ms.max(FAREWELL_MS)));
            state.clock.spawn(either(holding(self, mapped(sending, drop)), stop));
        }
    }
}

impl Drop for Debt {
    fn drop(&mut self) {
        self.0.unfinished.with(|count| *count -= 1);
    }
}

impl Session {
    /// Ends it on the server, and releases its transport.
    pub(super) fn end(self: Shared<Self>) -> Work<'static> {
        boxed(async move {
            self.transport.close(&self.route()).await;
            Ok(Json::default())
        })
    }
}

impl State {
    pub fn close(self: &Shared<Self>, keep_session: bool) -> Work<'static> {
        let state = self.clone();
        boxed(async move {
            let clock = &state.clock;
            if state.closing.has_fired() {
                // Another caller is closing. It may be dropped half way, so the wait has an end.
                either(state.closed.fired(), clock.sleep(FAREWELL_MS * 3)).await;
                return Ok(Json::default());
            }
            state.closing.fire();
            let give_up_at = clock.wall_now() + FAREWELL_MS / 4;
            while state.unfinished.get() > 0 && clock.wall_now() < give_up_at {
                clock.sleep(2).await;
            }
            for transport in state.transports() {
                let (session, kind) = (state.session(), transport.kind());
                let mut route = session.route();
                route.session = route.session.filter(|_| !keep_session && kind == session.kind);
                // A process needs time to be asked, told and then made to stop.
                let limit_ms = if kind == TransportKind::Http { FAREWELL_MS } else { FAREWELL_MS * 3 };
                either(transport.close(&route), clock.sleep(limit_ms)).await;
            }
            state.abandon();
            Ok(Json::default())
        })
    }

    /// Ends the session and forgets what it showed, as the next caller may be someone else.
    #[cfg(feature = "oauth")]
    pub async fn end_session(&self) {
        let session = self.session();
        if session.is_http() {
            self.clock.within(FAREWELL_MS, session.clone().end()).await;
        }
        session.transport.disconnect();
        session.ended.fire();
        self.catalog.learn(Json::default(), Json::default(), 0);
        self.forget_cached();
    }

    /// Stops everything at once, and tells the server nothing.
    pub(super) fn abandon(&self) {
        self.closing.fire();
        self.closed.fire();
        self.forget_cached();
    }
}
