//! What has been agreed with the server.

use super::options::Options;
use crate::host::{Lock, Shared, Signal};
use crate::protocol::rpc::reserved;
use crate::transport::{Route, Transport};
use crate::{Json, Object, Revision, object};

pub(super) struct Session {
    pub transport: Shared<dyn Transport>,
    pub route: Route,
    /// What each request's `_meta` starts from.
    pub meta: Json,
    /// `serverInfo`, `capabilities` and `instructions`.
    pub server: Json,
    /// Keeps request ids apart in a session that other clients may have resumed too, as servers route answers by id.
    pub id_prefix: Option<u64>,
    /// False while it rests on a snapshot alone.
    pub is_confirmed: Lock<bool>,
    /// Fires when the server no longer knows it. The next call then opens another.
    pub ended: Signal,
}

impl Session {
    pub fn new(transport: &Shared<dyn Transport>, revision: Revision, options: &Options) -> Self {
        let meta = revision.is_modern().then(|| {
            object! {
                (reserved!("protocolVersion")): revision.as_str(),
                (reserved!("clientInfo")): &options.client_info,
                (reserved!("clientCapabilities")): capabilities(revision, options),
                (reserved!("logLevel")): options.on_log.as_ref().map(|_| &options.log_level),
            }
        });
        // Servers from before the header existed don't let it through a browser's preflight.
        let version = (revision >= Revision::V2025_06_18).then_some(revision.as_str());
        Session {
            transport: transport.clone(),
            route: Route { revision, session: None, headers: object! { "mcp-protocol-version": version } },
            meta: meta.into(),
            server: Json::default(),
            id_prefix: None,
            is_confirmed: Lock::new(true),
            ended: Signal::new(),
        }
    }

    pub fn is_modern(&self) -> bool {
        self.route.revision.is_modern()
    }

    /// Takes the server's account of itself from a handshake, a discovery or a snapshot.
    pub fn describe(&mut self, source: &Json) {
        self.server = object! {
            "serverInfo": source.get("_meta").get(reserved!("serverInfo")).or(source.get("serverInfo")).present(),
            "capabilities": Object::from(&source.get("capabilities").without_nulls()),
            "instructions": source.text("instructions"),
        };
    }
}

/// A capability is declared only when its handler is given.
pub(super) fn capabilities(revision: Revision, options: &Options) -> Json {
    let yes = || object! {};
    let is_modern = revision.is_modern();
    object! {
        "elicitation": options.on_elicit.as_ref().map(|_| object! { "form": yes(), "url": yes() }),
        "sampling": options.on_sample.as_ref().map(|_| object! { "tools": options.samples_with_tools.then(yes) }),
        "roots": options.roots.as_ref().map(|_| object! { "listChanged": (!is_modern).then_some(true) }),
        "extensions": (cfg!(feature = "tasks") && is_modern).then(|| object! { (reserved!("tasks")): yes() }),
    }
}
