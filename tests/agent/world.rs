//! A server and a provider in memory.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use futures::executor::block_on;
use mcp_wasm_client::agent::{Api, Provider, openai};
use mcp_wasm_client::host::{Body, BoxFuture, Chunk, Http, HttpRequest, Response};
use mcp_wasm_client::{Client, Options, Result};
use serde_json::{Value, json};

struct Pieces(&'static str, VecDeque<String>);

impl Body for Pieces {
    fn header(&self, name: &str) -> Option<mcp_wasm_client::Text> {
        (name == "content-type").then(|| self.0.into())
    }

    fn chunk(&mut self) -> BoxFuture<'_, Result<Option<Chunk>>> {
        Box::pin(async { Ok(self.1.pop_front().map(|piece| Chunk { bytes: piece.len(), text: piece.into() })) })
    }
}

fn respond(kind: &'static str, pieces: Vec<String>) -> BoxFuture<'static, Result<Response>> {
    Box::pin(async move { Ok(Response { status: 200, body: Box::new(Pieces(kind, pieces.into())) }) })
}

/// Offers `read`, `write` and the destructive `files.delete`, and keeps the body of each call.
#[derive(Default)]
pub struct Server(Mutex<Vec<String>>);

impl Server {
    pub fn calls(&self) -> Vec<String> {
        self.0.lock().unwrap().clone()
    }
}

impl Http for Server {
    fn send(&self, request: HttpRequest) -> BoxFuture<'_, Result<Response>> {
        let body = String::from(request.body.unwrap());
        let message: Value = serde_json::from_str(&body).unwrap();
        let result = match message["method"].as_str().unwrap() {
            "server/discover" => json!({ "supportedVersions": ["2026-07-28"], "capabilities": { "tools": {} } }),
            "tools/list" => json!({ "tools": [
                { "name": "read", "inputSchema": { "type": "object" }, "annotations": { "readOnlyHint": true } },
                { "name": "write", "inputSchema": { "properties": { "note": { "type": "string" } } } },
                { "name": "files.delete", "inputSchema": {}, "annotations": { "destructiveHint": true } },
            ] }),
            _ => {
                self.0.lock().unwrap().push(body);
                json!({ "content": [{ "type": "text", "text": "done" }] })
            }
        };
        respond(
            "application/json",
            vec![json!({ "jsonrpc": "2.0", "id": message["id"], "result": result }).to_string()],
        )
    }
}

pub fn connect() -> (Client, Arc<Server>) {
    let server = Arc::new(Server::default());
    let options = Options::new().http(server.clone()).on_warning(|_| {});
    (block_on(Client::connect_with("http://localhost/mcp", options)).unwrap(), server)
}

/// Answers each request with the next body, which is given in pieces.
pub struct Script {
    bodies: Mutex<VecDeque<Vec<String>>>,
    pub requests: Mutex<Vec<Value>>,
}

impl Http for Script {
    fn send(&self, request: HttpRequest) -> BoxFuture<'_, Result<Response>> {
        self.requests.lock().unwrap().push(serde_json::from_str(&request.body.unwrap()).unwrap());
        respond("text/event-stream", self.bodies.lock().unwrap().pop_front().unwrap_or_default())
    }
}

pub fn playing(api: Api, bodies: Vec<Vec<String>>) -> (Provider, Arc<Script>) {
    let script = Arc::new(Script { bodies: Mutex::new(bodies.into()), requests: Mutex::default() });
    (openai("test-model").api(api).max_retries(0).http(script.clone()), script)
}
