//! A client's knowledge of its server as JSON, so that a later client can skip the handshake.

use super::State;
use super::session::Session;
use crate::host::{checked_headers, platform};
use crate::json::fingerprint;
use crate::{Json, Revision, object};

const FORMAT_VERSION: u64 = 1;

impl State {
    /// Names the server without giving away a key in its URL. It has the 53 bits that any JSON reader keeps.
    fn server_fingerprint(&self) -> Json {
        self.remote.as_ref().map(|remote| fingerprint(&String::from(remote.url.href())) >> 11).into()
    }

    /// `serverInfo`, `capabilities`, `instructions`, `protocolVersion` and `transport`.
    pub fn description(&self) -> Json {
        let session = self.session();
        session
            .server
            .get()
            .with("protocolVersion", session.revision.get().as_str())
            .with("transport", session.kind.as_str())
    }

    pub fn snapshot(&self) -> Json {
        let session = self.session();
        // On any other transport, the session ends with the connection.
        let is_resumable = session.is_http() && !session.ended.has_fired();
        let listed = self.catalog.listed.get();
        let own = object! {
            "version": FORMAT_VERSION,
            "server": self.server_fingerprint(),
            "sessionId": is_resumable.then(|| session.id.get()),
            "omitVersionHeader": session.headers.get().is_null().then_some(true),
            "needsHandshake": (!is_resumable).then_some(true),
            "tools": listed.by_name,
            "headerSchemas": listed.header_schemas,
        };
        own.merged(&self.description())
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
        let session = Session::new(transport, revision, &self.options);
        session.describe(snapshot);
        session.is_confirmed.set(false);
        if snapshot.flag("omitVersionHeader") {
            session.headers.set(Json::default());
        }
        match id {
            Ok(id) if !snapshot.flag("needsHandshake") => session.id.set(id.get("id")),
            _ => session.ended.fire(),
        }
        if session.has_id() {
            session.id_prefix.set((platform::random_fraction() * (1u64 << 52) as f64).floor().into());
        }
        self.newest_session.set(session.clone());
        self.session.set(session);
        self.catalog.learn(snapshot.get("tools"), snapshot.get("headerSchemas"), 0);
        true
    }
}
