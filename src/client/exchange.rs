//! One request and its answer, sent once.

use super::State;
use super::call::Call;
use super::session::Session;
use super::shutdown::Debt;
use crate::host::{BoxFuture, Shared};
use crate::protocol::{headers, rpc};
use crate::transport::{Exchange, Outgoing, TransportKind};
use crate::{Error, Json, Object, Result, Text, object};

#[derive(Clone)]
pub(super) struct Request<'a> {
    pub method: &'a str,
    pub params: Json,
    /// A tool's arguments, as JSON text.
    pub arguments: Option<Text>,
    /// Whether running it twice does no harm.
    pub is_repeatable: bool,
}

const REPEATABLE: &str = "ping initialize server/discover tools/list prompts/list prompts/get resources/list \
    resources/templates/list resources/read resources/subscribe resources/unsubscribe completion/complete \
    logging/setLevel tasks/get tasks/result";

impl<'a> Request<'a> {
    pub fn new(method: &'a str, params: Json) -> Self {
        let is_repeatable = REPEATABLE.split(' ').any(|known| known == method);
        Request { method, params, arguments: None, is_repeatable }
    }

    /// A request that only shows whether the server still knows `session`.
    pub fn harmless(session: &Session) -> Self {
        Request::new(if session.is_modern() { "server/discover" } else { "ping" }, Json::default())
    }
}

pub(super) struct Reply {
    pub result: Json,
    pub session: Option<Text>,
    pub credentials: Json,
}

/// A request that is out. If it is dropped unanswered, the server is told to stop.
pub(super) struct Pending {
    state: Shared<State>,
    session: Shared<Session>,
    pub id: Json,
    exchange: Exchange,
    /// The rest of a batch, last first.
    batch: Vec<Json>,
    /// The ids of the questions that the server has asked on this stream.
    asked: Vec<Json>,
    cancellation: Option<Debt>,
}

impl State {
    fn outgoing(&self, session: &Session, request: &Request<'_>, id: &Json, number: u32) -> Result<Outgoing> {
        let Request { method, params, arguments, .. } = request;
        let is_opener = matches!(*method, "initialize" | "server/discover");
        let mut meta = Object::from(&session.meta).with("progressToken", (!is_opener).then_some(id));
        if params.has("_meta") {
            meta = Object::from(&params.get("_meta")).merge(&meta.into());
        }
        let mut route = session.route.clone();
        if session.is_modern() && session.transport.kind() == TransportKind::Http {
            let mut mirrored = Object::from(&route.headers);
            headers::mirror_request(&mut mirrored, method, params);
            if let Some(more) = arguments.as_ref().and_then(|arguments| self.argument_headers(params, arguments)) {
                mirrored = mirrored.merge(&more);
            }
            route.headers = mirrored.into();
        }
        let params = params.with("_meta", (*method != "initialize").then_some(meta));
        Ok(Outgoing { body: rpc::encode(id.clone(), method, params, arguments.as_ref())?, id: Some(number), route })
    }

    /// Sends `request` under a new id.
    pub(super) async fn dispatch(
        self: &Shared<Self>,
        session: &Shared<Session>,
        request: &Request<'_>,
    ) -> Result<Pending> {
        let number = self.last_id.with(|last| {
            *last = last.wrapping_add(1);
            *last
        });
        let id = session.id_prefix.map_or(number.into(), |prefix| format!("{prefix}-{number}").into());
        let outgoing =
            self.outgoing(session, request, &id, number).map_err(|error| error.with_fate(crate::Fate::NotRun))?;
        // Over modern HTTP, closing the stream is the cancellation. An opening request can't be cancelled.
        let needs_no_notice = (session.is_modern() && session.transport.kind() == TransportKind::Http)
            || matches!(request.method, "initialize" | "server/discover");
        let mut pending = Pending {
            state: self.clone(),
            session: session.clone(),
            id,
            exchange: Exchange::default(),
            batch: Vec::new(),
            asked: Vec::new(),
            cancellation: (!needs_no_notice).then(|| Debt::new(self)),
        };
        pending.exchange = session.transport.send(&outgoing).await.inspect_err(|_| pending.cancellation = None)?;
        Ok(pending)
    }

    /// Sends `request` and reads its stream up to the answer.
    pub(super) async fn exchange(
        self: &Shared<Self>,
        session: &Shared<Session>,
        request: &Request<'_>,
        call: &Call,
    ) -> Result<Reply> {
        call.touch();
        let mut pending = self.dispatch(session, request).await?;
        loop {
            let message = pending.next().await?;
            call.touch();
            if rpc::answers(&message, &pending.id) {
                return pending.settle(&message);
            } else if message.get("method").is("notifications/progress") {
                call.report(message.get("params"));
            } else {
                pending.asked.extend(message.get("id").present().filter(|_| message.has("method")));
                self.receive(session, &message);
            }
        }
    }

    /// Sends a notification or a response.
    pub(super) fn post(session: &Session, method: Option<&str>, body: Result<Text>) -> BoxFuture<'static, Result<()>> {
        let (transport, mut route) = (session.transport.clone(), session.route.clone());
        if let Some(method) = method.filter(|_| session.is_modern()) {
            let mut mirrored = Object::from(&route.headers);
            headers::mirror_request(&mut mirrored, method, &Json::default());
            route.headers = mirrored.into();
        }
        Box::pin(async move { transport.send(&Outgoing { body: body?, id: None, route }).await.map(drop) })
    }

    pub(super) fn post_notification(session: &Session, method: &str, params: Json) -> BoxFuture<'static, Result<()>> {
        Self::post(session, Some(method), rpc::encode(Json::default(), method, params, None))
    }
}

impl Pending {
    /// The next message. The end of the stream is an error, since the answer never came.
    pub async fn next(&mut self) -> Result<Json> {
        if let Some(message) = self.batch.pop() {
            return Ok(message);
        }
        let received = match &mut self.exchange.messages {
            Some(messages) => messages.next().await,
            None => Ok(None),
        };
        let ended = || Error::connection("The server's stream ended before the answer.");
        self.batch = rpc::unbatch(received.and_then(|message| message.ok_or_else(ended))?);
        self.batch.reverse();
        Ok(self.batch.pop().unwrap_or_default())
    }

    pub fn settle(&mut self, answer: &Json) -> Result<Reply> {
        self.cancellation = None;
        self.asked.clear();
        self.batch.drain(..).rev().for_each(|message| self.state.receive(&self.session, &message));
        let Exchange { session, credentials, messages } = std::mem::take(&mut self.exchange);
        messages.into_iter().for_each(|mut messages| messages.expect_end());
        match answer.get("error").present() {
            Some(error) => {
                let in_url = self.state.remote.as_ref().map(|remote| remote.url.secrets()).unwrap_or_default();
                Err(Error::rpc(&error, &Object::from(&credentials).merge(&in_url).into()))
            }
            None => Ok(Reply { result: answer.get("result"), session, credentials }),
        }
    }
}

impl Drop for Pending {
    fn drop(&mut self) {
        // Nobody wants their answers now, and an open question holds the clocks of other calls.
        self.asked.iter().for_each(|id| self.state.end_question(id));
        if let Some(debt) = self.cancellation.take() {
            debt.pay(State::post_notification(
                &self.session,
                "notifications/cancelled",
                object! { "requestId": &self.id },
            ));
        }
    }
}
