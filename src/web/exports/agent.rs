//! The tool loop, and the conversions for loops of the caller's own.

use std::future::poll_fn;
use std::task::Poll;

use wasm_bindgen::prelude::*;

use super::callbacks::{ask, handler, listener};
use super::client::ClientHandle;
use super::tasks::{TaskId, start};
use crate::agent::{self, Api, End, Model, ModelRequest, Offer, Provider, RunOptions, Turn};
use crate::client::{invalid, number_setting};
use crate::host::{BoxFuture, Shared, Signal};
use crate::limits::MAX_RESULT_CHARS;
use crate::toolbox::Toolbox;
use crate::web::fetch::Fetch;
use crate::{Code, Error, Json, Options, Result, object};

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

#[wasm_bindgen]
impl ClientHandle {
    pub fn run(&self, request: JsValue, abort: &Abort) -> TaskId {
        start_run(Box::new(self.0.clone()), self.0.state().closing.clone(), request, abort)
    }
}

/// `request` has `input`, the plain `settings`, and the callbacks.
pub(super) fn start_run(toolbox: Box<dyn Toolbox>, closing: Signal, request: JsValue, abort: &Abort) -> TaskId {
    let (request, signal) = (Json::from(request), abort.0.clone());
    start(Box::pin(async move {
        let options = run_options(&request)?.signal(signal);
        agent::run(&*toolbox, &closing, request.get("input"), &options).await.map(|outcome| (*outcome).clone())
    }))
}

fn run_options(request: &Json) -> Result<RunOptions> {
    let mut options = RunOptions::sharing(model(request.get("model"))).apply(&request.get("settings"))?;
    options.filter = handler(request, "tools");
    options.approve = handler(request, "approve");
    options.on_event = listener(request, "onEvent");
    for tool in request.get("localTools").items() {
        options.local_tools.extend(handler(&tool, "execute").map(|execute| (tool.get("definition"), execute)));
    }
    Ok(options)
}

pub(super) fn extend_options(options: Options, callbacks: &Json) -> Result<Options> {
    Ok(match callbacks.get("sampler").present() {
        Some(sampler) => options.sample_with_shared(model(sampler)),
        None => options,
    })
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
        let question = object! {
            "system": request.system.clone(),
            "messages": &request.messages,
            "tools": &request.tools,
            "maxTokens": request.max_tokens,
            "toolChoice": request.tool_choice.clone(),
        };
        let mut step = ask(&self.0, "model", question);
        Box::pin(poll_fn(move |context| {
            loop {
                let outcome = std::task::ready!(step.as_mut().poll(context));
                let batch = outcome.map_err(|error| error.with_code(Code::Model))?;
                for piece in batch.get("pieces").items() {
                    request.stream_reasoning(&piece.text("reasoning").unwrap_or_default());
                    request.stream_text(&piece.text("text").unwrap_or_default());
                }
                match batch.get("next").present() {
                    Some(next) => step = ask(&next, "model", Json::default()),
                    None => return Poll::Ready(turn(&batch.get("reply"))),
                }
            }
        }))
    }
}

fn turn(reply: &Json) -> Result<Turn> {
    let (text, calls) = (reply.clone().into_text().or_else(|| reply.text("content")), reply.get("toolCalls"));
    let end = match reply.string_or_empty("stopReason").as_str() {
        "length" => End::Length,
        "refusal" => End::Refusal,
        _ => End::Done,
    };
    if (text.is_none() && calls.is_empty() && end == End::Done) || calls.items().any(|call| call.text("name").is_none())
    {
        return Err(Error::new(
            Code::Model,
            "`model` must give a string, or `{ content, toolCalls: [{ name, arguments }] }`.",
        ));
    }
    let (usage, native) = (reply.get("usage").into(), reply.get("native"));
    Ok(Turn { text: text.unwrap_or_default(), calls: calls.items().collect(), end, usage, native })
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
    let unknown = || invalid("api", "anthropic, responses, chat or gemini");
    let api = request
        .get("api")
        .present()
        .map(|name| Api::named(&String::from(name.to_text())).ok_or_else(unknown))
        .transpose()?;
    let max_chars = number_setting(request, "maxResultChars", 1)?
        .map_or(MAX_RESULT_CHARS, |it| it.try_into().unwrap_or(usize::MAX));
    if let Some(result) = request.get("result").present() {
        return Ok(agent::result_content(&result, max_chars));
    }
    if let Some(results) = request.get("results").present() {
        return Ok(agent::result_messages(api.ok_or_else(unknown)?, &Vec::from_iter(results.items()), max_chars).into());
    }
    let offer = Offer::new(Vec::from_iter(request.get("tools").items()), api);
    let Some(name) = request.text("name") else {
        let warnings: Json = offer.warnings().iter().map(Json::from).collect();
        return Ok(object! { "tools": offer.tools(), "names": offer.names(), "warnings": warnings });
    };
    let (name, arguments) = offer.resolve(&name, request.text("arguments").unwrap_or_default())?;
    Ok(object! { "name": name, "arguments": Json::parse(&arguments)? })
}
