//! A hub's settings.

use std::time::Duration;

use super::{Common, Config, Entry, Hub, ServerStatus, Setup};
use crate::client::{millis, number_setting};
use crate::host::{Shareable, Shared, Signal};
use crate::{Client, Json, Options, Result, Server, object};

trait Adjust: Fn(&Entry, Server, Options) -> (Server, Options) + Shareable + 'static {}
impl<F: Fn(&Entry, Server, Options) -> (Server, Options) + Shareable + 'static> Adjust for F {}

trait Observe: Fn(ServerStatus) + Shareable + 'static {}
impl<F: Fn(ServerStatus) + Shareable + 'static> Observe for F {}

/// A hub's settings. `HubOptions::from(options)` gives every server those [`Options`].
///
/// Their handlers find the name of the server that asks in the member `server`, and their `resume` takes the hub's
/// snapshot. They must hold no headers, token or OAuth settings, which belong to one server.
#[derive(Clone, Default)]
#[must_use]
pub struct HubOptions {
    shared: Options,
    connect_timeout_ms: Option<u64>,
    borrowed: Vec<(String, Client)>,
    adjust: Option<Shared<dyn Adjust>>,
    on_status: Option<Shared<dyn Observe>>,
}

impl From<Options> for HubOptions {
    fn from(shared: Options) -> Self {
        HubOptions { shared, connect_timeout_ms: None, borrowed: Vec::new(), adjust: None, on_status: None }
    }
}

impl HubOptions {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes `connectTimeoutMs` from an object.
    pub fn apply(self, settings: &Json) -> Result<Self> {
        let connect_timeout_ms = number_setting(settings, "connectTimeoutMs", 0)?.or(self.connect_timeout_ms);
        Ok(HubOptions { connect_timeout_ms, ..self })
    }

    /// How long connecting and listing wait for a server before they go on without it.
    pub fn connect_timeout(self, timeout: Duration) -> Self {
        HubOptions { connect_timeout_ms: Some(millis(timeout)), ..self }
    }

    /// Adjusts one server and its options before each attempt to connect. The entry's own settings go on top.
    pub fn per_server(
        self,
        adjust: impl Fn(&Entry, Server, Options) -> (Server, Options) + Shareable + 'static,
    ) -> Self {
        HubOptions { adjust: Some(Shared::new(adjust)), ..self }
    }

    /// Adds a client that is connected already, in place of any entry of that name. The hub never closes it.
    pub fn client(mut self, name: &str, client: Client) -> Self {
        self.borrowed.retain(|(known, _)| known != name);
        self.borrowed.push((name.into(), client));
        self
    }

    /// Hears when a server becomes ready or fails.
    pub fn on_status(self, listener: impl Fn(ServerStatus) + Shareable + 'static) -> Self {
        HubOptions { on_status: Some(Shared::new(listener)), ..self }
    }

    /// A hub that is yet to be started.
    pub(super) fn hub_for(self, config: &Config) -> Result<Hub> {
        let written = config.read_entries().items().filter(|entry| self.borrow(entry).is_none());
        let entries = written.chain(self.borrowed.iter().map(|(name, _)| object! { "name": name })).collect();
        let (options, connect_timeout_ms) = (self.shared.clone(), self.connect_timeout_ms);
        Hub::new(&entries, Common { options, connect_timeout_ms, setup: Box::new(self), closing: Signal::new() })
    }
}

impl Setup for HubOptions {
    fn borrow(&self, entry: &Json) -> Option<Client> {
        self.borrowed.iter().find(|(name, _)| entry.get("name").is(name)).map(|(_, client)| client.clone())
    }

    fn dial(&self, entry: &Json) -> Result<(Server, Options)> {
        let entry = Entry::new(entry.clone());
        let (server, options) = match &self.adjust {
            Some(adjust) => adjust(&entry, entry.server()?, self.shared.clone()),
            None => (entry.server()?, self.shared.clone()),
        };
        Ok((server, entry.options(options)?))
    }

    fn observe(&self, status: &dyn Fn() -> ServerStatus) {
        if let Some(listener) = &self.on_status {
            listener(status());
        }
    }
}
