//! A server's requests for a model's reply, answered by a [`Model`].

use super::content::{blocks_of, text_block};
use super::history::{History, message_from, tool_message};
use super::shape::Shape;
use super::{End, Model, ModelRequest, Offer};
use crate::host::{Handler, Shared, Work, boxed};
use crate::{Array, Code, Error, Json, Options, Result, Text, object};

struct Sampler {
    model: Shared<dyn Model>,
    options: Options,
}

impl Options {
    /// Answers the server's sampling requests with `model`, at your cost and with nobody asked.
    ///
    /// The model uses the runtime and the limits that are set before this call.
    pub fn sample_with(mut self, model: impl Model) -> Self {
        self.set_sampler(Shared::new(model));
        self
    }

    pub(crate) fn set_sampler(&mut self, model: Shared<dyn Model>) {
        let mut options = Options::new();
        (options.runtime, options.on_warning) = (self.runtime.clone(), self.on_warning.clone());
        (options.max_total_ms, options.max_message_bytes) = (self.max_total_ms, self.max_message_bytes);
        let sampler = Shared::new(Sampler { model, options });
        self.on_sample = Some(Handler::new(move |params| sampler.clone().sample(params)));
        self.samples_with_tools = true;
    }
}

impl Sampler {
    fn sample(self: Shared<Self>, params: Json) -> Work<'static> {
        boxed(async move {
            let offer = Offer::of(&params.get("tools"), self.model.schema_rules());
            offer.warn(&self.options.on_warning);
            let mut history = History::default();
            history.read(messages(&params))?;
            let conversation = history.for_model(params.get("systemPrompt"), &offer).merged(&wishes(&params));
            let request = ModelRequest::new(conversation, &self.options, None);
            let turn = request.reconciled(self.model.respond(&request).await?);
            let cut = cut_at_stop(&turn.text(), &request.get("stopSequences"));
            let reason = match turn.end() {
                _ if cut.is_some() => "stopSequence",
                End::Length => "maxTokens",
                End::Refusal => "refusal",
                End::Done | End::Unfinished => "endTurn",
            };
            if cut.is_none() {
                history.add_turn(&turn, &offer);
            }
            Ok(result(cut.unwrap_or(turn.text()), reason, &history, &offer)?.with("model", self.model.name()))
        })
    }
}

/// How the server wants the turn to be taken.
fn wishes(params: &Json) -> Json {
    let as_stop = |stop: Json| stop.into_text().filter(|stop| !stop.is_empty()).into();
    object! {
        "maxTokens": params.count("maxTokens"),
        "toolChoice": params.get("toolChoice").text("mode"),
        "temperature": params.get("temperature").as_f64(),
        "stopSequences": params.get("stopSequences").each(as_stop).filled(),
    }
}

/// Sampling messages hold calls and results as content blocks.
fn messages(params: &Json) -> Json {
    let mut messages = Array::new();
    for message in params.get("messages").items() {
        let (mut blocks, mut calls) = (Array::new(), Array::new());
        for block in blocks_of(&message).items() {
            if block.is_a("tool_use") {
                calls.push(block.with("arguments", block.get("input")));
            } else if block.is_a("tool_result") {
                messages.push(tool_message(&object! { "id": block.get("toolUseId") }, &block, usize::MAX));
            } else {
                blocks.push(block);
            }
        }
        if message.is_from("assistant") {
            messages.push(message_from("assistant", blocks.into()).with("toolCalls", calls));
        } else if !blocks.is_empty() {
            messages.push(message_from("user", blocks.into()));
        }
    }
    messages.into()
}

/// What comes before the first stop sequence, if the text has one. Not every model can be told of them.
fn cut_at_stop(text: &Text, stops: &Json) -> Option<Text> {
    let mut end = text.len();
    for stop in stops.items() {
        end = end.min(text.split_on(&stop.to_text()).at(0).to_text().len());
    }
    (end < text.len()).then(|| text.slice(0, end))
}

/// The answer for the server: `text`, and the open calls of `history`.
fn result(text: Text, mut reason: &str, history: &History, offer: &Offer) -> Result<Json> {
    // Revisions before 2025-11-25 know only a single block.
    let mut content = text_block(text.clone());
    if !history.open.is_empty() {
        let mut blocks = Array::new();
        if !text.is_empty() {
            blocks.push(content);
        }
        for slot in &history.open {
            let unusable = |error: Error| Error::new(Code::Model, "The model's call is unusable.").and(error.message());
            let call = offer.resolved(&slot.call).map_err(unusable)?;
            blocks.push(object! { "type": "tool_use", "id": call.get("id"), "name": call.get("name"), "input": call.get("arguments") });
        }
        (content, reason) = (blocks.into(), "toolUse");
    }
    Ok(message_from("assistant", content).with("stopReason", reason))
}
