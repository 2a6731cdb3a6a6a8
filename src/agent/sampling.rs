//! A server's requests for a model's reply, answered by a [`Model`].

use super::content::{listed, text_block};
use super::history::{History, tool_message, user, written_arguments};
use super::{End, Model, ModelRequest, Offer, Turn};
use crate::host::{Lock, Shared};
use crate::{Code, Error, Json, Options, Result, object};

impl Options {
    /// Answers the server's sampling requests with `model`, at your cost and with nobody asked.
    ///
    /// The model uses the runtime and the limits that are set before this call.
    pub fn sample_with(self, model: impl Model) -> Self {
        self.sample_with_shared(Shared::new(model))
    }

    pub(crate) fn sample_with_shared(mut self, model: Shared<dyn Model>) -> Self {
        let context = Shared::new((model, self.clone()));
        self.samples_with_tools = true;
        self.on_sample(move |params| {
            let context = context.clone();
            async move { sample(&*context.0, &context.1, params).await }
        })
    }
}

async fn sample(model: &dyn Model, options: &Options, params: Json) -> Result<Json> {
    let offer = Offer::new(Vec::from_iter(params.get("tools").items()), model.schema_rules());
    offer.warnings().iter().for_each(|warning| options.on_warning.tell(warning));
    let mut history = History::read(&messages(&params))?;
    history.settle();
    let (system, messages) = history.for_model(&params.get("systemPrompt"));
    let request = ModelRequest {
        system,
        messages,
        tools: offer.shown(),
        max_tokens: params.count("maxTokens"),
        tool_choice: params.get("toolChoice").text("mode"),
        options,
        on_event: None,
        streamed: Lock::default(),
    };
    let turn = model.respond(&request).await?;
    Ok(result(turn, history, &offer)?.with("model", model.name()))
}

/// Sampling messages hold calls and results as content blocks.
fn messages(params: &Json) -> Json {
    let mut messages = Vec::new();
    for message in params.get("messages").items() {
        let (mut blocks, mut calls) = (Vec::new(), Vec::new());
        for block in listed(message.get("content")).items() {
            if block.get("type").is("tool_use") {
                calls.push(block.with("arguments", block.get("input")));
            } else if block.get("type").is("tool_result") {
                messages.push(tool_message(&object! { "id": block.get("toolUseId") }, &block, usize::MAX));
            } else {
                blocks.push(block);
            }
        }
        if message.get("role").is("assistant") {
            messages.push(object! { "role": "assistant", "content": blocks, "toolCalls": calls });
        } else if !blocks.is_empty() {
            messages.push(user(blocks));
        }
    }
    messages.into()
}

fn result(turn: Turn, mut history: History, offer: &Offer) -> Result<Json> {
    let (text, end) = (turn.text.clone(), turn.end);
    history.add_turn(turn, offer);
    let mut blocks = Vec::from_iter((!text.is_empty() || history.open.is_empty()).then(|| text_block(text)));
    for slot in &history.open {
        let resolved = offer.resolve(&slot.call.get("name").to_text(), written_arguments(&slot.call));
        let (name, input) =
            resolved.map_err(|error| Error::new(Code::Model, "The model's call is unusable.").and(error.message()))?;
        blocks.push(
            object! { "type": "tool_use", "id": slot.call.get("id"), "name": name, "input": Json::parse(&input)? },
        );
    }
    let reason = match end {
        _ if !history.open.is_empty() => "toolUse",
        End::Length => "maxTokens",
        End::Refusal => "refusal",
        End::Done | End::Unfinished => "endTurn",
    };
    // Revisions before 2025-11-25 know only a single block.
    let blocks = Json::from(blocks);
    let content = if history.open.is_empty() { blocks.at(0) } else { blocks };
    Ok(object! { "role": "assistant", "content": content, "stopReason": reason })
}
