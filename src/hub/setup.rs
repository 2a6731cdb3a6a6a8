//! What the servers of a hub share, and how each gets options of its own.

use super::ServerStatus;
use crate::error::redact;
use crate::host::{BoxFuture, Handler, Listener, Shareable, Signal, either};
use crate::{Client, Error, Json, Options, Result, Server, Text, text};

pub(super) const SNAPSHOT_VERSION: u64 = 1;

/// The caller's part in a hub, which is not the same in Rust as in JavaScript.
pub(crate) trait Setup: Shareable + 'static {
    /// The caller's own client for an entry, if there is one.
    fn borrow(&self, entry: &Json) -> Option<Client>;

    /// What one attempt to connect needs.
    fn dial(&self, entry: &Json) -> Result<(Server, Options)>;

    /// A server's status has changed.
    fn observe(&self, status: &dyn Fn() -> ServerStatus);
}

pub(crate) struct Common {
    pub options: Options,
    pub connect_timeout_ms: Option<u64>,
    pub setup: Box<dyn Setup>,
    pub closing: Signal,
}

impl Common {
    pub(super) fn refuse_credentials(&self) -> Result<()> {
        let shared = &self.options;
        let has_headers = shared.headers.is_object() || shared.header_source.is_some();
        if has_headers || !shared.token.is_null() || shared.token_source.is_some() || uses_oauth(shared) {
            return Err(Error::config("A hub's `headers` or `auth` would go to every server. Set them per server."));
        }
        Ok(())
    }

    pub(super) fn check_open(&self) -> Result<()> {
        if self.closing.has_fired() { Err(Error::closed()) } else { Ok(()) }
    }

    pub(super) fn now(&self) -> u64 {
        self.options.runtime.now()
    }

    /// Completes after `ms`, or sooner if `signal` fires.
    pub(super) fn pause(&self, signal: &Signal, ms: u64) -> BoxFuture<'static, ()> {
        either(signal.fired(), self.options.runtime.sleep(ms))
    }

    /// One server's part of the snapshot that the hub resumes from.
    pub(super) fn snapshot_of(&self, server: &Text) -> Option<Json> {
        let resume = &self.options.resume;
        (resume.count("version") == Some(SNAPSHOT_VERSION)).then(|| resume.get("servers").member(server))
    }
}

#[cfg_attr(not(feature = "oauth"), expect(unused_variables))]
pub(super) fn uses_oauth(options: &Options) -> bool {
    #[cfg(feature = "oauth")]
    return options.oauth.is_some();
    #[cfg(not(feature = "oauth"))]
    false
}

/// Makes the handlers of `options` say which server they speak for, and keeps what is `hidden` out of its warnings.
pub(super) fn label(options: &mut Options, name: &Text, hidden: Json) {
    label_handler(&mut options.on_elicit, name);
    label_handler(&mut options.on_sample, name);
    label_handler(&mut options.roots, name);
    if let Some(log) = options.on_log.take() {
        let name = name.clone();
        options.on_log = Some(Listener::new(move |message| log.tell(message.with("server", &name))));
    }
    let (warn, name) = (options.on_warning.clone(), name.clone());
    options.on_warning =
        Listener::new(move |warning| warn.tell(text!("{}: {}", &name, redact(warning.to_text(), &hidden))));
}

fn label_handler(slot: &mut Option<Handler>, name: &Text) {
    if let Some(handler) = slot.take() {
        let name = name.clone();
        *slot = Some(Handler::new(move |request| handler.ask(request.with("server", &name))));
    }
}
