//! HTTP over `fetch`, and the two things that only a browser does: CORS, and six connections to an origin.

use std::cell::RefCell;

use wasm_bindgen::prelude::*;

use super::platform::{is_page, page_origin};
use super::promise::Settled;
use crate::host::{Body, BoxFuture, Chunk, Http, HttpRequest, Lifetime, Response, Url, unless};
use crate::limits::FAREWELL_MS;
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
    _place: Option<StreamPlace>,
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

    fn start(&self, url: &Url, init: Json, place: Option<StreamPlace>) -> (Exchange, Settled) {
        let exchange = Exchange { handle: new_exchange(), is_about_to_end: false, _place: place };
        let response =
            Settled::new(send(&exchange.handle, self.custom.as_ref(), Json::from(url.href()).into(), init.into()));
        (exchange, response)
    }

    fn cors_keys(request: &HttpRequest) -> impl Iterator<Item = String> {
        request.headers.entries().map(|(name, _)| format!("{} {name}", request.url.origin()))
    }

    /// A browser says only "Failed to fetch". A request that needs no permission tells a block from an outage.
    async fn is_blocked(&self, request: &HttpRequest) -> bool {
        if Self::cors_keys(request).all(|key| !self.allowed.borrow().get(&key).is_null()) {
            return false;
        }
        let init = object! { "method": "HEAD", "mode": "no-cors", "credentials": "omit", "cache": "no-store" };
        let (_exchange, response) = self.start(&request.url, init, None);
        matches!(unless(super::platform::runtime().sleep(FAREWELL_MS), Box::pin(response)).await, Some(Ok(_)))
    }
}

impl Http for Fetch {
    fn send(&self, request: HttpRequest) -> BoxFuture<'_, Result<Response>> {
        Box::pin(async move {
            let (url, page) = (&request.url, page_origin());
            let is_cross_origin = !page.is_null() && !page.is(url.origin());
            // A copy of the headers, since a caller's `fetch` may change them.
            let headers = Object::from(&request.headers);
            let init = object! { "method": request.method, "headers": headers, "body": request.body.clone(), "redirect": "manual" };
            let (exchange, response) = self.start(url, init, StreamPlace::take(&request)?);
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
                let names = request.headers.keys().to_text();
                let message = format!(
                    "{url} is up, but the browser blocks it (CORS). The server must allow the origin {}, the method {} and the \
                     headers {names}, and expose Mcp-Session-Id and WWW-Authenticate. Or pass a `fetch` that uses a proxy.",
                    page.to_text(),
                    request.method
                );
                return Err(Error::new(Code::Cors, message).with("cause", cause));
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

thread_local! {
    /// The origin of each standing stream on this page.
    static STANDING: RefCell<slab::Slab<Url>> = const { RefCell::new(slab::Slab::new()) };
}

/// One of the few standing streams that a page may hold to an origin, so that calls still get a connection.
struct StreamPlace(usize);

const MOST_SPARE_STREAMS: usize = 3;
const MOST_STANDING_STREAMS: usize = 5;

impl StreamPlace {
    fn take(request: &HttpRequest) -> Result<Option<StreamPlace>> {
        let origin = request.url.origin();
        let most = match request.lifetime {
            Lifetime::Exchange => return Ok(None),
            _ if !is_page() => return Ok(None),
            Lifetime::Spare => MOST_SPARE_STREAMS,
            Lifetime::Standing if origin.starts_with("http:") => MOST_STANDING_STREAMS,
            // HTTPS usually means HTTP/2, which has no such limit.
            Lifetime::Standing => usize::MAX,
        };
        STANDING.with_borrow_mut(|standing| {
            if standing.iter().filter(|(_, url)| url.origin() == origin).count() < most {
                return Ok(Some(StreamPlace(standing.insert(request.url.clone()))));
            }
            let message = format!("This page holds {most} streams to {origin} already; more would stall calls. Share a client, or use HTTP/2.");
            Err(Error::new(Code::TooLarge, message).with_fate(Fate::NotRun))
        })
    }
}

impl Drop for StreamPlace {
    fn drop(&mut self) {
        STANDING.with_borrow_mut(|standing| standing.try_remove(self.0));
    }
}
