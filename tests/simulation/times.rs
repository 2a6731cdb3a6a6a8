//! Each default time of docs/limits.md, just below and just above, on the virtual clock.

use std::sync::{Arc, Mutex};

use mcp_wasm_client::agent::{RunOptions, openai};
use mcp_wasm_client::host::{Body, BoxFuture, Chunk, Http, HttpRequest, Response, Runtime};
use mcp_wasm_client::hub::Config;
use mcp_wasm_client::limits::*;
use mcp_wasm_client::{Client, Code, Hub, Json, OAuth, Options, Result, Revision, Text, object};

use crate::world::World;

const URL: &str = "https://slow.test/mcp";

/// A server, a login provider and a model in one. Only the step named `slow` takes time.
#[derive(Clone)]
struct Slow {
    world: World,
    slow: &'static str,
    ms: u64,
    has_refused: Arc<Mutex<bool>>,
}

struct Reply {
    world: World,
    headers: Json,
    /// Last first, each with its delay.
    pieces: Vec<(u64, String)>,
}

impl Body for Reply {
    fn header(&self, name: &str) -> Option<Text> {
        self.headers.text(name)
    }

    fn chunk(&mut self) -> BoxFuture<'_, Result<Option<Chunk>>> {
        Box::pin(async {
            let Some((ms, text)) = self.pieces.pop() else { return Ok(None) };
            self.world.after(ms).await;
            Ok(Some(Chunk { bytes: text.len(), text: text.into() }))
        })
    }
}

impl Slow {
    fn delay(&self, step: &str) -> u64 {
        if step == self.slow { self.ms } else { 0 }
    }

    fn reply(&self, status: u16, headers: Json, pieces: Vec<(u64, String)>) -> Response {
        Response { status, body: Box::new(Reply { world: self.world.clone(), headers, pieces }) }
    }

    fn json(&self, body: Json) -> Response {
        let headers = object! { "content-type": "application/json", "mcp-session-id": "one" };
        self.reply(200, headers, vec![(0, body.to_string())])
    }

    fn respond(&self, step: &str, message: &Json, request: &HttpRequest) -> Response {
        let answer = |result| object! { "jsonrpc": "2.0", "id": message.get("id"), "result": result };
        let events = object! { "content-type": "text/event-stream" };
        match step {
            "/chat/completions"
                if self.slow == "retry" && !std::mem::replace(&mut self.has_refused.lock().unwrap(), true) =>
            {
                self.reply(429, object! { "retry-after": (self.ms as f64 / 1000.0).to_string() }, Vec::new())
            }
            "/chat/completions" => {
                let choice = object! { "delta": object! { "content": "Hello" }, "finish_reason": "stop" };
                self.reply(200, events, vec![(0, format!("data: {}\n\n", object! { "choices": [choice] }))])
            }
            "/.well-known/oauth-protected-resource/mcp" => {
                self.json(object! { "resource": URL, "authorization_servers": [Json::from("https://slow.test")] })
            }
            "/.well-known/oauth-authorization-server" => self.json(object! {
                "issuer": "https://slow.test",
                "authorization_endpoint": "https://slow.test/authorize",
                "token_endpoint": "https://slow.test/token",
                "code_challenge_methods_supported": [Json::from("S256")],
            }),
            "/token" => self.json(object! { "access_token": "made-up", "token_type": "Bearer" }),
            _ if matches!(self.slow, "/token" | "person") && !request.headers.has("authorization") => {
                self.reply(401, object! {}, Vec::new())
            }
            "server/discover" => self.json(answer(object! { "supportedVersions": [Json::from("2026-07-28")] })),
            "initialize" => self.json(answer(object! { "protocolVersion": "2025-11-25" })),
            "tools/call" if self.slow == "progress" => {
                let progress = object! { "method": "notifications/progress", "params": object! { "progress": 1 } };
                let mut pieces = vec![(10_000, format!("data: {progress}\n\n")); (self.ms / 10_000) as usize + 1];
                pieces[0] = (self.ms % 10_000, format!("data: {}\n\n", answer(object! {})));
                self.reply(200, events, pieces)
            }
            _ => self.json(answer(object! {})),
        }
    }

    fn options(&self) -> Options {
        Options::new().runtime(Arc::new(self.world.clone())).http(Arc::new(self.clone())).on_warning(|_| {})
    }

    async fn connect(&self) -> Client {
        Client::connect_with(URL, self.options()).await.unwrap()
    }
}

impl Http for Slow {
    fn send(&self, request: HttpRequest) -> BoxFuture<'_, Result<Response>> {
        Box::pin(async move {
            let message = Json::parse(&request.body.clone().unwrap_or_default()).unwrap_or_default();
            let by_path =
                || if request.method == "DELETE" { "DELETE".into() } else { request.url.path().replace("/v1", "") };
            let step = message.string("method").unwrap_or_else(by_path);
            self.world.after(self.delay(&step)).await;
            Ok(self.respond(&step, &message, &request))
        })
    }
}

