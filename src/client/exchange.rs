//! One request and its answer, sent once.

use super::State;
use super::call::Call;
use super::session::Session;
use super::shutdown::Debt;
use crate::host::{BoxFuture, Shared, Work, boxed};
use crate::protocol::{headers, rpc};
use crate::transport::{Exchange, Outgoing};
use crate::{Array, Error, Fate, Items, Json, Object, Result, Text, object, text};

#[derive(Clone)]
pub(super) struct Request {
    pub method: Text,
    pub params: Json,
    /// A tool's arguments, as JSON text.
    pub arguments: Option<Text>,
    /// Whether running it twice does no harm.
    pub is_repeatable: bool,
}

const REPEATABLE: &str = "ping initialize server/discover tools/list prompts/list prompts/get resources/list \
    resources/templates/list resources/read resources/subscribe resources/unsubscribe completion/complete \
    logging/setLevel tasks/get tasks/result";

impl Request {
    pub fn new(method: impl Into<Text>, params: Json) -> Self {
        let method = method.into();
        Request { is_repeatable: method.is_one_of(REPEATABLE), method, params, arguments: None }
    }

    /// A request that only shows whether the server still knows `session`.
    pub fn harmless(session: &Session) -> Self {
        Request::new(if session.is_modern { "server/discover" } else { "ping" }, Json::default())
    }

    fn is_opener(&self) -> bool {
        self.method.is("initialize") || self.method.is("server/discover")
    }
}

/// A request that is out. If it is dropped unanswered, the server is told to stop.
pub(super) struct Pending {
    state: Shared<State>,
    session: Shared<Session>,
    id: Json,
    exchange: Exchange,
    /// The rest of a batch, which 2025-03-26 allows.
    batch: Items,
    /// The ids of the questions that the server has asked on this stream.
    asked: Option<Array>,
    cancellation: Option<Debt>,
}

impl Session {
    fn outgoing(&self, method: &Text, params: &Json, body: Text, id: Option<u32>) -> Outgoing {
        let mut route = self.route();
        if self.is_modern_http() {
            route.headers = headers::mirror_request(&route.headers, method, params).into();
        }
        Outgoing { body, id, route }
    }

    /// Sends a notification or a response.
    pub fn post(self: &Shared<Self>, message: Result<Outgoing>) -> Work<'static> {
        let session = self.clone();
        boxed(async move { session.transport.send(&message?).await.map(|_| Json::default()) })
    }

    pub fn notify(self: &Shared<Self>, method: impl Into<Text>, params: Json) -> Work<'static> {
        let method = method.into();
        let body = rpc::encode(Json::default(), &method, params, None);
        self.post(body.map(|body| self.outgoing(&method, &Json::default(), body, None)))
    }
}

impl Pending {
    /// Sends `request` under a new id.
    pub fn dispatch<'a>(
        state: &Shared<State>,
        session: &Shared<Session>,
        request: &'a Request,
    ) -> BoxFuture<'a, Result<Box<Pending>>> {
        let number = state.last_id.with(|last| {
            *last = last.wrapping_add(1);
            *last
        });
        let mut pending = Box::new(Pending {
            state: state.clone(),
            session: session.clone(),
            id: session.id_prefix.get().present().map_or(number.into(), |prefix| text!("{}-{}", prefix, number).into()),
            exchange: Exchange::default(),
            batch: Items::default(),
            asked: None,
            cancellation: None,
        });
        boxed(async move {
            let is_opener = request.is_opener();
            let outgoing =
                pending.outgoing(request, is_opener, number).map_err(|error| error.with_fate(Fate::NotRun))?;
            // An opening request can't be cancelled.
            if !is_opener && !pending.session.is_modern_http() {
                pending.cancellation = Some(Debt::new(&pending.state));
            }
            let sent = pending.session.transport.send(&outgoing).await;
            pending.exchange = sent.inspect_err(|_| pending.cancellation = None)?;
            if is_opener && pending.session.is_opening() {
                pending.session.id.set(pending.exchange.session.take().into());
            }
            Ok(pending)
        })
    }

    fn outgoing(&self, request: &Request, is_opener: bool, number: u32) -> Result<Outgoing> {
        let Request { method, params, arguments, .. } = request;
        let mut meta = match params.get("_meta").present() {
            Some(own) => Object::from(&own).merge(&self.session.meta),
            None => Object::from(&self.session.meta),
        };
        if !is_opener {
            meta.set("progressToken", &self.id);
        }
        let params = params.with("_meta", (!is_opener || self.session.is_modern).then_some(meta));
        let body = rpc::encode(self.id.clone(), method, params.clone(), arguments.as_ref())?;
        let mut outgoing = self.session.outgoing(method, &params, body, Some(number));
        if self.session.is_modern_http()
            && let Some(more) = self.state.argument_headers(request)
        {
            outgoing.route.headers = outgoing.route.headers.merged(&more);
        }
        Ok(outgoing)
    }

    /// The next message. The end of the stream is an error, since the answer never came.
    pub fn next(&mut self) -> Work<'_> {
        boxed(async move {
            if let Some(message) = self.batch.next() {
                return Ok(message);
            }
            let received = match &mut self.exchange.messages {
                Some(messages) => messages.next().await?,
                None => None,
            };
            let message = received.ok_or_else(|| Error::connection("The server's stream ended before the answer."))?;
            if !message.is_array() {
                return Ok(message);
            }
            self.batch = message.items();
            Ok(self.batch.next().unwrap_or_default())
        })
    }

    pub fn is_answered_by(&self, message: &Json) -> bool {
        rpc::answers(message, &self.id)
    }

    pub fn settle(&mut self, answer: &Json) -> Result<Json> {
        (self.cancellation, self.asked) = (None, None);
        for message in &mut self.batch {
            self.state.receive(&self.session, &message);
        }
        if let Some(mut messages) = self.exchange.messages.take() {
            messages.expect_end();
        }
        match answer.get("error").present() {
            Some(error) => Err(self.state.rpc_error(&error, &self.exchange.credentials)),
            None => Ok(answer.get("result")),
        }
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        // Nobody wants their answers now, and an open question holds the clocks of other calls.
        for id in Json::from(self.asked.take()).items() {
            self.state.end_question(&id);
        }
        if let Some(debt) = self.cancellation.take() {
            debt.pay(self.session.notify("notifications/cancelled", object! { "requestId": &self.id }));
        }
    }
}

impl State {
    /// The error for a JSON-RPC one, with no credential or key from the URL in it.
    pub(super) fn rpc_error(&self, error: &Json, credentials: &Json) -> Error {
        Error::rpc(
            error,
            self.remote.as_ref().map(|remote| remote.url.secrets(credentials)).as_ref().unwrap_or(credentials),
        )
    }
}

impl Call {
    /// Sends `request` and reads its stream up to the answer.
    pub(super) fn exchange<'a>(&'a self, session: &'a Shared<Session>, request: Request) -> Work<'a> {
        boxed(async move {
            self.touch();
            let mut pending = Pending::dispatch(&self.state, session, &request).await?;
            loop {
                let message = pending.next().await?;
                self.touch();
                if pending.is_answered_by(&message) {
                    self.credentials.set(pending.exchange.credentials.clone());
                    return pending.settle(&message);
                } else if message.get("method").is("notifications/progress") {
                    self.report(message.get("params"));
                } else {
                    if message.has("method") && message.has("id") {
                        pending.asked.get_or_insert_default().push(message.get("id"));
                    }
                    self.state.receive(session, &message);
                }
            }
        })
    }
}
