//! A hub's settings.

use std::time::Duration;

use super::{Entry, ServerStatus};
use crate::client::{millis, number_setting};
use crate::host::{Handler, Shareable, Shared};
use crate::{Client, Error, Json, Options, Result, Server};

pub(super) trait Adjust: Fn(&Entry, Server, Options) -> (Server, Options) + Shareable + 'static {}
impl<F: Fn(&Entry, Server, Options) -> (Server, Options) + Shareable + 'static> Adjust for F {}

pub(super) trait Observe: Fn(ServerStatus) + Shareable + 'static {}
impl<F: Fn(ServerStatus) + Shareable + 'static> Observe for F {}

/// A hub's settings. `HubOptions::from(options)` gives every server those [`Options`].
///
/// Their handlers find the name of the server that asks in the member `server`, and their `resume` takes the hub's
/// snapshot. They must hold no headers, token or OAuth settings, which belong to one server.
#[derive(Clone, Default)]
#[must_use]
pub struct HubOptions {
    pub(super) shared: Options,
    pub(super) connect_timeout_ms: Option<u64>,
    pub(super) borrowed: Vec<(String, Client)>,
    pub(super) adjust: Option<Shared<dyn Adjust>>,
    pub(super) on_status: Option<Shared<dyn Observe>>,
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
        self.borrowed.push((name.into(), client));
        self
    }

    /// Hears when a server becomes ready or fails.
    pub fn on_status(self, listener: impl Fn(ServerStatus) + Shareable + 'static) -> Self {
        HubOptions { on_status: Some(Shared::new(listener)), ..self }
    }

    pub(super) fn refuse_shared_credentials(&self) -> Result<()> {
        let shared = &self.shared;
        let has_headers = shared.headers.is_object() || shared.header_source.is_some();
        if has_headers || !shared.token.is_null() || shared.token_source.is_some() || uses_oauth(shared) {
            return Err(Error::config("A hub's `headers` or `auth` would go to every server. Set them per server."));
        }
        Ok(())
    }
}

#[cfg_attr(not(feature = "oauth"), expect(unused_variables))]
pub(super) fn uses_oauth(options: &Options) -> bool {
    #[cfg(feature = "oauth")]
    return options.oauth.is_some();
    #[cfg(not(feature = "oauth"))]
    false
}

/// Makes the handlers of `options` say which server they speak for.
pub(super) fn label(options: &mut Options, name: &str) {
    let server = Json::from(name);
    for slot in [&mut options.on_elicit, &mut options.on_sample, &mut options.roots] {
        let (Some(ask), server) = (slot.take(), server.clone()) else { continue };
        *slot = Some(Handler::new(move |request: Json| ask.ask(request.with("server", &server))));
    }
    if let Some(log) = options.on_log.take() {
        options.on_log =
            Some(crate::host::Listener::new(move |message: Json| log.tell(message.with("server", &server))));
    }
    let (warn, name) = (options.on_warning.clone(), name.to_owned());
    options.on_warning = crate::host::Listener::new(move |text: Json| warn.tell(format!("{name}: {}", text.to_text())));
}
