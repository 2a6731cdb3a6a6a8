//! What has been agreed with the server.

use super::options::Options;
use crate::host::{Lock, Shared, Signal};
use crate::protocol::rpc::reserved;
use crate::transport::{Route, Transport, TransportKind};
use crate::{Json, Object, Revision, object};

/// What is behind a lock changes only while the session is being opened, but for `is_confirmed`.
pub(super) struct Session {
    pub transport: Shared<dyn Transport>,
    pub kind: TransportKind,
    pub is_modern: bool,
    pub revision: Lock<Revision>,
    /// The server's name for it, if it gave one.
    pub id: Lock<Json>,
    /// The protocol's headers on each request; missing if they must be left out.
    pub headers: Lock<Json>,
    /// What each request's `_meta` starts from.
    pub meta: Json,
    /// `serverInfo`, `capabilities` and `instructions`.
    pub server: Lock<Json>,
    /// Keeps request ids apart in a session that other clients may have resumed too, as servers route answers by id.
    pub id_prefix: Lock<Json>,
    /// False while it rests on a snapshot alone.
    pub is_confirmed: Lock<bool>,
    /// Fires when the server no longer knows it. The next call then opens another.
    pub ended: Signal,
}

impl Session {
    pub fn new(transport: &Shared<dyn Transport>, revision: Revision, options: &Options) -> Shared<Self> {
        let meta = revision.is_modern().then(|| {
            object! {
                (reserved!("protocolVersion")): revision.as_str(),
                (reserved!("clientInfo")): &options.client_info,
                (reserved!("clientCapabilities")): capabilities(revision, options),
                (reserved!("logLevel")): options.on_log.as_ref().map(|_| &options.log_level),
            }
        });
        let session = Shared::new(Session {
            transport: transport.clone(),
            kind: transport.kind(),
            is_modern: revision.is_modern(),
            revision: Lock::new(revision),
            id: Lock::default(),
            headers: Lock::default(),
            meta: meta.into(),
            server: Lock::default(),
            id_prefix: Lock::default(),
            is_confirmed: Lock::new(true),
            ended: Signal::new(),
        });
        session.agree_on(revision);
        session
    }

    /// Takes up a revision of the session's era.
    pub fn agree_on(&self, revision: Revision) {
        // Servers from before the header existed don't let it through a browser's preflight.
        let version = (revision >= Revision::V2025_06_18).then_some(revision.as_str());
        self.revision.set(revision);
        self.headers.set(object! { "mcp-protocol-version": version });
    }

    pub fn route(&self) -> Route {
        Route { revision: self.revision.get(), session: self.id.get().into_text(), headers: self.headers.get() }
    }

    /// Whether the server has yet to describe itself.
    pub fn is_opening(&self) -> bool {
        self.server.get().is_null()
    }

    pub fn has_id(&self) -> bool {
        !self.id.get().is_null()
    }

    pub fn is_http(&self) -> bool {
        self.kind == TransportKind::Http
    }

    /// Whether requests are mirrored in headers, and cancelled by closing their stream.
    pub fn is_modern_http(&self) -> bool {
        self.is_modern && self.is_http()
    }

    pub fn capabilities(&self) -> Json {
        self.server.get().get("capabilities")
    }

    /// Takes the server's account of itself from a handshake, a discovery or a snapshot.
    pub fn describe(&self, source: &Json) {
        self.server.set(object! {
            "serverInfo": source.get("_meta").get(reserved!("serverInfo")).or(source.get("serverInfo")).present(),
            "capabilities": Object::from(&source.get("capabilities").without_nulls()),
            "instructions": source.text("instructions"),
        });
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
