//! JavaScript functions as Rust's listeners and handlers.

use crate::host::{Handler, Listener, Work, mapped};
use crate::web::promise::Settled;
use crate::{Error, Json, text};

mod js {
    use wasm_bindgen::prelude::*;

    #[wasm_bindgen(module = "/src/web/host.js")]
    extern "C" {
        pub fn ask(slot: i32, callback: i32, value: i32);
        pub fn tell(callback: i32, value: i32);
    }
}

pub(super) fn tell(callback: &Json, value: Json) {
    js::tell(callback.raw(), value.raw());
}

/// Calls an async function. Dropping the future aborts the signal that is its second argument.
pub(super) fn ask(callback: &Json, name: &'static str, value: Json) -> Work<'static> {
    let outcome = Settled::new(|slot| js::ask(slot, callback.raw(), value.raw()));
    mapped(outcome, move |outcome| outcome.map_err(|cause| Error::thrown(text!("`{}` failed", name), cause)))
}

/// The function `name` of `callbacks`, if it has one.
pub(super) fn listener(callbacks: &Json, name: &str) -> Option<Listener> {
    callbacks.get(name).present().map(as_listener)
}

pub(super) fn as_listener(callback: Json) -> Listener {
    Listener::new(move |value| tell(&callback, value))
}

/// The async function `name` of `callbacks`, if it has one.
pub(super) fn handler(callbacks: &Json, name: &'static str) -> Option<Handler> {
    let callback = callbacks.get(name).present()?;
    Some(Handler::new(move |value| ask(&callback, name, value)))
}
