//! A server's requests for a model's reply, answered by a [`Model`].

use super::content::{blocks_of, text_block};
use super::history::{History, tool_message, user};
use super::shape::Shape;
use super::{End, Model, ModelRequest, Offer, Turn};
use crate::host::{Handler, Shared, Work};
use crate::{Array, Code, Error, Json, Options, Result, object};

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
        let sampler = Shared::new(Sampler { model, options: self.clone() });
        self.on_sample = Some(Handler::new(move |params| sampler.clone().sample(params)));
        self.samples_with_tools = true;
    }
}

impl Sampler {
    fn sample(self: Shared<Self>, params: Json) -> Work<'static> {
        Box::pin(async move {
            let offer = Offer::of(&params.get("tools"), self.model.schema_rules());
            offer.warn(&self.options.on_warning);
            let mut history = History::default();
            history.read(messages(&params))?;
            let conversation = history.for_model(params.get("systemPrompt"), &offer).merged(&wishes(&params));
            let request = ModelRequest::new(conversation, &self.options, None);
            let mut turn = self.model.respond(&request).await?;
            request.reconcile(&mut turn);
            let has_stopped = cut_at_stop(&mut turn, &request.get("stopSequences"));
            history.add_turn(&turn, &offer);
            Ok(result(&turn, has_stopped, &history, &offer)?.with("model", self.model.name()))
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
            messages.push(object! { "role": "assistant", "content": blocks, "toolCalls": calls });
        } else if !blocks.is_empty() {
            messages.push(user(blocks));
        }
    }
    messages.into()
}

/// Ends the turn at its first stop sequence, which not every model can be told of, and says whether it had one.
fn cut_at_stop(turn: &mut Turn, stops: &Json) -> bool {
    let mut end = usize::MAX;
    for stop in stops.items() {
        end = turn.text.find(&String::from(stop.to_text()), 0).unwrap_or(end).min(end);
    }
    if end < usize::MAX {
        (turn.text, turn.calls) = (turn.text.slice(0, end), Json::default());
    }
    end < usize::MAX
}

fn result(turn: &Turn, has_stopped: bool, history: &History, offer: &Offer) -> Result<Json> {
    // Revisions before 2025-11-25 know only a single block.
    let mut content = text_block(&turn.text);
    let mut reason = match turn.end {
        _ if has_stopped => "stopSequence",
        End::Length => "maxTokens",
        End::Refusal => "refusal",
        End::Done | End::Unfinished => "endTurn",
    };
    if !history.open.is_empty() {
        let mut blocks = Array::new();
        if !turn.text.is_empty() {
            blocks.push(content);
        }
        for slot in &history.open {
            let unusable = |error: Error| Error::new(Code::Model, "The model's call is unusable.").and(error.message());
            let call = offer.resolved(&slot.call).map_err(unusable)?;
            blocks.push(call.without("arguments").with("type", "tool_use").with("input", call.get("arguments")));
        }
        (content, reason) = (blocks.into(), "toolUse");
    }
    Ok(object! { "role": "assistant", "content": content, "stopReason": reason })
}
