//! The web side of `host::platform`. The native side documents each function.

use super::promise::Settled;
use crate::host::{BoxFuture, Http, Runtime, Shared, Validator, mapped};
use crate::{Json, Text, text};

mod js {
    use wasm_bindgen::prelude::*;

    #[wasm_bindgen(module = "/src/web/host.js")]
    extern "C" {
        pub fn sleep(slot: i32, ms: f64);
        #[wasm_bindgen(js_name = parseUrl)]
        pub fn parse_url(address: i32, base: i32) -> i32;
        #[wasm_bindgen(js_name = pageOrigin)]
        pub fn page_origin() -> i32;
        #[wasm_bindgen(js_name = parseDate)]
        pub fn parse_date(date: i32) -> f64;
        #[cfg(feature = "agent")]
        #[wasm_bindgen(js_name = percentDecoded)]
        pub fn percent_decoded(text: i32) -> i32;
        pub fn describe(thrown: i32) -> i32;
        pub fn base64(text: i32) -> i32;
    }
}

struct EventLoop;

impl Runtime for EventLoop {
    fn now(&self) -> u64 {
        js_sys::Date::now() as u64
    }

    fn sleep(&self, ms: u64) -> BoxFuture<'static, ()> {
        sleep(ms)
    }

    fn spawn(&self, task: BoxFuture<'static, ()>) {
        #[cfg(feature = "js")]
        super::exports::spawn(task);
        #[cfg(not(feature = "js"))]
        wasm_bindgen_futures::spawn_local(task);
    }
}

pub(super) fn sleep(ms: u64) -> BoxFuture<'static, ()> {
    mapped(Settled::new(|slot| js::sleep(slot, ms as f64)), drop)
}

pub fn runtime() -> Shared<dyn Runtime> {
    Shared::new(EventLoop)
}

pub fn http() -> Option<Shared<dyn Http>> {
    Some(Shared::new(super::fetch::Fetch::new(Json::default())))
}

pub fn validator() -> Option<Shared<dyn Validator>> {
    None
}

pub fn warn(message: Json) {
    web_sys::console::warn_1(&Json::from(text!("mcp-wasm-client: {}", message)).into());
}

pub fn describe(cause: &Json) -> Text {
    Text::adopt(js::describe(cause.raw()))
}

pub fn parse_url(address: &Text, base: Option<&Text>) -> Json {
    Json::attempted(js::parse_url(address.raw(), Json::from(base).raw())).unwrap_or_default()
}

pub fn base64(text: &Text) -> Text {
    Text::adopt(js::base64(text.raw()))
}

#[cfg(feature = "agent")]
pub fn percent_decoded(text: &Text) -> Option<Text> {
    Json::attempted(js::percent_decoded(text.raw())).ok()?.into_text()
}

pub fn parse_date(date: &Text) -> Option<u64> {
    Some(js::parse_date(date.raw()) as u64).filter(|ms| *ms > 0)
}

pub fn random_fraction() -> f64 {
    js_sys::Math::random()
}

pub(super) fn page_origin() -> Json {
    Json::adopt(js::page_origin())
}

pub fn is_page() -> bool {
    !page_origin().is_null()
}
