//! Change notifications for both eras, over one standing stream that is open only while it is needed.

use slab::Slab;

use super::call::{Call, CallOptions};
use super::exchange::{Pending, Request};
use super::retry::is_session_gone;
use super::session::Session;
use super::{Client, State, setting};
use crate::host::{BoxFuture, Lifetime, Listener, Lock, Shared, Signal, backoff, unless};
use crate::protocol::rpc;
use crate::transport::{Incoming, TransportKind};
use crate::{Code, Error, Json, Kind, Object, Result, object};

/// The changes to hear about.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Watch {
    pub tools: bool,
    pub prompts: bool,
    pub resources: bool,
    /// The resources whose contents to follow.
    pub uris: Vec<String>,
}

/// Something that changed on the server, or may have while its stream was down.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// The list of tools.
    Tools,
    /// The list of prompts.
    Prompts,
    /// The list of resources.
    Resources,
    /// The contents of the resource with this URI.
    Resource(String),
}

impl From<Watch> for Json {
    fn from(watch: Watch) -> Self {
        let uris: Json = watch.uris.into_iter().map(Json::from).collect();
        object! { "tools": watch.tools, "prompts": watch.prompts, "resources": watch.resources, "uris": uris }
    }
}

impl From<Json> for Change {
    fn from(change: Json) -> Self {
        match change.string_or_empty("type").as_str() {
            "tools" => Change::Tools,
            "prompts" => Change::Prompts,
            "resources" => Change::Resources,
            _ => Change::Resource(change.string_or_empty("uri")),
        }
    }
}

/// Each list's name here, and in the filter of `subscriptions/listen`.
const LISTS: [(&str, &str); 3] =
    [("tools", "toolsListChanged"), ("prompts", "promptsListChanged"), ("resources", "resourcesListChanged")];
/// How long to wait for the older era's stream to open. Some servers send its headers only with its first event.
const OPENING_GRACE_MS: u64 = 300;
/// A stream that lasted this long was healthy, so the backoff starts over.
const HEALTHY_MS: u64 = 10_000;

#[derive(Default)]
pub(super) struct Watchers {
    listeners: Lock<Slab<(Json, Listener)>>,
    /// Stops the task that keeps the stream open.
    keeper: Lock<Option<Signal>>,
    /// Whether a stream that only handlers wanted did not open, which nobody is told of.
    has_failed_quietly: Lock<bool>,
}

/// Keeps a listener listening until it is dropped.
#[must_use]
pub struct Subscription {
    client: Client,
    key: usize,
}

enum Stream {
    Listening(Pending),
    Unasked(Box<dyn Incoming>),
}

impl Subscription {
    pub(crate) async fn open(client: &Client, watch: Json, listener: Listener) -> Result<Subscription> {
        setting(&watch, "uris", Kind::Array, "an array of URIs")?;
        let state = client.state();
        let key = state.watchers.listeners.with(|listeners| listeners.insert((watch.clone(), listener)));
        let subscription = Subscription { client: client.clone(), key };
        let call = state.call(&CallOptions::new());
        call.bound(Box::pin(state.widen_stream(&watch, &call))).await?;
        Ok(subscription)
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let state = self.client.state();
        let Some((watch, _)) = state.watchers.listeners.with(|listeners| listeners.try_remove(self.key)) else {
            return;
        };
        let session = state.session.get();
        if !state.is_watched() && (session.is_modern() || !state.has_handlers()) {
            state.watchers.keeper.replace(None).iter().for_each(Signal::fire);
        }
        let wanted = state.filter().get("resourceSubscriptions");
        for uri in
            watch.get("uris").items().filter(|uri| !session.is_modern() && !wanted.items().any(|other| other == *uri))
        {
            let (task_state, session) = (state.clone(), session.clone());
            let task = async move {
                let call = task_state.call(&CallOptions::new());
                let request = Request::new("resources/unsubscribe", object! { "uri": &uri });
                task_state.exchange(&session, &request, &call).await?;
                // A new subscription to it may have reached the server first.
                let again =
                    task_state.filter().get("resourceSubscriptions").items().filter(|other| *other == uri).collect();
                task_state.subscribe_each(&again, &call).await
            };
            super::shutdown::Debt::new(state).pay(Box::pin(task));
        }
    }
}

