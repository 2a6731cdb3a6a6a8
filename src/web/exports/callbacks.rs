//! JavaScript functions as Rust's listeners and handlers.

use wasm_bindgen::prelude::*;

use crate::host::{BoxFuture, Handler, Listener, Shared};
use crate::web::promise::Settled;
use crate::{Error, Json, Result};

mod js {
    use wasm_bindgen::prelude::*;

    #[wasm_bindgen(module = "/src/web/host.js")]
    extern "C" {
        pub fn ask(callback: &JsValue, value: JsValue) -> JsValue;
        pub fn tell(callback: &JsValue, value: JsValue);
    }
}

pub(super) fn tell(callback: &Json, value: Json) {
    js::tell(callback.as_ref(), JsValue::from(value));
}

/// Calls an async function. Dropping the future aborts the signal that is its second argument.
pub(super) fn ask(callback: &Json, name: &'static str, value: Json) -> BoxFuture<'static, Result<Json>> {
    let outcome = Settled::new(js::ask(callback.as_ref(), value.into()));
    Box::pin(futures::TryFutureExt::map_err(outcome, move |cause| Error::thrown(&format!("`{name}` failed"), cause)))
}

/// The function `name` of `callbacks`, if it has one.
pub(super) fn listener(callbacks: &Json, name: &str) -> Option<Listener> {
    let callback = callbacks.get(name).present()?;
    Some(Shared::new(move |value| tell(&callback, value)))
}

/// The async function `name` of `callbacks`, if it has one.
pub(super) fn handler(callbacks: &Json, name: &'static str) -> Option<Handler> {
    let callback = callbacks.get(name).present()?;
    Some(Shared::new(move |value| ask(&callback, name, value)))
}
