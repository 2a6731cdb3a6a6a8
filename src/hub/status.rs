//! How one server is doing.

use crate::transport::TransportKind;
use crate::{Error, Json, Revision, object};

/// The state that a server is in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Its first attempt is still going on.
    Connecting,
    /// Its tools are on offer.
    Ready,
    /// Its last attempt failed, or its entry is unusable.
    Failed,
    /// The config switches it off.
    Disabled,
}

impl Status {
    /// The name in lower case.
    pub fn as_str(self) -> &'static str {
        match self {
            Status::Connecting => "connecting",
            Status::Ready => "ready",
            Status::Failed => "failed",
            Status::Disabled => "disabled",
        }
    }
}

/// One server of a hub, at one moment.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ServerStatus {
    /// Its name in the config.
    pub name: String,
    /// The state that it is in.
    pub status: Status,
    /// Why it failed.
    pub error: Option<Error>,
    /// The revision in use, once it has connected.
    pub protocol_version: Option<Revision>,
    /// The transport in use, once it has connected.
    pub transport: Option<TransportKind>,
    /// Its name and version as it reports them, once it has connected.
    pub server_info: Json,
    /// How many of its tools are on offer.
    pub tool_count: usize,
}

impl ServerStatus {
    /// The status as the object that JavaScript callers see.
    pub fn to_json(&self) -> Json {
        object! {
            "name": &self.name,
            "status": self.status.as_str(),
            "error": self.error.as_ref().map(Error::to_json),
            "protocolVersion": self.protocol_version.map(Revision::as_str),
            "transport": self.transport.map(TransportKind::as_str),
            "serverInfo": &self.server_info,
            "toolCount": self.tool_count,
        }
    }
}
