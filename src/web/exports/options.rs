//! The facade's options, as the core's.

use super::callbacks::{ask, handler, listener};
use crate::host::{BoxFuture, Shared, Work, mapped};
use crate::transport::{Channel, Connection, Incoming, Outgoing, Sink};
use crate::web::fetch::Fetch;
use crate::{Code, Error, Json, Options, Result, Server, object};

/// In `prepared`, `settings` is plain data, and `callbacks` has the functions.
pub(super) fn options(prepared: &Json) -> Result<Options> {
    let (mut options, callbacks) = (Options::new(), &prepared.get("callbacks"));
    options.read(&prepared.get("settings"))?;
    options.http = Some(Shared::new(Fetch::new(callbacks.get("fetch"))));
    options.header_source = handler(callbacks, "headers");
    options.token_source = handler(callbacks, "auth");
    options.on_elicit = handler(callbacks, "onElicit");
    options.on_sample = handler(callbacks, "onSample");
    options.roots = handler(callbacks, "roots");
    options.on_log = listener(callbacks, "onLog");
    options.on_warning = listener(callbacks, "onWarning").unwrap_or(options.on_warning);
    options.validator = handler(callbacks, "validator");
    #[cfg(feature = "agent")]
    super::agent::extend_options(&mut options, callbacks);
    #[cfg(feature = "oauth")]
    super::oauth::extend_options(&mut options, callbacks);
    Ok(options)
}

pub(super) fn server(prepared: &Json) -> Result<Server> {
    match (prepared.get("callbacks").get("transport").present(), prepared.get("settings").text("url")) {
        (Some(open), _) => Ok(Server::Channel(Box::new(JsChannel(open)))),
        (None, Some(url)) => Ok(Server::Url(url)),
        (None, None) => Err(Error::config("Pass the server's `url`, or a `transport` object.")),
    }
}

/// The facade's function that starts a caller's transport and gives a [`JsConnection`].
struct JsChannel(Json);

/// An object of async functions: `send`, `next` and `close`.
#[derive(Clone)]
struct JsConnection(Json);

fn call(function: &Json, value: Json) -> Work<'static> {
    mapped(ask(function, "transport", value), |outcome| outcome.map_err(|error| error.with_code(Code::Connection)))
}

impl Channel for JsChannel {
    fn open(&self) -> BoxFuture<'_, Result<Connection>> {
        mapped(call(&self.0, Json::default()), |opened| {
            let connection = JsConnection(opened?);
            Ok((Shared::new(connection.clone()) as _, Box::new(connection) as _))
        })
    }
}

impl Sink for JsConnection {
    fn send<'a>(&'a self, message: &'a Outgoing) -> Work<'a> {
        let version = message.route.headers.get("mcp-protocol-version");
        call(&self.0.get("send"), object! { "body": &message.body, "version": version })
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        mapped(call(&self.0.get("close"), Json::default()), drop)
    }
}

impl Incoming for JsConnection {
    fn next(&mut self) -> BoxFuture<'_, Result<Option<Json>>> {
        mapped(call(&self.0.get("next"), Json::default()), |batch| batch.map(Json::present))
    }
}
