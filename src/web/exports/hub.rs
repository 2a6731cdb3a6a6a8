//! Many servers. The facade has the config read, prepares each entry's options as a client's, and then connects.

use wasm_bindgen::convert::TryFromJsValue;
use wasm_bindgen::prelude::*;

use super::callbacks::tell;
use super::client::{ClientHandle, call_options};
use super::options::{options, server};
use super::tasks::{TaskId, start};
use crate::client::{arguments_text, number_setting};
use crate::host::{Signal, Work, boxed, done, mapped};
use crate::hub::config::{find_servers, parse, read_entries};
use crate::hub::{Common, ServerStatus, Setup};
use crate::{Client, Hub, Json, Options, Result, Server, Text, object};

#[wasm_bindgen]
pub struct HubHandle(Hub);

#[wasm_bindgen]
extern "C" {
    /// The facade's function from a variable's name to its value. It never throws.
    pub type Lookup;
    #[wasm_bindgen(method)]
    fn find(this: &Lookup, name: JsValue) -> JsValue;
}

/// Gives `{ name, path, disabled, settings | error }` for each entry of a config's text or object.
#[wasm_bindgen(js_name = readConfig)]
pub fn read_config(source: JsValue, variables: Lookup) -> TaskId {
    let lookup = |name: &Text| Json::from(variables.find(Json::from(name).into())).into_text();
    start(done(read(source.into(), &lookup)))
}

fn read(mut root: Json, lookup: &dyn Fn(&Text) -> Option<Text>) -> Result<Json> {
    if let Some(text) = root.clone().into_text() {
        root = parse(&String::from(text))?;
    }
    Ok(read_entries(&root, &find_servers(&root)?, lookup))
}

/// The facade gives each entry the `settings` and `callbacks` for a client, or else a `client`.
struct Facade {
    on_status: Json,
}

impl Setup for Facade {
    fn borrow(&self, entry: &Json) -> Option<Client> {
        Some(ClientHandle::try_from_js_value(entry.get("client").present()?.into()).ok()?.0)
    }

    fn dial(&self, entry: &Json) -> Result<(Server, Options)> {
        Ok((server(entry)?, options(entry)?))
    }

    fn observe(&self, status: &dyn Fn() -> ServerStatus) {
        if !self.on_status.is_null() {
            tell(&self.on_status, status().to_json());
        }
    }
}

fn new_hub(entries: Json, prepared: Json) -> Result<Hub> {
    let common = Common {
        connect_timeout_ms: number_setting(&prepared.get("settings"), "connectTimeoutMs", 0)?,
        options: options(&prepared)?,
        setup: Box::new(Facade { on_status: prepared.get("callbacks").get("onStatus") }),
        closing: Signal::new(),
    };
    Hub::new(&entries, common)
}

/// The task holds the hub, so that it goes on even if the handle is collected.
fn holding(hub: Result<Hub>, work: fn(&Hub) -> Work<'_>) -> Work<'static> {
    boxed(async move { work(&hub?).await })
}

#[wasm_bindgen(js_name = connectHub)]
pub fn connect_hub(entries: JsValue, prepared: JsValue) -> TaskId {
    start(holding(new_hub(entries.into(), prepared.into()), |hub| {
        mapped(hub.start(), |_| Ok(JsValue::from(HubHandle(hub.clone())).into()))
    }))
}

/// Another handle on a client, for a hub to keep.
#[wasm_bindgen]
pub fn lend(client: &ClientHandle) -> ClientHandle {
    ClientHandle(client.0.clone())
}

#[wasm_bindgen]
impl HubHandle {
    pub fn statuses(&self) -> JsValue {
        self.0.statuses().map(|status| status.to_json()).collect::<Json>().into()
    }

    pub fn snapshot(&self) -> JsValue {
        self.0.snapshot().into()
    }

    pub fn tools(&self) -> JsValue {
        self.0.offered_tools().into()
    }

    /// `Action` in connection.ts has the shapes of `action`.
    pub fn start(&self, action: JsValue) -> TaskId {
        start(perform(&self.0, action.into()).unwrap_or_else(|error| done(Err(error))))
    }

    /// `{ value }` with a client's handle, or `{ error }`.
    pub fn server(&self, name: JsValue) -> JsValue {
        match self.0.client(&Json::from(name).to_text()) {
            Ok(client) => object! { "value": JsValue::from(ClientHandle(client)) },
            Err(error) => object! { "error": error.to_json() },
        }
        .into()
    }

    #[cfg(feature = "agent")]
    pub fn run(&self, request: JsValue, abort: &super::agent::Abort) -> TaskId {
        super::agent::start_run(Box::new(self.0.clone()), self.0.closing().clone(), request, abort)
    }
}

fn perform(hub: &Hub, action: Json) -> Result<Work<'static>> {
    let (kind, name) = (action.get("kind"), action.text_or_empty("name"));
    Ok(if kind.is("callTool") {
        hub.dispatch(name, arguments_text(&action.get("params"))?, call_options(&action.get("options"))?)
    } else if kind.is("list") {
        holding(Ok(hub.clone()), Hub::list)
    } else if kind.is("ready") {
        hub.await_ready(&name)?
    } else if action.flag("keepSession") {
        holding(Ok(hub.clone()), |hub| hub.shut_down(true))
    } else {
        holding(Ok(hub.clone()), |hub| hub.shut_down(false))
    })
}