/// What `scenario` gives when the step `slow` takes a millisecond less than `limit`, and when it takes one more.
fn around<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
    slow: &'static str,
    limit: u64,
    scenario: impl Fn(Slow) -> F,
) -> [T; 2] {
    [limit - 1, limit + 1].map(|ms| {
        let (world, outcome) = (World::default(), Arc::new(Mutex::new(None)));
        let (running, slot) =
            (scenario(Slow { world: world.clone(), slow, ms, has_refused: Arc::default() }), outcome.clone());
        world.start(async move {
            let value = running.await;
            *slot.lock().unwrap() = Some(value);
        });
        assert_eq!(world.run(), 0);
        outcome.lock().unwrap().take().unwrap()
    })
}

fn failure<T>(outcome: Result<T>) -> Option<Code> {
    outcome.err().map(|error| error.code())
}

async fn call(server: Slow) -> Option<Code> {
    failure(server.connect().await.call_tool("any", ()).await)
}

async fn run(server: Slow) -> Option<Code> {
    let model = openai("any").base_url("https://slow.test/v1").http(Arc::new(server.clone()));
    let model = if server.slow == "retry" { model } else { model.max_retries(0) };
    failure(server.connect().await.run("Hi", &RunOptions::new(model)).await)
}

async fn log_in(server: Slow) -> Option<Code> {
    let person = server.clone();
    let oauth = OAuth::new().client_id("ours").redirect_uri("http://127.0.0.1/back").login(move |address| {
        let state = address.split(['?', '&']).find(|pair| pair.starts_with("state=")).unwrap().to_owned();
        let thinking = person.world.after(person.delay("person"));
        async move {
            thinking.await;
            Ok(format!("http://127.0.0.1/back?code=made-up&{state}"))
        }
    });
    failure(Client::connect_with(URL, server.options().oauth(oauth)).await)
}

#[test]
fn a_server_may_be_silent_for_a_minute() {
    assert_eq!(around("tools/call", TIMEOUT_MS, call), [None, Some(Code::Timeout)]);
}

#[test]
fn a_call_that_reports_progress_may_take_an_hour() {
    assert_eq!(around("progress", MAX_TOTAL_MS, call), [None, Some(Code::Timeout)]);
}

#[test]
fn a_slow_probe_leads_to_the_handshake() {
    let revisions =
        around(
            "server/discover",
            HTTP_PROBE_TIMEOUT_MS,
            |server| async move { server.connect().await.protocol_version() },
        );
    assert_eq!(revisions, [Revision::V2026_07_28, Revision::V2025_11_25]);
}

#[test]
fn close_abandons_the_end_of_a_session_in_time() {
    let times = around("DELETE", FAREWELL_MS, |server| async move {
        let options = server.options().protocol_version(Revision::V2025_11_25);
        Client::connect_with(URL, options).await.unwrap().close().await;
        server.world.now()
    });
    assert_eq!(times, [FAREWELL_MS - 1, FAREWELL_MS]);
}

#[test]
fn a_hub_goes_on_without_a_slow_server() {
    let has_joined = around("server/discover", CONNECT_TIMEOUT_MS, |server| async move {
        let config = Config::from_json(object! { "mcpServers": object! { "slow": object! { "url": URL } } }).unwrap();
        Hub::connect_with(config, server.options()).await.unwrap().server("slow").is_ok()
    });
    assert_eq!(has_joined, [true, false]);
}

#[test]
fn a_model_may_be_silent_for_five_minutes() {
    assert_eq!(around("/chat/completions", MODEL_TIMEOUT_MS, run), [None, Some(Code::Timeout)]);
}

#[test]
fn a_provider_may_ask_for_a_delay_of_a_minute() {
    assert_eq!(around("retry", MAX_MODEL_DELAY_MS, run), [None, Some(Code::Model)]);
}

#[test]
fn an_authorization_server_has_twenty_seconds() {
    let as_itself = |server: Slow| async move {
        let oauth =
            OAuth::new().client_id("ours").client_secret("made-up").issuer("https://slow.test").client_credentials();
        failure(Client::connect_with(URL, server.options().oauth(oauth)).await)
    };
    assert_eq!(around("/token", OAUTH_TIMEOUT_MS, as_itself), [None, Some(Code::Timeout)]);
    assert_eq!(around("/token", OAUTH_TIMEOUT_MS, log_in), [None, Some(Code::Unauthorized)]);
}

#[test]
fn a_person_has_ten_minutes_to_log_in() {
    assert_eq!(around("person", LOGIN_TIMEOUT_MS, log_in), [None, Some(Code::Unauthorized)]);
}
