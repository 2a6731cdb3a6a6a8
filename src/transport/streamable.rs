//! Streamable HTTP. Each request drives its own exchange, so nothing runs in the background.

use super::events::{Event, Events, Parser, Step};
use super::remote::{Fetched, Remote};
use super::{Exchange, Incoming, Outgoing, Route, Transport, TransportKind};
use crate::error::sample;
use crate::host::{BoxFuture, Chunk, HttpRequest, Lifetime, Response, Shared, backoff, boxed, checked_headers, mapped};
use crate::limits::MAX_RETRIES;
use crate::{Array, Code, Error, Fate, Json, Object, Result, object, text};

pub(crate) const ACCEPT_EITHER: &str = "application/json, text/event-stream";

pub struct Streamable(pub Shared<Remote>);

fn headers(route: &Route, accept: &str) -> Object {
    Object::from(&route.headers).with("accept", accept).with("mcp-session-id", route.session.as_ref())
}

impl Transport for Streamable {
    fn kind(&self) -> TransportKind {
        TransportKind::Http
    }

    fn send<'a>(&'a self, message: &'a Outgoing) -> BoxFuture<'a, Result<Exchange>> {
        let remote = &self.0;
        let mut request =
            remote.request("POST", headers(&message.route, ACCEPT_EITHER).with("content-type", "application/json"));
        request.body = Some(message.body.clone());
        if request.headers.get("mcp-method").is("subscriptions/listen") {
            request.lifetime = Lifetime::Standing;
        } else if message.id.is_some() && message.route.session.is_some() {
            request.lifetime = Lifetime::Dialogue;
        }
        mapped(remote.fetch(request), |outcome| {
            let Fetched { mut response, credentials } = outcome?;
            if message.id.is_none() {
                response.body.expect_end();
                return Ok(Exchange::default());
            }
            let mut route = message.route.clone();
            if !route.revision.is_modern() && route.session.is_none() {
                route.session = response.body.header("mcp-session-id");
            }
            let session = route.session.clone();
            let messages: Box<dyn Incoming> = if response.is_event_stream() {
                EventStream::start(remote, route, response, Lifetime::Dialogue)
            } else {
                let (remote, credentials) = (remote.clone(), credentials.clone());
                Box::new(WholeBody { remote, response, credentials, whole: Chunk::default(), is_read: false })
            };
            Ok(Exchange { session, credentials, messages: Some(messages) })
        })
    }

    fn listen<'a>(&'a self, route: &'a Route, lifetime: Lifetime) -> BoxFuture<'a, Result<Option<Box<dyn Incoming>>>> {
        let request = HttpRequest { lifetime, ..self.0.request("GET", headers(route, "text/event-stream")) };
        mapped(self.0.fetch(request), move |outcome| match outcome {
            Ok(Fetched { response, .. }) if response.is_event_stream() => {
                Ok(Some(EventStream::start(&self.0, route.clone(), response, lifetime)))
            }
            Err(error) if !matches!(error.status(), Some(403 | 405 | 406 | 501)) => Err(error),
            _ => Ok(None),
        })
    }

    fn close<'a>(&'a self, route: &'a Route) -> BoxFuture<'a, ()> {
        if route.session.is_none() {
            return boxed(async {});
        }
        // A server may refuse to end sessions, and there is nothing to do about it.
        mapped(self.0.fetch(self.0.request("DELETE", headers(route, "*/*"))), drop)
    }
}

/// A reply that is one JSON value, whatever its content type says.
struct WholeBody {
    remote: Shared<Remote>,
    response: Response,
    credentials: Json,
    whole: Chunk,
    is_read: bool,
}

impl WholeBody {
    /// The messages of a body that is events under the wrong content type.
    fn as_events(&self) -> Result<Json> {
        let (mut parser, mut batch) = (Parser::new(usize::MAX), Array::new());
        parser.feed(Chunk { text: self.whole.text.clone(), bytes: 0 });
        while let Some(event) = parser.next_event()?.or_else(|| parser.finish()) {
            if let Ok(message) = Json::parse(&event.data) {
                batch.push(message);
            }
        }
        if batch.is_empty() { Err(self.no_answer()) } else { Ok(batch.into()) }
    }

    fn no_answer(&self) -> Error {
        let (url, response, text) = (&self.remote.url, &self.response, &self.whole.text);
        let body = match Json::parse(text) {
            // The start of long JSON would not show what is wrong with it.
            Err(flaw) if text.starts_with("{") => flaw.message().clone(),
            _ => text.clone(),
        };
        let (status, kind, body) =
            (response.status, response.content_type(), sample(body, &url.secrets(&self.credentials)));
        Error::protocol(text!("{} gave no MCP answer to the request, but HTTP {} {}: {}", url, status, kind, body))
    }
}

