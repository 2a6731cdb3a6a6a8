//! Many servers. The facade has the config read, prepares each entry's options as a client's, and then connects.

use wasm_bindgen::prelude::*;

use super::callbacks::tell;
use super::client::call_options;
use super::options::{options, server};
use super::targets::{Target, TargetId};
use super::tasks::{TaskId, start};
use crate::client::{arguments_text, number_setting};
use crate::host::{Signal, Work, boxed, done, mapped};
use crate::hub::config::{find_servers, parse, read_entries};
use crate::hub::{Common, ServerStatus, Setup};
use crate::{Client, Hub, Json, Options, Result, Server, Text, object};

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

/// The facade gives each entry the `settings` and `callbacks` for a client, or else the id of a `client`.
struct Facade {
    on_status: Json,
}

impl Setup for Facade {
    fn borrow(&self, entry: &Json) -> Option<Client> {
        match &*Target::find(entry.count("client")? as TargetId).ok()? {
            Target::Client(client) => Some(client.clone()),
            Target::Hub(_) => None,
        }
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

/// Work that owns its hub.
fn owning(hub: Result<Hub>, work: fn(&Hub) -> Work<'_>) -> Work<'static> {
    boxed(async move { work(&hub?).await })
}

#[wasm_bindgen(js_name = connectHub)]
pub fn connect_hub(entries: JsValue, prepared: JsValue) -> TaskId {
    start(owning(new_hub(entries.into(), prepared.into()), |hub| {
        mapped(hub.start(), |_| Ok(Target::Hub(hub.clone()).register()))
    }))
}

fn view(id: TargetId, read: impl FnOnce(&Hub) -> Json) -> JsValue {
    match Target::find(id).as_deref() {
        Ok(Target::Hub(hub)) => read(hub).into(),
        _ => JsValue::UNDEFINED,
    }
}

#[wasm_bindgen(js_name = hubStatuses)]
pub fn hub_statuses(id: TargetId) -> JsValue {
    view(id, |hub| hub.statuses().map(|status| status.to_json()).collect())
}

#[wasm_bindgen(js_name = hubTools)]
pub fn hub_tools(id: TargetId) -> JsValue {
    view(id, Hub::offered_tools)
}

/// `{ value }` with a new id for one server's client, or `{ error }`.
#[wasm_bindgen(js_name = hubClient)]
pub fn hub_client(id: TargetId, name: JsValue) -> JsValue {
    view(id, |hub| match hub.client(&Json::from(name).to_text()) {
        Ok(client) => object! { "value": Target::Client(client).register() },
        Err(error) => object! { "error": error.to_json() },
    })
}

pub(super) fn perform(hub: &Hub, action: Json) -> Result<Work<'static>> {
    let (kind, name) = (action.get("kind"), action.text_or_empty("name"));
    Ok(if kind.is("callTool") {
        hub.dispatch(name, arguments_text(&action.get("params"))?, call_options(&action.get("options"))?)
    } else if kind.is("list") {
        owning(Ok(hub.clone()), Hub::list)
    } else if kind.is("ready") {
        hub.await_ready(&name)?
    } else if action.flag("keepSession") {
        owning(Ok(hub.clone()), |hub| hub.shut_down(true))
    } else {
        owning(Ok(hub.clone()), |hub| hub.shut_down(false))
    })
}
