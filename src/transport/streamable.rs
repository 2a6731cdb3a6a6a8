//! Streamable HTTP. Each request drives its own exchange, so nothing runs in the background.

use super::events::{Events, Parser, Step};
use super::remote::Remote;
use super::{Exchange, Incoming, Outgoing, Route, Transport, TransportKind};
use crate::error::{redact, sample};
use crate::host::{BoxFuture, Chunk, HttpRequest, Lifetime, Response, Shared, backoff, checked_headers};
use crate::limits::MAX_RETRIES;
use crate::{Code, Error, Fate, Json, Object, Result, Text, object};

pub(crate) const ACCEPT_EITHER: &str = "application/json, text/event-stream";

pub struct Streamable(pub Shared<Remote>);

fn headers(route: &Route, accept: &str) -> Object {
    Object::from(&route.headers).with("accept", accept).with("mcp-session-id", route.session.clone())
}

impl Transport for Streamable {
    fn kind(&self) -> TransportKind {
        TransportKind::Http
    }

    fn send<'a>(&'a self, message: &'a Outgoing) -> BoxFuture<'a, Result<Exchange>> {
        Box::pin(async move {
            let remote = &self.0;
            let headers = headers(&message.route, ACCEPT_EITHER).with("content-type", "application/json");
            let mut request = HttpRequest::new("POST", &remote.url, headers.into(), Some(message.body.clone()));
            if request.headers.get("mcp-method").is("subscriptions/listen") {
                request.lifetime = Lifetime::Standing;
            } else if message.id.is_some() && message.route.session.is_some() {
                request.lifetime = Lifetime::Dialogue;
            }
            let (mut response, credentials) = remote.fetch(request).await?;
            if message.id.is_none() {
                response.body.expect_end();
                return Ok(Exchange::default());
            }
            let mut route = message.route.clone();
            if !route.revision.is_modern() && route.session.is_none() {
                route.session = response.body.header("mcp-session-id").map(Text::from);
            }
            let session = route.session.clone();
            let messages: Box<dyn Incoming> = if response.is_event_stream() {
                Box::new(EventStream::new(remote, route, response, Lifetime::Dialogue))
            } else {
                let (remote, credentials) = (remote.clone(), credentials.clone());
                Box::new(WholeBody { remote, response, credentials, text: Text::default(), bytes: 0, is_read: false })
            };
            Ok(Exchange { session, credentials, messages: Some(messages) })
        })
    }

    fn listen<'a>(&'a self, route: &'a Route, lifetime: Lifetime) -> BoxFuture<'a, Result<Option<Box<dyn Incoming>>>> {
        Box::pin(async move {
            Ok(match self.0.fetch(stream_request(&self.0, route, lifetime, None)?).await {
                Ok((response, _)) if response.is_event_stream() => {
                    Some(Box::new(EventStream::new(&self.0, route.clone(), response, lifetime)) as Box<dyn Incoming>)
                }
                Err(error) if !matches!(error.status(), Some(403 | 405 | 406 | 501)) => return Err(error),
                _ => None,
            })
        })
    }

    fn close<'a>(&'a self, route: &'a Route) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            if route.session.is_some() {
                // A server may refuse to end sessions, and there is nothing to do about it.
                _ = self.0.fetch(HttpRequest::new("DELETE", &self.0.url, headers(route, "*/*").into(), None)).await;
            }
        })
    }
}

fn stream_request(remote: &Remote, route: &Route, lifetime: Lifetime, last_id: Option<Text>) -> Result<HttpRequest> {
    let headers = headers(route, "text/event-stream").merge(&checked_headers(&object! { "last-event-id": last_id })?);
    Ok(HttpRequest { lifetime, ..HttpRequest::new("GET", &remote.url, headers.into(), None) })
}

/// A reply that is one JSON value, whatever its content type says.
struct WholeBody {
    remote: Shared<Remote>,
    response: Response,
    credentials: Json,
    text: Text,
    bytes: usize,
    is_read: bool,
}

