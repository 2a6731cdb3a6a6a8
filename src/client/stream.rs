//! The one standing stream, which is open only while a listener or a handler needs it.

use super::State;
use super::call::Call;
use super::exchange::{Pending, Request};
use super::retry::is_session_gone;
use super::session::Session;
use super::subscriptions::LISTS;
use crate::host::{BoxFuture, Lifetime, Lock, Shared, Signal, Work, backoff, boxed, either};
use crate::transport::Incoming;
use crate::{Code, Json, Result, object, text};

/// How long to wait for the older era's stream to open. Some servers send its headers only with its first event.
const OPENING_GRACE_MS: u64 = 300;
/// A stream that lasted this long was healthy, so the backoff starts over.
const HEALTHY_MS: u64 = 10_000;

/// The task that keeps the stream open.
#[derive(Default)]
pub(super) struct Keeper {
    /// Stops it. `None` while there is no such task.
    stop: Lock<Option<Signal>>,
    /// Whether a stream that only handlers wanted did not open, which nobody is told of.
    has_failed_quietly: Lock<bool>,
}

impl Keeper {
    fn is_running(&self) -> bool {
        self.stop.with(|stop| stop.is_some())
    }

    fn hand_over(&self, next: Option<Signal>) {
        if let Some(stop) = self.stop.replace(next) {
            stop.fire();
        }
    }
}

pub(super) type Stream = Box<dyn Incoming>;

/// The stream of a `subscriptions/listen`, which ends with its answer.
impl Incoming for Pending {
    fn next(&mut self) -> BoxFuture<'_, Result<Option<Json>>> {
        boxed(async move {
            let message = Pending::next(self).await?;
            if self.is_answered_by(&message) || message.get("method").is("notifications/cancelled") {
                return self.settle(&message).map(|_| None);
            }
            Ok(Some(message))
        })
    }
}

impl State {
    /// Whether an older server's questions and log messages need the stream.
    fn handlers_need_stream(&self, session: &Session) -> bool {
        let options = &self.options;
        let is_asked = options.on_elicit.is_some() || options.on_sample.is_some() || options.roots.is_some();
        !session.is_modern && (is_asked || options.on_log.is_some())
    }

    pub(super) fn handlers_lack_stream(&self, session: &Session) -> bool {
        self.handlers_need_stream(session) && session.is_http() && !self.keeper.is_running()
    }

    /// Closes the stream if nobody needs it any more.
    pub(super) fn narrow_stream(&self) {
        if self.watchers.is_empty() && !self.handlers_need_stream(&self.session()) {
            self.keeper.hand_over(None);
        }
    }

    pub(super) fn start_keeper(self: &Shared<Self>, stream: Option<Stream>) -> BoxFuture<'static, ()> {
        let (stop, opened) = (Signal::new(), Signal::new());
        self.keeper.hand_over(Some(stop.clone()));
        let keeping = self.clone().keep_stream(stream, opened.clone());
        self.clock.spawn(either(keeping, either(stop.fired(), self.closing.fired())));
        either(opened.fired(), self.clock.sleep(OPENING_GRACE_MS))
    }

    /// Reads the stream, and opens it again whenever it ends.
    fn keep_stream(self: Shared<Self>, mut stream: Option<Stream>, opened: Signal) -> BoxFuture<'static, ()> {
        boxed(async move {
            let mut failures = 0;
            loop {
                if stream.is_none() {
                    let call = self.call();
                    let outcome = call.clone().bound(call.reopen(&mut stream, opened.has_fired(), failures)).await;
                    let is_watched = !self.watchers.is_empty();
                    match outcome {
                        Ok(_) if stream.is_none() => {
                            if is_watched {
                                self.warn("The server has no stream for change notifications.");
                            }
                            return opened.fire();
                        }
                        Err(error) if failures == 0 && is_watched && error.code() != Code::Closed => {
                            self.warn_of(error, "Change notifications will resume when the stream opens.");
                        }
                        _ => {}
                    }
                }
                self.keeper.has_failed_quietly.set(stream.is_none() && self.watchers.is_empty());
                opened.fire();
                if let Some(stream) = stream.take() {
                    let since = self.clock.wall_now();
                    either(self.read_stream(stream), self.session().ended.fired()).await;
                    if self.clock.wall_now() > since + HEALTHY_MS {
                        failures = 0;
                    }
                }
                self.clock.sleep(backoff(500, failures)).await;
                failures += 1;
            }
        })
    }

    /// Completes when the stream ends, for whatever reason.
    fn read_stream<'a>(self: &'a Shared<Self>, mut stream: Stream) -> BoxFuture<'a, ()> {
        let session = self.session();
        boxed(async move {
            while let Ok(Some(batch)) = stream.next().await {
                for message in batch.listed().items() {
                    self.receive(&session, &message);
                }
            }
        })
    }
}

