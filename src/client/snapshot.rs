//! A client's knowledge of its server as JSON, so that a later client can skip the handshake.

use super::State;
use super::session::Session;
use crate::host::{Shared, checked_headers, platform};
use crate::json::fingerprint;
use crate::transport::TransportKind;
use crate::{Json, Object, Revision, object};

const FORMAT_VERSION: u64 = 1;

impl State {
    /// Names the server without giving away a key in its URL.
    fn server_fingerprint(&self) -> Json {
        self.remote.as_ref().map(|remote| fingerprint(&String::from(remote.url.href().clone())).to_string()).into()
    }

    /// `serverInfo`, `capabilities`, `instructions`, `protocolVersion` and `transport`.
    pub fn description(&self) -> Json {
        let session = self.session.get();
        let description = Object::from(&session.server).with("protocolVersion", session.route.revision.as_str());
        description.with("transport", session.transport.kind().as_str()).into()
    }

    pub fn snapshot(&self) -> Json {
        let session = self.session.get();
        // On any other transport, the session ends with the connection.
        let is_resumable = session.transport.kind() == TransportKind::Http && !session.ended.has_fired();
        let own = object! {
            "version": FORMAT_VERSION,
            "server": self.server_fingerprint(),
            "sessionId": session.route.session.clone().filter(|_| is_resumable),
            "omitVersionHeader": session.route.headers.is_null().then_some(true),
            "needsHandshake": (!is_resumable).then_some(true),
            "tools": self.catalog.get().by_name,
            "headerSchemas": self.catalog.get().header_schemas,
        };
        Object::from(&own).merge(&self.description()).into()
    }

    /// Takes up the snapshot in the options. `false` if there is none for this server and these options.
    pub(super) fn resume(&self) -> bool {
        let snapshot = &self.options.resume;
        let is_ours = snapshot.count("version") == Some(FORMAT_VERSION)
            && self.remote.is_some()
            && snapshot.get("server") == self.server_fingerprint();
        let revision = Revision::named(&snapshot.get("protocolVersion"))
            .filter(|revision| is_ours && self.options.protocol_version.is_none_or(|pinned| pinned == *revision));
        let transport = self.transports().find(|transport| snapshot.get("transport").is(transport.kind().as_str()));
        let (Some(revision), Some(transport)) = (revision, transport) else { return false };
        let id = checked_headers(&object! { "id": snapshot.get("sessionId") });
        let mut session = Session::new(transport, revision, &self.options);
        session.describe(snapshot);
        session.is_confirmed.set(false);
        if snapshot.flag("omitVersionHeader") {
            session.route.headers = Json::default();
        }
        match id {
            Ok(id) if !snapshot.flag("needsHandshake") => session.route.session = id.text("id"),
            _ => session.ended.fire(),
        }
        session.id_prefix =
            session.route.session.as_ref().map(|_| (platform::random_fraction() * (1u64 << 52) as f64) as u64);
        self.session.set(Shared::new(session));
        self.learn_tools(snapshot.get("tools"), snapshot.get("headerSchemas"), Some(0));
        true
    }
}
