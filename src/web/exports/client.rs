//! One server.

use wasm_bindgen::prelude::*;

use super::callbacks::{as_listener, listener, tell};
use super::options::{options, server};
use super::targets::Target;
use super::tasks::{TaskId, start};
use crate::client::{List, arguments_text};
use crate::host::{Work, boxed};
use crate::{CallOptions, Client, Json, Result, Subscription, object};

pub(super) fn call_options(settings: &Json) -> Result<CallOptions> {
    Ok(CallOptions { on_progress: listener(settings, "onProgress"), ..CallOptions::new().apply(settings)? })
}

/// `prepared` has the plain `settings`, and the `callbacks`.
#[wasm_bindgen]
pub fn connect(prepared: JsValue) -> TaskId {
    let prepared = Json::from(prepared);
    let client = server(&prepared).and_then(|server| Client::new(server, options(&prepared)?));
    start(boxed(async move {
        let client = client?;
        client.state().start().await?;
        Ok(Target::Client(client).register())
    }))
}

pub(super) fn perform(client: &Client, action: Json) -> Result<Work<'static>> {
    let (state, options) = (client.state(), call_options(&action.get("options"))?);
    let (kind, name, params) = (action.get("kind"), action.get("name"), action.get("params"));
    #[cfg(feature = "oauth")]
    if kind.is("signOut") {
        return Ok(client.clone().signing_out());
    }
    Ok(if kind.is("callTool") {
        state.call_tool(object! { "name": name }, arguments_text(&params)?, &options)
    } else if kind.is("list") {
        state.list(List::named(&name), &options)
    } else if kind.is("request") {
        state.request(name.to_text(), params, &options)?
    } else if kind.is("notify") {
        state.notify(name.to_text(), params)
    } else if kind.is("subscribe") {
        listen(Subscription::new(client, params, as_listener(action.get("onChange")))?, client, action.get("onReady"))
    } else {
        state.close(action.flag("keepSession"))
    })
}

/// Calls `on_ready` once it listens, and goes on until it is cancelled or the client closes.
fn listen(subscription: Subscription, client: &Client, on_ready: Json) -> Work<'static> {
    let closing = client.state().closing.fired();
    boxed(async move {
        tell(&on_ready, subscription.open().await?);
        closing.await;
        Ok(Json::default())
    })
}