impl Call {
    /// Makes the stream carry what a new listener wants. A new one opens before the old one closes, so that nothing is missed.
    pub(super) fn widen_stream(self: Shared<Self>, uris: Json) -> Work<'static> {
        boxed(async move {
            let state = &self.state;
            if !state.session().is_confirmed.get() {
                _ = self.check_session().await;
            }
            let session = self.live_session().await?;
            let (mut stream, mut filter) = (None, Json::default());
            // Another subscription may have come while the server was answering.
            while session.is_modern && filter != state.watchers.filter() {
                filter = state.watchers.filter();
                stream = self.open_stream(&session).await?;
            }
            if state.keeper.has_failed_quietly.replace(false) || session.is_modern || !state.keeper.is_running() {
                state.start_keeper(stream).await;
            }
            for uri in uris.items().filter(|_| !session.is_modern) {
                self.subscribe_to(uri).await?;
            }
            Ok(Json::default())
        })
    }

    /// Sends a harmless request, so that a session that is gone gets replaced.
    fn check_session(&self) -> Work<'_> {
        self.send(Request::harmless(&self.state.session()))
    }

    pub(super) fn subscribe_to(&self, uri: Json) -> Work<'_> {
        self.send(Request::new("resources/subscribe", object! { "uri": uri }))
    }

    /// `None` if the server has no such stream.
    fn open_stream<'a>(&'a self, session: &'a Shared<Session>) -> BoxFuture<'a, Result<Option<Stream>>> {
        boxed(async move {
            let state = &self.state;
            if !session.is_modern {
                // Its headers may take for ever, and that is no failure.
                let _pause = self.clock.pause();
                let lifetime = if state.watchers.is_empty() { Lifetime::Spare } else { Lifetime::Standing };
                return session.transport.listen(&session.route(), lifetime).await;
            }
            let filter = state.watchers.filter();
            let request = Request::new("subscriptions/listen", object! { "notifications": &filter });
            let mut stream: Stream = Pending::dispatch(state, session, &request).await?;
            while let Some(message) = stream.next().await? {
                if message.get("method").is("notifications/subscriptions/acknowledged") {
                    let granted = message.get("params").get("notifications");
                    for (name, _) in filter.entries().filter(|(name, _)| granted.member(name).is_null()) {
                        state.warn(text!("The server does not offer {}.", name));
                    }
                    return Ok(Some(stream));
                }
            }
            Ok(None)
        })
    }

    fn reopen<'a>(&'a self, stream: &'a mut Option<Stream>, after_gap: bool, failures: u32) -> Work<'a> {
        boxed(async move {
            let (state, session) = (&self.state, self.live_session().await?);
            let uris = state.watchers.uris();
            for uri in uris.items().filter(|_| after_gap && !session.is_modern) {
                match self.subscribe_to(uri).await {
                    // The resource may be gone, which must not cost the other listeners their stream.
                    Err(error) if error.code() == Code::Server => {
                        state.warn_of(error, "A resource is no longer followed.")
                    }
                    outcome => drop(outcome?),
                }
            }
            *stream = match self.open_stream(&session).await {
                Err(error) if matches!(error.status(), Some(400 | 404)) || is_session_gone(&error, &session) => {
                    // These statuses also mean "no stream here", so a request has to tell whether the session is gone.
                    _ = self.check_session().await;
                    let is_same = Shared::ptr_eq(&session, &state.session());
                    return if is_same && (failures > 0 || !after_gap) { Ok(Json::default()) } else { Err(error) };
                }
                opened => opened?,
            };
            if after_gap && stream.is_some() && !state.watchers.is_empty() {
                LISTS.iter().for_each(|[list, ..]| state.changed(list, Json::default()));
                uris.items().for_each(|uri| state.changed("resource", uri));
            }
            Ok(Json::default())
        })
    }
}
