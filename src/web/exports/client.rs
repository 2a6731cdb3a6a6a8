//! One server. Each method that waits gives the id of a task for the facade to drive.

use wasm_bindgen::prelude::*;

use super::callbacks::{as_listener, listener, tell};
use super::options::{options, server};
use super::tasks::{TaskId, start};
use crate::client::{List, arguments_text};
use crate::host::{Work, done, mapped};
use crate::{CallOptions, Client, Json, Result, Subscription, object};

#[wasm_bindgen]
pub struct ClientHandle(pub(super) Client);

pub(super) fn call_options(settings: JsValue) -> Result<CallOptions> {
    let settings = Json::from(settings);
    Ok(CallOptions { on_progress: listener(&settings, "onProgress"), ..CallOptions::new().apply(&settings)? })
}

#[wasm_bindgen]
pub fn connect(settings: JsValue, callbacks: JsValue) -> TaskId {
    let (settings, callbacks) = (Json::from(settings), Json::from(callbacks));
    let client = server(&settings, &callbacks).and_then(|server| Client::new(server, options(&settings, &callbacks)?));
    start(Box::pin(async move {
        let client = client?;
        client.state().start().await?;
        Ok(JsValue::from(ClientHandle(client)).into())
    }))
}

impl ClientHandle {
    /// The task holds the client, so that it goes on even if the handle is collected.
    fn start(&self, work: Result<Work<'static>>) -> TaskId {
        let client = self.0.clone();
        start(mapped(work.unwrap_or_else(|error| done(Err(error))), move |outcome| {
            _ = &client;
            outcome
        }))
    }
}

#[wasm_bindgen]
impl ClientHandle {
    pub fn description(&self) -> JsValue {
        self.0.state().description().into()
    }

    pub fn snapshot(&self) -> JsValue {
        self.0.snapshot().into()
    }

    /// `which` is 0 for tools, 1 for resources, 2 for resource templates and 3 for prompts.
    pub fn list(&self, which: usize, options: JsValue) -> TaskId {
        let list = [List::Tools, List::Resources, List::ResourceTemplates].get(which).copied().unwrap_or(List::Prompts);
        self.start(call_options(options).map(|options| self.0.state().list(list, &options)))
    }

    #[wasm_bindgen(js_name = callTool)]
    pub fn call_tool(&self, name: JsValue, arguments: JsValue, options: JsValue) -> TaskId {
        let call =
            |arguments| Ok(self.0.state().call_tool(object! { "name": name }, arguments, &call_options(options)?));
        self.start(arguments_text(&arguments.into()).and_then(call))
    }

    pub fn request(&self, method: JsValue, params: JsValue, options: JsValue) -> TaskId {
        let method = Json::from(method).to_text();
        self.start(call_options(options).and_then(|options| self.0.state().request(method, params.into(), &options)))
    }

    pub fn notify(&self, method: JsValue, params: JsValue) -> TaskId {
        self.start(Ok(self.0.state().notify(Json::from(method).to_text(), params.into())))
    }

    /// Calls `onReady` once it listens, and goes on until it is cancelled or the client closes.
    pub fn subscribe(&self, watch: JsValue, on_change: JsValue, on_ready: JsValue) -> TaskId {
        let subscription = Subscription::new(&self.0, watch.into(), as_listener(on_change.into()));
        let (on_ready, closing) = (Json::from(on_ready), self.0.state().closing.fired());
        start(Box::pin(async move {
            let subscription = subscription?;
            tell(&on_ready, subscription.open().await?);
            closing.await;
            Ok(Json::default())
        }))
    }

    pub fn close(&self, keep_session: bool) -> TaskId {
        self.start(Ok(self.0.state().close(keep_session)))
    }
}