impl State {
    /// Drops what a change outdates, and tells those who watch it.
    pub(super) fn changed(&self, kind: &str, uri: Json) {
        if kind == "resource" { &self.contents } else { &self.lists }.clear();
        if kind == "tools" {
            self.contents.clear();
            self.catalog.with(|catalog| catalog.changes = catalog.changes.wrapping_add(1));
        }
        let path = String::from(uri.to_text());
        // A server may report a part of the resource that was asked for.
        let covers = |watched: Json| {
            path.strip_prefix(&String::from(watched.to_text())).is_some_and(|rest| {
                rest.is_empty()
                    || rest.starts_with(['/', '#', '?'])
                    || path.strip_suffix(rest).is_some_and(|head| head.ends_with('/'))
            })
        };
        for (watch, listener) in self.listeners() {
            if watch.flag(kind) || (kind == "resource" && watch.get("uris").items().any(covers)) {
                listener(object! { "type": kind, "uri": &uri });
            }
        }
    }

    fn listeners(&self) -> Vec<(Json, Listener)> {
        self.watchers.listeners.with(|listeners| listeners.iter().map(|(_, entry)| entry.clone()).collect())
    }

    fn is_watched(&self) -> bool {
        self.watchers.listeners.with(|listeners| !listeners.is_empty())
    }

    fn has_handlers(&self) -> bool {
        let options = &self.options;
        options.on_elicit.is_some()
            || options.on_sample.is_some()
            || options.roots.is_some()
            || options.on_log.is_some()
    }

    /// What all the listeners want, together.
    fn filter(&self) -> Json {
        let (mut filter, mut uris) = (Object::new(), Object::new());
        for (watch, _) in self.listeners() {
            LISTS.iter().filter(|(name, _)| watch.flag(name)).for_each(|(_, wire_name)| filter.set(wire_name, true));
            watch.get("uris").items().for_each(|uri| uris.set_member(&uri.to_text(), true.into()));
        }
        filter.with("resourceSubscriptions", Some(Json::from(uris).keys()).filter(|uris| !uris.is_empty())).into()
    }

    /// Whether an older server's questions and log messages need a stream that isn't open yet.
    pub(super) fn handlers_lack_stream(&self) -> bool {
        let session = self.session.get();
        let needs_stream =
            self.has_handlers() && !session.is_modern() && session.transport.kind() == TransportKind::Http;
        needs_stream && self.watchers.keeper.get().is_none()
    }

    pub(super) async fn listen_for_handlers(self: &Shared<Self>) {
        if self.handlers_lack_stream() {
            self.start_keeper(None).await;
        }
    }

    /// Makes the stream carry `watch` too. A new one opens before the old one closes, so that nothing is missed.
    async fn widen_stream(self: &Shared<Self>, watch: &Json, call: &Call) -> Result<Json> {
        if !self.session.get().is_confirmed.get() {
            self.check_session(call).await;
        }
        let session = self.live_session(call).await?;
        if session.is_modern() {
            let mut opened = (Json::default(), None);
            // Another subscription may have come while the server was answering.
            while opened.0 != self.filter() {
                opened = (self.filter(), self.open_stream(&session, call).await?);
            }
            self.start_keeper(opened.1).await;
        } else {
            if self.watchers.has_failed_quietly.replace(false) || self.watchers.keeper.get().is_none() {
                self.start_keeper(None).await;
            }
            self.subscribe_each(&watch.get("uris"), call).await?;
        }
        Ok(Json::default())
    }

    /// Sends a harmless request, so that a session that is gone gets replaced.
    async fn check_session(self: &Shared<Self>, call: &Call) {
        _ = self.send(&Request::harmless(&self.session.get()), call, None).await;
    }

    async fn subscribe_each(self: &Shared<Self>, uris: &Json, call: &Call) -> Result<()> {
        for uri in uris.items() {
            self.send(&Request::new("resources/subscribe", object! { "uri": uri }), call, None).await?;
        }
        Ok(())
    }

    fn start_keeper(self: &Shared<Self>, stream: Option<Stream>) -> impl Future<Output = Option<()>> + use<> {
        let (stop, opened) = (Signal::new(), Signal::new());
        self.watchers.keeper.replace(Some(stop.clone())).iter().for_each(Signal::fire);
        self.spawn_until(&stop, self.clone().keep_stream(stream, opened.clone()));
        unless(self.runtime().sleep(OPENING_GRACE_MS), opened.fired())
    }

