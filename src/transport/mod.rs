//! How messages travel. A [`Transport`] takes a request and gives that request's stream of messages.
//!
//! To carry MCP over a pipe, a socket or a port, implement the simpler [`Channel`]: the client multiplexes it.

pub(crate) mod authorizer;
pub(crate) mod events;
mod legacy_sse;
mod multiplexer;
pub(crate) mod remote;
pub(crate) mod streamable;

pub(crate) use legacy_sse::LegacySse;
pub(crate) use multiplexer::Multiplexer;
pub(crate) use streamable::Streamable;

use crate::host::{BoxFuture, Lifetime, Listener, Sendable, Shareable, Shared, Work, boxed};
use crate::{Json, Result, Revision, Text};

/// Carries messages to one server.
pub trait Transport: Shareable + 'static {
    /// Which kind it is.
    fn kind(&self) -> TransportKind;

    /// Sends a message. Dropping the future or the exchange abandons the request.
    fn send<'a>(&'a self, message: &'a Outgoing) -> BoxFuture<'a, Result<Exchange>>;

    /// Opens the older era's stream of messages that belong to no request. `None` if the server has none.
    fn listen<'a>(&'a self, route: &'a Route, lifetime: Lifetime) -> BoxFuture<'a, Result<Option<Box<dyn Incoming>>>>;

    /// Releases what it holds, and ends the session that `route` names, if any.
    fn close<'a>(&'a self, route: &'a Route) -> BoxFuture<'a, ()>;

    /// Drops a connection that it keeps open. The next message opens another.
    fn disconnect(&self) {}

    /// Tells it where to put messages that arrive unasked on a connection that it keeps open anyway.
    fn deliver_to(&self, _inbox: Listener) {}
}

/// The kinds of transport.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TransportKind {
    /// Streamable HTTP: each request has a stream of its own, and closing it cancels the request.
    Http,
    /// The HTTP+SSE transport of 2024-11-05.
    Sse,
    /// A child process.
    Stdio,
    /// Anything else.
    Custom,
}

impl TransportKind {
    /// The name in lower case.
    pub fn as_str(self) -> &'static str {
        match self {
            TransportKind::Http => "http",
            TransportKind::Sse => "sse",
            TransportKind::Stdio => "stdio",
            TransportKind::Custom => "custom",
        }
    }
}

/// What travels beside a message.
#[derive(Clone)]
pub struct Route {
    /// The revision in use.
    pub revision: Revision,
    /// The session, as an earlier [`Exchange`] named it.
    pub session: Option<Text>,
    /// The protocol's HTTP headers, as an object. Other transports ignore them.
    pub headers: Json,
}

/// A message on its way to the server.
pub struct Outgoing {
    /// The message as JSON text.
    pub body: Text,
    /// Its id, if it is a request. It is the request's progress token too.
    pub id: Option<u32>,
    /// What travels beside it.
    pub route: Route,
}

/// The server's side of one message.
#[derive(Default)]
pub struct Exchange {
    /// The session that the server opened, if it did.
    pub session: Option<Text>,
    /// The headers that identified the caller. They key the caches, and are kept out of error messages.
    pub credentials: Json,
    /// For a request, its notifications and then its answer.
    pub messages: Option<Box<dyn Incoming>>,
}

/// A stream of messages from the server.
pub trait Incoming: Sendable {
    /// The next message or batch; `None` at the end. A missing value says that a long message is still arriving.
    ///
    /// An error ends the stream. Only the built-in stdio channel has errors that fail one request alone.
    fn next(&mut self) -> BoxFuture<'_, Result<Option<Json>>>;

    /// Says that the answer has come, so the stream is about to end.
    fn expect_end(&mut self) {}
}

/// A two-way connection that all requests share.
pub trait Channel: Shareable + 'static {
    /// Which kind it is.
    fn kind(&self) -> TransportKind {
        TransportKind::Custom
    }

    /// Connects. It is called again if the connection is lost.
    fn open(&self) -> BoxFuture<'_, Result<Connection>>;
}

/// The two halves of an open [`Channel`].
pub type Connection = (Shared<dyn Sink>, Box<dyn Incoming>);

/// The sending half of a [`Channel`].
pub trait Sink: Shareable {
    /// Sends one message, and gives its [`Exchange::credentials`]: a missing value if it carried none.
    fn send<'a>(&'a self, message: &'a Outgoing) -> Work<'a>;

    /// Ends the connection in good order.
    fn close(&self) -> BoxFuture<'_, ()> {
        boxed(std::future::ready(()))
    }
}
