//! One server. Each method that waits gives the id of a task for the facade to drive.

use wasm_bindgen::prelude::*;

use super::callbacks::{listener, tell};
use super::options::{options, server};
use super::tasks::{TaskId, start};
use crate::client::{List, arguments_text};
use crate::{CallOptions, Client, Json, Result, Subscription, object};

#[wasm_bindgen]
pub struct ClientHandle(pub(super) Client);

pub(super) fn call_options(settings: JsValue) -> Result<CallOptions> {
    let settings = Json::from(settings);
    let mut options = CallOptions::new();
    if settings.is_object() {
        options = options.apply(&settings)?;
        options.on_progress = listener(&settings, "onProgress");
    }
    Ok(options)
}

#[wasm_bindgen]
pub fn connect(settings: JsValue, callbacks: JsValue) -> TaskId {
    let (settings, callbacks) = (Json::from(settings), Json::from(callbacks));
    start(Box::pin(async move {
        let client = Client::connect_with(server(&settings, &callbacks)?, options(&settings, &callbacks)?).await?;
        Ok(JsValue::from(ClientHandle(client)).into())
    }))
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
        let client = self.0.clone();
        start(Box::pin(async move { client.state().list(list, &call_options(options)?).await }))
    }

    #[wasm_bindgen(js_name = callTool)]
    pub fn call_tool(&self, name: JsValue, arguments: JsValue, options: JsValue) -> TaskId {
        let (client, arguments) = (self.0.clone(), arguments_text(&arguments.into()));
        start(Box::pin(async move {
            client.state().call_tool(object! { "name": name }, arguments?, &call_options(options)?).await
        }))
    }

    pub fn request(&self, method: String, params: JsValue, options: JsValue) -> TaskId {
        let client = self.0.clone();
        start(Box::pin(async move { client.state().request(&method, params.into(), &call_options(options)?).await }))
    }

    pub fn notify(&self, method: String, params: JsValue) -> TaskId {
        let client = self.0.clone();
        start(Box::pin(async move { client.state().notify(&method, params.into()).await }))
    }

    /// Calls `onReady` once it listens, and goes on until it is cancelled or the client closes.
    pub fn subscribe(&self, watch: JsValue, callbacks: JsValue) -> TaskId {
        let (client, callbacks) = (self.0.clone(), Json::from(callbacks));
        start(Box::pin(async move {
            if let Some(on_change) = listener(&callbacks, "onChange") {
                let _subscription = Subscription::open(&client, watch.into(), on_change).await?;
                tell(&callbacks.get("onReady"), Json::default());
                client.state().closing.fired().await;
            }
            Ok(Json::default())
        }))
    }

    pub fn close(&self, keep_session: bool) -> TaskId {
        let client = self.0.clone();
        start(Box::pin(async move {
            client.state().close(keep_session).await;
            Ok(Json::default())
        }))
    }
}
