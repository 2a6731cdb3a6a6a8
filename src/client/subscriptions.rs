//! Who listens for which changes, in both eras. `stream` keeps the stream open that carries them.

use super::exchange::Request;
use super::shutdown::Debt;
use super::{Client, State, setting};
use crate::host::{Listener, Registry, Shared, Work, boxed};
use crate::{Json, Kind, Object, Result, Text, object};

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

/// A list that can change: its name here, its notification, and its name in the filter of `subscriptions/listen`.
pub(super) const LISTS: &[[&str; 3]] = &[
    ["tools", "tools/list_changed", "toolsListChanged"],
    ["prompts", "prompts/list_changed", "promptsListChanged"],
    ["resources", "resources/list_changed", "resourcesListChanged"],
];

struct Watcher {
    watch: Json,
    listener: Listener,
}

#[derive(Default)]
pub(super) struct Watchers(Registry<Watcher>);

impl Watchers {
    pub fn is_empty(&self) -> bool {
        self.0.len() == 0
    }

    /// What they want together, as the filter of `subscriptions/listen`.
    pub fn filter(&self) -> Json {
        let (mut filter, mut uris) = (Object::new(), Object::new());
        for watcher in self.0.iter() {
            let watch = &watcher.watch;
            for [_, _, wanted] in LISTS.iter().filter(|[list, ..]| watch.flag(list)) {
                filter.set(wanted, true);
            }
            for uri in watch.get("uris").items() {
                uris.set_member(&uri.to_text(), true.into());
            }
        }
        filter.with("resourceSubscriptions", Some(Json::from(uris).keys()).filter(|uris| !uris.is_empty())).into()
    }

    /// An array of the resources that they follow.
    pub fn uris(&self) -> Json {
        self.filter().get("resourceSubscriptions")
    }
}

/// Keeps a listener listening until it is dropped.
#[must_use]
pub struct Subscription {
    client: Client,
    key: usize,
    uris: Json,
}

impl Subscription {
    pub(crate) fn new(client: &Client, watch: Json, listener: Listener) -> Result<Subscription> {
        let uris = setting(&watch, "uris", Kind::Array, "an array of URIs")?.into();
        let key = client.state().watchers.0.insert(Shared::new(Watcher { watch, listener }));
        Ok(Subscription { client: client.clone(), key, uris })
    }

    /// Completes once the server is reporting.
    pub(crate) fn open(&self) -> Work<'static> {
        let call = self.client.state().call();
        call.clone().bound(call.widen_stream(self.uris.clone()))
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let state = self.client.state();
        state.watchers.0.remove(self.key);
        state.narrow_stream();
        let (session, wanted) = (state.session(), state.watchers.uris());
        for uri in self.uris.items().filter(|uri| !session.is_modern && !wanted.includes(uri.to_text())) {
            let (call, session) = (state.call(), session.clone());
            Debt::new(state).pay(boxed(async move {
                call.exchange(&session, Request::new("resources/unsubscribe", object! { "uri": &uri })).await?;
                // A new subscription to it may have reached the server first.
                if call.state.watchers.uris().includes(uri.to_text()) { call.subscribe_to(uri).await } else { Ok(uri) }
            }));
        }
    }
}

impl State {
    /// Drops what a change outdates, and tells those who watch it.
    pub(super) fn changed(&self, kind: &str, uri: Json) {
        let is_resource = kind == "resource";
        if is_resource { &self.contents } else { &self.lists }.clear();
        if kind == "tools" {
            self.contents.clear();
            self.catalog.outdate();
        }
        // Those who subscribe on hearing of it must not be told too.
        let watchers: Vec<_> = self.watchers.0.iter().collect();
        for watcher in &watchers {
            let Watcher { watch, listener } = &**watcher;
            let is_followed = || watch.get("uris").items().any(|watched| covers(&watched.to_text(), &uri.to_text()));
            if watch.flag(kind) || (is_resource && is_followed()) {
                listener.tell(object! { "type": kind, "uri": &uri });
            }
        }
    }
}

/// A server may report a part of the resource that was asked for.
fn covers(watched: &Text, changed: &Text) -> bool {
    let end = watched.len();
    let next = changed.slice(end, end + 1);
    changed.slice(0, end) == *watched && (changed == watched || watched.has_suffix("/") || next.is_one_of("/ # ?"))
}