impl WholeBody {
    fn parse(&self) -> Option<Json> {
        Json::parse(&self.text).ok().or_else(|| {
            // Events under the wrong content type.
            let mut parser = Parser::new(usize::MAX);
            parser.feed(Chunk { text: self.text.clone(), bytes: 0 });
            let events = std::iter::from_fn(|| parser.next_event().ok()?.or_else(|| parser.finish()));
            Some(events.filter_map(|event| Json::parse(&event.data).ok()).collect())
                .filter(|batch: &Json| !batch.is_empty())
        })
    }
}

impl Incoming for WholeBody {
    fn next(&mut self) -> BoxFuture<'_, Result<Option<Json>>> {
        Box::pin(async move {
            while !self.is_read {
                let Some(chunk) = self.response.body.chunk().await? else {
                    self.is_read = true;
                    match self.parse() {
                        Some(message) => return Ok(Some(message)),
                        None => break,
                    }
                };
                self.bytes += chunk.bytes;
                if self.bytes > self.remote.max_message_bytes {
                    return Err(Error::too_large(self.remote.max_message_bytes));
                }
                self.text.append(&chunk.text);
                if self.bytes > chunk.bytes {
                    return Ok(Some(Json::default()));
                }
            }
            let (url, status, kind) = (&self.remote.url, self.response.status, self.response.content_type());
            // The start of long JSON would not show what is wrong with it.
            let flaw = Json::parse(&self.text).err().filter(|_| self.text.starts_with("{"));
            let body = flaw.map_or_else(|| self.text.clone(), |flaw| flaw.message().into());
            let body = sample(redact(body, &url.secrets()), &self.credentials);
            Err(Error::protocol(format!("{url} gave no MCP answer to the request, but HTTP {status} {kind}: {body}")))
        })
    }
}

/// The message in an event; a missing value for an event that is not one.
pub(super) fn message_in(event: &super::events::Event) -> Result<Json> {
    if event.name.as_ref().is_some_and(|name| !name.is("message") && !name.is("error")) {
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
    events: Events,
    /// Reconnections since the last message.
    fruitless: u32,
}

impl EventStream {
    fn new(remote: &Shared<Remote>, route: Route, response: Response, lifetime: Lifetime) -> Self {
        let events = Events::new(response.body, remote.max_message_bytes);
        EventStream { remote: remote.clone(), route, lifetime, events, fruitless: 0 }
    }

    /// Whether the stream goes on. The request may have run, so the reason for a failure must not lead to a retry.
    async fn resume(&mut self) -> bool {
        let Parser { last_id, retry_ms, .. } = &self.events.parser;
        let (last_id, retry_ms) = (last_id.clone(), *retry_ms);
        let Ok(request) = stream_request(&self.remote, &self.route, self.lifetime, last_id.clone()) else {
            return false;
        };
        if last_id.is_none() || self.route.revision.is_modern() {
            // A standing stream is opened afresh, and that too must wait as long as the server asked.
            if let Some(ms) = retry_ms.filter(|_| matches!(self.lifetime, Lifetime::Spare | Lifetime::Standing)) {
                self.remote.runtime.sleep(ms).await;
            }
            return false;
        }
        for _ in 0..MAX_RETRIES {
            self.remote.runtime.sleep(backoff(50, self.fruitless.min(5)).max(retry_ms.unwrap_or(0))).await;
            self.fruitless += 1;
            match self.remote.fetch(request.clone()).await {
                Ok((response, _)) if response.is_event_stream() => {
                    self.events = Events::new(response.body, self.remote.max_message_bytes);
                    (self.events.parser.last_id, self.events.parser.retry_ms) = (last_id, retry_ms);
                    return true;
                }
                Err(error) if error.fate() == Fate::Unknown || error.code() == Code::Connection => {}
                _ => break,
            }
        }
        false
    }
}

impl Incoming for EventStream {
    fn next(&mut self) -> BoxFuture<'_, Result<Option<Json>>> {
        Box::pin(async move {
            loop {
                let ending = match self.events.step().await {
                    Ok(Step::Partial) => return Ok(Some(Json::default())),
                    Ok(Step::Event(event)) if event.name.as_ref().is_some_and(|name| name.is("endpoint")) => {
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