impl Incoming for WholeBody {
    fn next(&mut self) -> BoxFuture<'_, Result<Option<Json>>> {
        boxed(async move {
            if self.is_read {
                return Err(self.no_answer());
            }
            while let Some(chunk) = self.response.body.chunk().await? {
                let is_first = self.whole.bytes == 0;
                self.whole.append(chunk, self.remote.max_message_bytes)?;
                if !is_first {
                    return Ok(Some(Json::default()));
                }
            }
            self.is_read = true;
            Json::parse(&self.whole.text).or_else(|_| self.as_events()).map(Some)
        })
    }
}

/// The message in an event; a missing value for an event that is not one.
pub(super) fn message_in(event: &Event) -> Result<Json> {
    if event.name.is_some() && !event.is_named("message") && !event.is_named("error") {
        return Ok(Json::default());
    }
    match Json::parse(&event.data) {
        // What doesn't even start as JSON is a keep-alive.
        Err(error) if event.data.starts_with("{") => {
            Err(error.with_code(Code::Protocol).with("cause", Json::default()))
        }
        parsed => Ok(parsed.unwrap_or_default()),
    }
}

/// A reply that is a stream of events. In the older era a broken one is resumed after its last event.
struct EventStream {
    remote: Shared<Remote>,
    route: Route,
    lifetime: Lifetime,
    events: Box<Events>,
    /// Reconnections since the last message.
    fruitless: u32,
}

impl EventStream {
    fn start(remote: &Shared<Remote>, route: Route, response: Response, lifetime: Lifetime) -> Box<dyn Incoming> {
        let events = Events::new(response.body, remote.max_message_bytes);
        Box::new(EventStream { remote: remote.clone(), route, lifetime, events, fruitless: 0 })
    }

    /// The request for the rest of the stream, if it can be resumed.
    fn rest(&self) -> Option<HttpRequest> {
        let last_id = self.events.parser.last_id.as_ref().filter(|_| !self.route.revision.is_modern())?;
        let position = checked_headers(&object! { "last-event-id": last_id }).ok()?;
        let request = self.remote.request("GET", headers(&self.route, "text/event-stream").merge(&position));
        Some(HttpRequest { lifetime: self.lifetime, ..request })
    }

    /// Whether the stream goes on. The request may have run, so the reason for a failure must not lead to a retry.
    fn resume(&mut self) -> BoxFuture<'_, bool> {
        boxed(async move {
            let asked_ms = self.events.parser.retry_ms.unwrap_or(0);
            for _ in 0..MAX_RETRIES {
                let Some(request) = self.rest() else {
                    // A standing stream is opened afresh, and that too must wait as long as the server asked.
                    if matches!(self.lifetime, Lifetime::Spare | Lifetime::Standing) && asked_ms > 0 {
                        self.remote.clock.sleep(asked_ms).await;
                    }
                    break;
                };
                self.remote.clock.sleep(backoff(50, self.fruitless.min(5)).max(asked_ms)).await;
                self.fruitless += 1;
                match self.remote.fetch(request).await {
                    Ok(Fetched { response, .. }) if response.is_event_stream() => {
                        self.events.continue_with(response.body);
                        return true;
                    }
                    Err(error) if error.fate() == Fate::Unknown || error.code() == Code::Connection => {}
                    _ => break,
                }
            }
            false
        })
    }
}

impl Incoming for EventStream {
    fn next(&mut self) -> BoxFuture<'_, Result<Option<Json>>> {
        boxed(async move {
            loop {
                let ending = match self.events.step().await {
                    Ok(Step::Partial) => return Ok(Some(Json::default())),
                    Ok(Step::Event(event)) if event.is_named("endpoint") => {
                        return Err(Error::protocol("The server speaks the older HTTP+SSE transport."));
                    }
                    Ok(Step::Event(event)) => match message_in(&event) {
                        Ok(message) if message.is_null() => continue,
                        Err(_) if self.events.has_ended() => Ok(None),
                        parsed => {
                            self.fruitless = 0;
                            return parsed.map(Some);
                        }
                    },
                    Ok(Step::End) => Ok(None),
                    Err(error) if error.code() == Code::Connection => Err(error),
                    Err(error) => return Err(error),
                };
                if !self.resume().await {
                    return ending;
                }
            }
        })
    }

    fn expect_end(&mut self) {
        self.events.expect_end();
    }
}
