//! HTTP over `fetch`, and what a browser's bare "Failed to fetch" stands for.

use std::cell::RefCell;

use wasm_bindgen::prelude::*;

use super::connections::Place;
use super::platform::page_origin;
use super::promise::Settled;
use crate::host::{Body, BoxFuture, Chunk, Http, HttpRequest, Response, Url, unless};
use crate::limits::FAREWELL_MS;
use crate::transport::streamable::ACCEPT_EITHER;
use crate::{Code, Error, Fate, Json, Object, Result, Text, object};

#[wasm_bindgen(module = "/src/web/host.js")]
extern "C" {
    #[wasm_bindgen(js_name = newExchange)]
    fn new_exchange() -> JsValue;
    fn send(exchange: &JsValue, custom: &JsValue, url: JsValue, init: JsValue) -> JsValue;
    fn read(exchange: &JsValue) -> JsValue;
    fn end(exchange: &JsValue, is_about_to_end: bool);
}

pub(crate) struct Fetch {
    /// The caller's `fetch`, if there is one.
    custom: Json,
    /// The origins and header names that a browser has let through, as `origin name`.
    allowed: RefCell<Object>,
}

/// Dropping it ends the request, or the response's stream.
struct Exchange {
    handle: JsValue,
    is_about_to_end: bool,
    _place: Option<Place>,
}

impl Drop for Exchange {
    fn drop(&mut self) {
        end(&self.handle, self.is_about_to_end);
    }
}

impl Fetch {
    pub fn new(custom: Json) -> Self {
        Fetch { custom, allowed: RefCell::default() }
    }

    fn start(&self, url: &Url, init: Json, place: Option<Place>) -> (Exchange, Settled) {
        let exchange = Exchange { handle: new_exchange(), is_about_to_end: false, _place: place };
        let response =
            Settled::new(send(&exchange.handle, self.custom.as_ref(), Json::from(url.href()).into(), init.into()));
        (exchange, response)
    }

    fn cors_keys(request: &HttpRequest) -> impl Iterator<Item = String> {
        request.headers.entries().map(|(name, _)| format!("{} {name}", request.url.origin()))
    }

    async fn is_answered(&self, url: &Url, init: Json) -> bool {
        let (_exchange, response) = self.start(url, init.with("cache", "no-store"), None);
        matches!(unless(super::platform::runtime().sleep(FAREWELL_MS), Box::pin(response)).await, Some(Ok(_)))
    }

    /// Tells a block from an outage or a cut socket, by two requests that do nothing: one that needs no permission,
    /// and one with no body that needs the same as `request`.
    async fn is_blocked(&self, request: &HttpRequest) -> bool {
        let method = if request.method == "POST" { "POST" } else { "HEAD" };
        let empty = object! { "method": method, "headers": Object::from(&request.headers), "redirect": "manual" };
        Self::cors_keys(request).any(|key| self.allowed.borrow().get(&key).is_null())
            && self
                .is_answered(&request.url, object! { "method": "HEAD", "mode": "no-cors", "credentials": "omit" })
                .await
            && !self.is_answered(&request.url, empty).await
    }
}

/// It names what later requests will need too, so that one change to the server is enough.
fn blocked(request: &HttpRequest, page: &Json) -> Error {
    let is_mcp = request.headers.get("accept").is(ACCEPT_EITHER);
    let mut names = Object::from(&request.headers);
    names.remove("accept");
    if is_mcp {
        for name in ["mcp-protocol-version", "mcp-session-id", "mcp-method", "mcp-name", "last-event-id"] {
            names.set(name, true);
        }
    }
    let (url, origin, names) = (&request.url, page.to_text(), Json::from(names).keys().to_text());
    let (methods, exposed) = if is_mcp {
        ("GET, POST, DELETE", ", and expose Mcp-Session-Id and WWW-Authenticate")
    } else {
        (request.method, "")
    };
    let message = format!(
        "{url} is up, but the browser blocks it (CORS). The server must allow the origin {origin}, {methods} and the \
         headers {names}{exposed}. Or pass a `fetch` that uses a proxy."
    );
    Error::new(Code::Cors, message)
}

impl Http for Fetch {
    fn send(&self, request: HttpRequest) -> BoxFuture<'_, Result<Response>> {
        Box::pin(async move {
            let (url, page) = (&request.url, page_origin());
            let is_cross_origin = !page.is_null() && !page.is(url.origin());
            let place = Place::claim(&request)?;
            if let Some(place) = &place {
                place.admitted().fired().await;
            }
            // A copy of the headers, since a caller's `fetch` may change them.
            let headers = Object::from(&request.headers);
            let init = object! { "method": request.method, "headers": headers, "body": request.body.clone(), "redirect": "manual" };
            let (exchange, response) = self.start(url, init, place);
            let cause = match response.await {
                Ok(response) => {
                    if is_cross_origin {
                        Self::cors_keys(&request).for_each(|key| self.allowed.borrow_mut().set(&key, true));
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
            let error = Error::thrown(&format!("The request to {url} failed"), cause).with_code(Code::Connection);
            let never_left = Text::from(error.message()).has_any(&["ECONNREFUSED", "ENOTFOUND"]);
            Err(if never_left { error.with_fate(Fate::NotRun) } else { error })
        })
    }
}

struct Stream {
    exchange: Exchange,
    headers: gloo_net::http::Headers,
}

impl Body for Stream {
    fn header(&self, name: &str) -> Option<String> {
        self.headers.get(name)
    }

    fn chunk(&mut self) -> BoxFuture<'_, Result<Option<Chunk>>> {
        Box::pin(futures::FutureExt::map(Settled::new(read(&self.exchange.handle)), |outcome| match outcome {
            Ok(chunk) => {
                Ok(chunk.text("text").map(|text| Chunk { text, bytes: chunk.count("bytes").unwrap_or(0) as usize }))
            }
            Err(cause) => Err(Error::thrown("The connection broke", cause).with_code(Code::Connection)),
        }))
    }

    fn expect_end(&mut self) {
        self.exchange.is_about_to_end = true;
    }
}