    /// `None` if the server has no such stream.
    async fn open_stream(self: &Shared<Self>, session: &Shared<Session>, call: &Call) -> Result<Option<Stream>> {
        if !session.is_modern() {
            // Its headers may take for ever, and that is no failure.
            let _pause = call.clock.pause();
            let lifetime = if self.is_watched() { Lifetime::Standing } else { Lifetime::Spare };
            return Ok(session.transport.listen(&session.route, lifetime).await?.map(Stream::Unasked));
        }
        let filter = self.filter();
        let mut pending =
            self.dispatch(session, &Request::new("subscriptions/listen", object! { "notifications": &filter })).await?;
        loop {
            let message = pending.next().await?;
            if rpc::answers(&message, &pending.id) {
                return pending.settle(&message).map(|_| None);
            } else if message.get("method").is("notifications/subscriptions/acknowledged") {
                let granted = message.get("params").get("notifications");
                for (name, _) in filter.entries().filter(|(name, _)| granted.member(name).is_null()) {
                    self.warn(&format!("The server does not offer {name}."));
                }
                return Ok(Some(Stream::Listening(pending)));
            }
        }
    }

    /// Reads the stream, and opens it again whenever it ends.
    fn keep_stream(self: Shared<Self>, mut stream: Option<Stream>, opened: Signal) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            let mut failures = 0;
            loop {
                if stream.is_none() {
                    let call = self.call(&CallOptions::new());
                    let reopening = Box::pin(self.reopen(&mut stream, opened.has_fired(), failures, &call));
                    match call.bound(reopening).await {
                        Ok(_) if stream.is_none() => {
                            if self.is_watched() {
                                self.warn("The server has no stream for change notifications.");
                            }
                            return opened.fire();
                        }
                        Err(error) if failures == 0 && self.is_watched() && error.code() != Code::Closed => {
                            self.warn(error.and("Change notifications will resume when the stream opens.").message());
                        }
                        _ => {}
                    }
                }
                self.watchers.has_failed_quietly.set(stream.is_none() && !self.is_watched());
                opened.fire();
                if let Some(stream) = stream.take() {
                    let since = self.runtime().now();
                    unless(self.session.get().ended.fired(), Box::pin(self.read_stream(stream))).await;
                    if self.runtime().now().saturating_sub(since) > HEALTHY_MS {
                        failures = 0;
                    }
                }
                self.runtime().sleep(backoff(500, failures)).await;
                failures += 1;
            }
        })
    }

    async fn reopen(
        self: &Shared<Self>,
        stream: &mut Option<Stream>,
        after_gap: bool,
        failures: u32,
        call: &Call,
    ) -> Result<Json> {
        let session = self.live_session(call).await?;
        let uris = self.filter().get("resourceSubscriptions");
        if after_gap && !session.is_modern() {
            for uri in uris.items() {
                match self.subscribe_each(&[uri].into(), call).await {
                    // The resource may be gone, which must not cost the other listeners their stream.
                    Err(error) if error.code() == Code::Server => {
                        self.warn(error.and("A resource is no longer followed.").message());
                    }
                    outcome => outcome?,
                }
            }
        }
        *stream = match self.open_stream(&session, call).await {
            Err(error) if matches!(error.status(), Some(400 | 404)) || is_session_gone(&error, &session) => {
                // These statuses also mean "no stream here", so a request has to tell whether the session is gone.
                self.check_session(call).await;
                let is_same = Shared::ptr_eq(&session, &self.session.get());
                return if is_same && (failures > 0 || !after_gap) {
                    Ok(Json::default())
                } else {
                    Err::<_, Error>(error)
                };
            }
            opened => opened?,
        };
        if after_gap && stream.is_some() && self.is_watched() {
            LISTS.iter().for_each(|(name, _)| self.changed(name, Json::default()));
            uris.items().for_each(|uri| self.changed("resource", uri));
        }
        Ok(Json::default())
    }

    /// Returns when the stream ends, for whatever reason.
    async fn read_stream(self: &Shared<Self>, mut stream: Stream) -> Option<()> {
        let session = self.session.get();
        loop {
            let batch = match &mut stream {
                Stream::Unasked(messages) => messages.next().await.ok()??,
                Stream::Listening(pending) => {
                    let message = pending.next().await.ok()?;
                    if rpc::answers(&message, &pending.id) || message.get("method").is("notifications/cancelled") {
                        return pending.settle(&message).ok().map(drop);
                    }
                    message
                }
            };
            rpc::unbatch(batch).iter().for_each(|message| self.receive(&session, message));
        }
    }
}
