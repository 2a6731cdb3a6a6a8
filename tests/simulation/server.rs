//! A server behind a bad network. It records each write that it runs.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use futures::StreamExt;
use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use mcp_wasm_client::host::{Body, BoxFuture, Chunk, Http, HttpRequest, Response, Runtime};
use mcp_wasm_client::{Code, Error, Json, Result, object};

use crate::world::World;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Era {
    #[default]
    Modern,
    Session,
    Sse,
}

#[derive(Clone)]
pub struct Server {
    world: World,
    pub state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    pub era: Era,
    /// The chance of a fault at each opportunity, in percent.
    pub fault_percent: u32,
    /// The `n` of each write, once for each time that it ran.
    pub writes: Vec<u64>,
    sessions_made: u32,
    /// Each live session, with its stream if it is of the HTTP+SSE transport.
    sessions: HashMap<String, Option<Pipe>>,
    /// Answers that a broken stream can be resumed to, by event id.
    resumable: HashMap<String, String>,
    pipes: Vec<Pipe>,
}

enum Piece {
    Text(String),
    End,
    Cut,
}

/// Each piece comes with its delay.
type Pipe = UnboundedSender<(u64, Piece)>;

struct Stream {
    world: World,
    headers: HashMap<&'static str, String>,
    pieces: UnboundedReceiver<(u64, Piece)>,
    _token: Arc<()>,
}

fn cut() -> Error {
    Error::new(Code::Connection, "cut")
}

impl Body for Stream {
    fn header(&self, name: &str) -> Option<mcp_wasm_client::Text> {
        self.headers.get(name).map(Into::into)
    }

    fn chunk(&mut self) -> BoxFuture<'_, Result<Option<Chunk>>> {
        Box::pin(async {
            let (delay, piece) = self.pieces.next().await.unwrap_or((0, Piece::Cut));
            self.world.after(delay).await;
            match piece {
                Piece::Text(text) => Ok(Some(Chunk { bytes: text.len(), text: text.into() })),
                Piece::End => Ok(None),
                Piece::Cut => Err(cut()),
            }
        })
    }
}

fn event(message: Json) -> String {
    format!("data: {message}\r\n\r\n")
}

impl State {
    fn has_fault(&self) -> bool {
        fastrand::u32(..100) < self.fault_percent
    }

    /// Sends `text` in random pieces. A fault stops it at any byte, and then cuts, ends or stalls the stream.
    fn write(&self, pipe: &Pipe, text: &str) {
        let breaks = self.has_fault();
        let mut rest = if breaks { &text[..fastrand::usize(..=text.len())] } else { text };
        while !rest.is_empty() {
            let (piece, later) = rest.split_at(fastrand::usize(1..=rest.len()));
            _ = pipe.unbounded_send((fastrand::u64(..20), Piece::Text(piece.into())));
            rest = later;
        }
        if breaks {
            let ending = [(0, Piece::Cut), (0, Piece::End), (100_000, Piece::Cut)];
            _ = pipe.unbounded_send(fastrand::choice(ending).unwrap());
        }
    }

    fn open_session(&mut self, stream: Option<Pipe>) -> String {
        self.sessions_made += 1;
        self.sessions.insert(self.sessions_made.to_string(), stream);
        self.sessions_made.to_string()
    }

    pub fn expire_sessions(&mut self) {
        self.sessions.clear();
        self.resumable.clear();
    }

    pub fn restart(&mut self) {
        self.expire_sessions();
        self.pipes.drain(..).for_each(|pipe| pipe.close_channel());
    }

    /// The messages that a request leads to, its answer last.
    fn run(&mut self, request: &Json) -> Vec<Json> {
        let (params, mut messages) = (request.get("params"), Vec::new());
        let tool = |name, read_only| object! { "name": name, "annotations": object! { "readOnlyHint": read_only } };
        let result = match request.string_or_empty("method").as_str() {
            "server/discover" => object! { "supportedVersions": ["2026-07-28".into()] },
            "initialize" => object! { "protocolVersion": "2025-11-25" },
            "tools/list" => object! { "tools": [tool("read", true), tool("write", false)] },
            "subscriptions/listen" => {
                return vec![object! { "method": "notifications/subscriptions/acknowledged", "params": params }];
            }
            "tools/call" if self.era == Era::Modern && !params.has("requestState") && fastrand::bool() => {
                let question = object! { "q": object! { "method": "elicitation/create" } };
                object! { "resultType": "input_required", "requestState": "asked", "inputRequests": question }
            }
            "tools/call" => {
                let n = params.get("arguments").count("n").unwrap();
                self.writes.extend(params.get("name").is("write").then_some(n));
                let progress = object! { "progressToken": params.get("_meta").get("progressToken"), "progress": n };
                messages.push(object! { "method": "notifications/progress", "params": progress });
                if self.era != Era::Modern && fastrand::bool() {
                    messages.push(object! { "id": request.get("id"), "method": "elicitation/create" });
                }
                object! { "content": [object! { "type": "text", "text": n.to_string() }] }
            }
            _ => object! {},
        };
        messages.push(object! { "id": request.get("id"), "result": result });
        messages
    }

