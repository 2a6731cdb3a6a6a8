//! The web side of `host::platform`. The native side documents each function.

use wasm_bindgen::prelude::*;

use super::promise::Settled;
use crate::host::{BoxFuture, Http, Runtime, Shared, Validator};
use crate::{Json, Text};

mod js {
    use wasm_bindgen::prelude::*;

    #[wasm_bindgen(module = "/src/web/host.js")]
    extern "C" {
        pub fn sleep(ms: f64) -> JsValue;
        #[wasm_bindgen(js_name = parseUrl)]
        pub fn parse_url(address: &str, base: JsValue) -> JsValue;
        #[wasm_bindgen(js_name = pageOrigin)]
        pub fn page_origin() -> JsValue;
        pub fn describe(thrown: &JsValue) -> JsValue;
        pub fn base64(text: &str) -> JsValue;
    }
}

struct EventLoop;

impl Runtime for EventLoop {
    fn now(&self) -> u64 {
        js_sys::Date::now() as u64
    }

    fn sleep(&self, ms: u64) -> BoxFuture<'static, ()> {
        Box::pin(futures::FutureExt::map(Settled::new(js::sleep(ms as f64)), drop))
    }

    fn spawn(&self, task: BoxFuture<'static, ()>) {
        #[cfg(feature = "js")]
        super::exports::spawn(task);
        #[cfg(not(feature = "js"))]
        wasm_bindgen_futures::spawn_local(task);
    }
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
    web_sys::console::warn_2(&JsValue::from_str("mcp-wasm-client:"), message.as_ref());
}

pub fn describe(cause: &Json) -> Text {
    Json::from(js::describe(cause.as_ref())).to_text()
}

pub fn parse_url(address: &str, base: Option<&Text>) -> Json {
    js::parse_url(address, Json::from(base).into()).into()
}

pub fn base64(text: &str) -> Text {
    Json::from(js::base64(text)).to_text()
}

pub fn parse_date(date: &str) -> Option<u64> {
    Some(js_sys::Date::parse(date) as u64).filter(|ms| *ms > 0)
}

pub fn random_fraction() -> f64 {
    js_sys::Math::random()
}

pub(super) fn page_origin() -> Json {
    js::page_origin().into()
}

pub fn is_page() -> bool {
    !page_origin().is_null()
}
