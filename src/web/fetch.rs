//! HTTP over `fetch`, and what a browser's bare "Failed to fetch" stands for.

use std::cell::RefCell;

use wasm_bindgen::prelude::*;

use super::connections::Place;
use super::platform::{page_origin, sleep};
use super::promise::Settled;
use crate::host::{Body, BoxFuture, Chunk, Http, HttpRequest, Response, Url, boxed, holding, mapped, unless};
use crate::limits::FAREWELL_MS;
use crate::transport::streamable::ACCEPT_EITHER;
use crate::{Code, Error, Fate, Json, Object, Result, Text, object, text};

#[wasm_bindgen(module = "/src/web/fetch.js")]
extern "C" {
    #[wasm_bindgen(js_name = newExchange)]
    fn new_exchange() -> i32;
    fn send(slot: i32, exchange: i32, custom: i32, url: i32, init: i32);
    fn read(slot: i32, exchange: i32);
    fn end(exchange: i32, is_about_to_end: i32);
}

pub(crate) struct Fetch {
    /// The caller's `fetch`, if there is one.
    custom: Json,
    /// The origins and header names that a browser has let through, as `origin name`.
    allowed: RefCell<Object>,
}

/// Dropping it ends the request, or the response's stream.
struct Exchange {
    handle: Json,
    is_about_to_end: bool,
    _place: Option<Place>,
}

impl Drop for Exchange {
    fn drop(&mut self) {
        end(self.handle.raw(), self.is_about_to_end.into());
    }
}

impl Fetch {
    pub fn new(custom: Json) -> Self {
        Fetch { custom, allowed: RefCell::default() }
    }

    fn start(&self, url: &Url, init: Json, place: Option<Place>) -> (Exchange, Settled) {
        let exchange = Exchange { handle: Json::adopt(new_exchange()), is_about_to_end: false, _place: place };
        let response =
            Settled::new(|slot| send(slot, exchange.handle.raw(), self.custom.raw(), url.href().raw(), init.raw()));
        (exchange, response)
    }

    /// An object of what a browser must let through for `request`.
    fn permissions(request: &HttpRequest) -> Json {
        let mut needed = Object::new();
        for name in request.headers.keys().items() {
            needed.set_member(&text!("{} {}", request.url.origin(), name), true.into());
        }
        needed.into()
    }

    fn is_answered(&self, url: &Url, init: Json) -> BoxFuture<'static, bool> {
        let (exchange, response) = self.start(url, init.with("cache", "no-store"), None);
        let answered = holding(exchange, mapped(response, |outcome| outcome.is_ok()));
        mapped(unless(sleep(FAREWELL_MS), answered), Option::unwrap_or_default)
    }

    /// Tells a block from an outage or a cut socket, by two requests that do nothing: one that needs no permission,
    /// and one with no body that needs the same as `request`.
    fn is_blocked<'a>(&'a self, request: &'a HttpRequest) -> BoxFuture<'a, bool> {
        boxed(async move {
            let HttpRequest { url, method, headers, .. } = request;
            let bare = object! { "method": "HEAD", "mode": "no-cors", "credentials": "omit" };
            let empty = || init(if *method == "POST" { "POST" } else { "HEAD" }, headers).into();
            Self::permissions(request).entries().any(|(needed, _)| self.allowed.borrow().member(&needed).is_null())
                && self.is_answered(url, bare).await
                && !self.is_answered(url, empty()).await
        })
    }
}

fn init(method: &str, headers: &Json) -> Object {
    // A copy of the headers, since a caller's `fetch` may change them.
    Object::new().with("method", method).with("headers", Object::from(headers)).with("redirect", "manual")
}

/// It names what later requests will need too, so that one change to the server is enough.
fn blocked(request: &HttpRequest, page: &Json) -> Error {
    let mut names = Object::from(&request.headers);
    names.remove("accept");
    let (mut methods, mut exposed) = (request.method, "");
    if request.headers.get("accept").is(ACCEPT_EITHER) {
        (methods, exposed) = ("GET, POST, DELETE", ", and expose Mcp-Session-Id and WWW-Authenticate");
        for name in &["mcp-protocol-version", "mcp-session-id", "mcp-method", "mcp-name", "last-event-id"] {
            names.set(name, true);
        }
    }
    let message = text!(
        "{} is up, but the browser blocks it (CORS). The server must allow the origin {}, {} and the headers {}{}. Or pass \
         a `fetch` that uses a proxy.",
        &request.url,
        page,
        methods,
        Json::from(names).keys(),
        exposed
    );
    Error::new(Code::Cors, message)
}

impl Http for Fetch {
    fn send(&self, request: HttpRequest) -> BoxFuture<'_, Result<Response>> {
        boxed(async move {
            let (url, page) = (&request.url, page_origin());
            let is_cross_origin = !page.is_null() && page.to_text() != url.origin();
            let place = Place::claim(&request)?;
            if let Some(place) = &place {
                place.admitted().fired().await;
            }
            let init = init(request.method, &request.headers).with("body", request.body.as_ref());
            let (exchange, response) = self.start(url, init.into(), place);
            let cause = match response.await {
                Ok(response) => {
                    if is_cross_origin {
                        self.allowed.replace(self.allowed.take().merge(&Self::permissions(&request)));
                    }
                    let response =
                        gloo_net::http::Response::from(JsValue::from(response).unchecked_into::<web_sys::Response>());
                    let body = Box::new(Stream { exchange, headers: response.headers() });
                    return Ok(Response { status: response.status(), body });
                }
                Err(cause) => cause,
            };
            if is_cross_origin && self.is_blocked(&request).await {
                return Err(blocked(&request, &page).with("cause", cause));
            }
            let error = Error::thrown(text!("The request to {} failed", url), cause).with_code(Code::Connection);
            let never_left = error.message().has_any(&["ECONNREFUSED", "ENOTFOUND"]);
            Err(if never_left { error.with_fate(Fate::NotRun) } else { error })
        })
    }
}

struct Stream {
    exchange: Exchange,
    headers: gloo_net::http::Headers,
}

impl Body for Stream {
    fn header(&self, name: &str) -> Option<Text> {
        self.headers.get(name).map(Text::from)
    }

    fn chunk(&mut self) -> BoxFuture<'_, Result<Option<Chunk>>> {
        mapped(Settled::new(|slot| read(slot, self.exchange.handle.raw())), |outcome| match outcome {
            Ok(chunk) => {
                Ok(chunk.text("text").map(|text| Chunk { text, bytes: chunk.count("bytes").unwrap_or(0) as usize }))
            }
            Err(cause) => Err(Error::thrown("The connection broke", cause).with_code(Code::Connection)),
        })
    }

    fn expect_end(&mut self) {
        self.exchange.is_about_to_end = true;
    }
}