    /// Gives the status. The body goes down `pipe`, which is left open for a standing stream.
    fn handle(&mut self, request: &HttpRequest, pipe: &Pipe, headers: &mut HashMap<&'static str, String>) -> u16 {
        let message = request.body.as_ref().map(|body| Json::parse(body).unwrap()).unwrap_or_default();
        let (method, era) = (message.string_or_empty("method"), self.era);
        let session = request.headers.string("mcp-session-id");
        let session = request.url.path().strip_prefix("/post/").map(String::from).or(session);
        let is_known = session.as_ref().is_some_and(|session| self.sessions.contains_key(session));
        headers.insert("content-type", "text/event-stream".into());
        match (era, request.method) {
            (Era::Sse, "GET") => {
                let endpoint = format!("event: endpoint\ndata: /post/{}\n\n", self.open_session(Some(pipe.clone())));
                self.write(pipe, &endpoint);
                return 200;
            }
            (Era::Sse, _) if request.url.path().is("/mcp") => return 405,
            (Era::Modern, _) if !request.headers.get("mcp-protocol-version").is("2026-07-28") => {
                let error = object! { "code": -32022, "data": object! { "supported": ["2026-07-28".into()] } };
                _ = pipe.unbounded_send((0, Piece::Text(object! { "error": error }.to_string())));
                return 400;
            }
            (Era::Session, _) if method == "initialize" => {
                drop(headers.insert("mcp-session-id", self.open_session(None)))
            }
            (Era::Session | Era::Sse, _) if !is_known => return if session.is_some() { 404 } else { 400 },
            (_, "GET") => {
                let answer = request.headers.string("last-event-id").and_then(|id| self.resumable.get(&id));
                answer.into_iter().for_each(|answer| self.write(pipe, answer));
                return 200;
            }
            _ => {}
        }
        if !message.has("id") || method.is_empty() {
            return 202;
        }
        let mut messages = self.run(&message);
        if let Some(Some(channel)) = session.and_then(|session| self.sessions.get(&session)) {
            self.write(channel, &messages.into_iter().map(event).collect::<String>());
            return 202;
        }
        let is_standing = method == "subscriptions/listen";
        if !is_standing && fastrand::bool() {
            headers.insert("content-type", "application/json".into());
            self.write(pipe, &messages.pop().unwrap().to_string());
        } else {
            let id = fastrand::u64(..).to_string();
            self.resumable.insert(id.clone(), event(messages.last().unwrap().clone()));
            self.write(pipe, &format!("id: {id}\ndata:\n\n{}", messages.into_iter().map(event).collect::<String>()));
        }
        if !is_standing {
            _ = pipe.unbounded_send((0, Piece::End));
        }
        200
    }
}

impl Server {
    pub fn new(world: &World, era: Era) -> Self {
        Server { world: world.clone(), state: Arc::new(Mutex::new(State { era, ..State::default() })) }
    }

    /// One fault in `rarity` chances.
    fn has_fault(&self, rarity: u32) -> bool {
        self.state.lock().unwrap().has_fault() && fastrand::u32(..rarity) == 0
    }
}

impl Http for Server {
    fn send(&self, request: HttpRequest) -> BoxFuture<'_, Result<Response>> {
        Box::pin(async move {
            let (token, (pipe, pieces), mut headers) = (self.world.hold("stream"), unbounded(), HashMap::new());
            self.world.after(fastrand::u64(..30)).await;
            if self.has_fault(4) {
                return Err(cut());
            }
            let mut status =
                if self.has_fault(4) { 429 } else { self.state.lock().unwrap().handle(&request, &pipe, &mut headers) };
            self.world.until(self.world.now() + if self.has_fault(8) { 100_000 } else { fastrand::u64(..30) }).await;
            if self.has_fault(4) {
                return Err(cut());
            } else if self.has_fault(4) {
                status = 502;
            }
            if status != 200 {
                _ = pipe.unbounded_send((0, Piece::End));
            }
            self.state.lock().unwrap().pipes.push(pipe);
            Ok(Response {
                status,
                body: Box::new(Stream { world: self.world.clone(), headers, pieces, _token: token }),
            })
        })
    }
}
