//! The tool loop, and the conversions for loops of the caller's own.

use wasm_bindgen::prelude::*;

use super::callbacks::{ask, handler, listener};
use super::targets::{Target, TargetId};
use super::tasks::{TaskId, start};
use crate::agent::shape::Shape;
use crate::agent::{self, Api, End, Model, ModelRequest, Offer, Provider, RunOptions, Turn};
use crate::client::{invalid, size_setting};
use crate::host::{BoxFuture, Shared, Signal, boxed};
use crate::limits::MAX_RESULT_CHARS;
use crate::toolbox::Toolbox;
use crate::web::fetch::Fetch;
use crate::{Code, Error, Json, Kind, Options, Result, object};

/// Ends a run and keeps its history, which cancelling its task would not.
#[wasm_bindgen]
#[derive(Default)]
pub struct Abort(Signal);

#[wasm_bindgen]
impl Abort {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Abort {
        Abort::default()
    }

    pub fn fire(&self) {
        self.0.fire();
    }
}

/// `request` has `input`, the plain `settings`, and the callbacks.
#[wasm_bindgen]
pub fn run(id: TargetId, request: JsValue, abort: &Abort) -> TaskId {
    let (target, request, signal) = (Target::find(id), Json::from(request), abort.0.clone());
    start(boxed(async move {
        let target = target?;
        let (toolbox, closing): (&dyn Toolbox, _) = match &*target {
            Target::Client(client) => (client, &client.state().closing),
            #[cfg(feature = "hub")]
            Target::Hub(hub) => (hub, hub.closing()),
        };
        let mut options = RunOptions::sharing(model(request.get("model"))).signal(signal);
        configure(&mut options, &request)?;
        agent::run(toolbox, closing, request.get("input"), &options).await.map(|outcome| outcome.0)
    }))
}

fn configure(options: &mut RunOptions, request: &Json) -> Result<()> {
    options.filter = handler(request, "tools");
    options.approve = handler(request, "approve");
    options.on_event = listener(request, "onEvent");
    for tool in request.get("localTools").items() {
        if let Some(execute) = handler(&tool, "execute") {
            options.local_tools.push((tool.get("definition"), execute));
        }
    }
    options.read(&request.get("settings"))
}

pub(super) fn extend_options(options: &mut Options, callbacks: &Json) {
    if let Some(sampler) = callbacks.get("sampler").present() {
        options.set_sampler(model(sampler));
    }
}

/// `{ settings, fetch }` for a provider, or `{ start }` for the caller's function.
fn model(model: Json) -> Shared<dyn Model> {
    match model.get("start").present() {
        Some(start) => Shared::new(JsModel(start)),
        None => {
            let http = Shared::new(Fetch::new(model.get("fetch")));
            Shared::new(Provider { settings: model.get("settings"), http: Some(http) })
        }
    }
}

/// Starts the caller's function. Each step gives the `pieces` that it has streamed, and `next` or its `reply`.
struct JsModel(Json);

impl Model for JsModel {
    fn respond<'a>(&'a self, request: &'a ModelRequest<'a>) -> BoxFuture<'a, Result<Turn>> {
        boxed(async move {
            let mut step = object! { "next": &self.0 };
            while step.has("next") {
                let asked = ask(&step.get("next"), "model", (**request).clone());
                step = asked.await.map_err(|error| error.with_code(Code::Model))?;
                for piece in step.get("pieces").items() {
                    request.stream_reasoning(&piece.text_or_empty("reasoning"));
                    request.stream_text(&piece.text_or_empty("text"));
                }
            }
            turn(step.get("reply"))
        })
    }
}

fn turn(reply: Json) -> Result<Turn> {
    let turn = reply.clone().into_text().map_or(Turn(reply), Turn::saying);
    let calls = turn.calls();
    let is_empty = turn.get("content").kind() != Kind::String && calls.is_empty() && turn.end() == End::Done;
    if is_empty || calls.any(|call| call.text("name").is_none()) {
        let expected = "`model` must give a string, or `{ content, toolCalls: [{ name, arguments }] }`.";
        return Err(Error::new(Code::Model, expected));
    }
    // Only a provider can break a turn off, so here that reason counts as any unknown one.
    Ok(if turn.end() == End::Unfinished { Turn(turn.with("stopReason", "done")) } else { turn })
}

/// `{ value }` or `{ error }` for one conversion. Which one is told by the members of `request`.
#[wasm_bindgen]
pub fn convert(request: JsValue) -> JsValue {
    match converted(&request.into()) {
        Ok(value) => object! { "value": value },
        Err(error) => object! { "error": error.to_json() },
    }
    .into()
}

fn converted(request: &Json) -> Result<Json> {
    let api = Api::of(&request.get("api"));
    if api.is_none() && (request.has("api") || request.has("results")) {
        return Err(invalid("api", "anthropic, responses, chat or gemini"));
    }
    let max_chars = size_setting(request, "maxResultChars", MAX_RESULT_CHARS)?;
    if request.has("result") {
        return Ok(agent::result_content(&request.get("result"), max_chars));
    }
    if let Some(api) = api.filter(|_| request.has("results")) {
        return Ok(agent::result_messages(api, request.get("results").items(), max_chars));
    }
    let offer = Offer::of(&request.get("tools"), api);
    if request.has("name") {
        return offer.resolved(request);
    }
    Ok(object! { "tools": offer.tools(), "names": offer.names(), "warnings": &offer.warnings })
}
