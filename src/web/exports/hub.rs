//! Many servers. The facade has the config read, prepares each entry's options as a client's, and then connects.

use wasm_bindgen::convert::TryFromJsValue;
use wasm_bindgen::prelude::*;

use super::callbacks::listener;
use super::client::{ClientHandle, call_options};
use super::options::{options, server};
use super::tasks::{TaskId, start};
use crate::client::arguments_text;
use crate::hub::{Config, Entry, HubOptions, ServerStatus};
use crate::toolbox::Toolbox;
use crate::{Client, Error, Hub, Json, Result, object};

#[wasm_bindgen]
pub struct HubHandle(pub(super) Hub);

#[wasm_bindgen]
extern "C" {
    /// The facade's function from a variable's name to its value. It never throws.
    pub type Lookup;
    #[wasm_bindgen(method)]
    fn find(this: &Lookup, name: &str) -> JsValue;
}

/// Gives `{ name, path, disabled, settings | error }` for each entry of a config's text or object.
#[wasm_bindgen(js_name = readConfig)]
pub fn read_config(source: JsValue, variables: Lookup) -> TaskId {
    let source = Json::from(source);
    let config = match source.clone().into_text() {
        Some(text) => Config::parse(&String::from(text)),
        None => Config::from_json(source),
    };
    let lookup = move |name: &str| variables.find(name).as_string();
    let entries = config.map(|config| config.variables(lookup).entries().into_iter().map(entry_to_json).collect());
    start(Box::pin(std::future::ready(entries)))
}

fn entry_to_json(entry: Entry) -> Json {
    object! {
        "name": &entry.name,
        "path": entry.path.iter().map(|key| Json::from(*key)).collect::<Json>(),
        "disabled": entry.is_disabled,
        "error": entry.settings.as_ref().err().map(Error::message),
        "settings": entry.settings.ok(),
    }
}

/// A member is an entry from [`read_config`], with the `settings` and `callbacks` for a client, or else a `client`.
fn entry_from_json(member: Json) -> Entry {
    let (name, is_disabled) = (member.string_or_empty("name"), member.flag("disabled"));
    let settings = match member.string("error") {
        Some(message) => Err(Error::config(message)),
        None => Ok(member.get("settings").with("callbacks", member.get("callbacks"))),
    };
    Entry { name, path: &[], is_disabled, settings }
}

fn dial(entry: &Entry) -> Result<(crate::Server, crate::Options)> {
    let settings = entry.settings()?;
    let callbacks = settings.get("callbacks");
    Ok((server(&settings, &callbacks)?, options(&settings, &callbacks)?))
}

fn hub_options(settings: &Json, callbacks: &Json) -> Result<HubOptions> {
    let options = HubOptions::from(options(settings, callbacks)?).apply(settings)?;
    Ok(match listener(callbacks, "onStatus") {
        Some(listener) => options.on_status(move |status| listener.tell(status.to_json())),
        None => options,
    })
}

#[wasm_bindgen(js_name = connectHub)]
pub fn connect_hub(members: JsValue, settings: JsValue, callbacks: JsValue) -> TaskId {
    let members = Json::from(members);
    let entries = members.items().map(entry_from_json).collect();
    let mut options = hub_options(&settings.into(), &callbacks.into());
    for member in members.items().filter(|member| member.has("client")) {
        if let Ok(ClientHandle(client)) = ClientHandle::try_from_js_value(member.get("client").into()) {
            options = options.map(|options| options.client(&member.string_or_empty("name"), client));
        }
    }
    start(Box::pin(
        async move { Ok(JsValue::from(HubHandle(Hub::open(entries, options?, Box::new(dial)).await?)).into()) },
    ))
}

/// Another handle on a client, for a hub to keep.
#[wasm_bindgen]
pub fn lend(client: &ClientHandle) -> ClientHandle {
    ClientHandle(client.0.clone())
}

fn client_handle(client: Client) -> Json {
    JsValue::from(ClientHandle(client)).into()
}

#[wasm_bindgen]
impl HubHandle {
    pub fn description(&self) -> JsValue {
        self.0.servers().iter().map(ServerStatus::to_json).collect::<Json>().into()
    }

    pub fn snapshot(&self) -> JsValue {
        self.0.snapshot().into()
    }

    pub fn list(&self) -> TaskId {
        let hub = self.0.clone();
        start(Box::pin(async move { hub.tools().await }))
    }

    #[wasm_bindgen(js_name = callTool)]
    pub fn call_tool(&self, name: String, arguments: JsValue, options: JsValue) -> TaskId {
        let (hub, arguments) = (self.0.clone(), arguments_text(&arguments.into()));
        start(Box::pin(async move { hub.call(&name, arguments?, &call_options(options)?).await }))
    }

    /// `{ value }` with a client's handle, or `{ error }`.
    pub fn server(&self, name: String) -> JsValue {
        match self.0.server(&name) {
            Ok(client) => object! { "value": client_handle(client) },
            Err(error) => object! { "error": error.to_json() },
        }
        .into()
    }

    pub fn ready(&self, name: String) -> TaskId {
        let hub = self.0.clone();
        start(Box::pin(async move { hub.ready(&name).await.map(|_| Json::default()) }))
    }

    #[cfg(feature = "agent")]
    pub fn run(&self, request: JsValue, abort: &super::agent::Abort) -> TaskId {
        super::agent::start_run(Box::new(self.0.clone()), self.0.closing().clone(), request, abort)
    }

    pub fn close(&self, keep_sessions: bool) -> TaskId {
        let hub = self.0.clone();
        start(Box::pin(async move {
            hub.shut_down(keep_sessions).await;
            Ok(Json::default())
        }))
    }
}
