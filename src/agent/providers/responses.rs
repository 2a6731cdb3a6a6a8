//! OpenAI Responses, with nothing stored at the provider.

use super::draft::{Draft, begin};
use super::failures::{NO_REASON, outage};
use super::messages::{Said, data_url, declaration, flagged, is_image, text_or_parts};
use super::{Wire, Writers, chat};
use crate::agent::End;
use crate::agent::shape::Shape;
use crate::{Array, Json, Result, Text, object};

pub(super) const WIRE: Wire = Wire {
    name: "responses",
    home: chat::WIRE.home,
    path: "/responses",
    key_header: "authorization",
    usage: ["input_tokens", "output_tokens", "input_tokens_details.cached_tokens"],
    write: Writers { tools, user, assistant, results, body },
    read,
    finish,
};

fn tools(shown: &Json) -> Json {
    shown.each(|tool| declaration(&tool, "parameters").with("type", "function").with("strict", false).into())
}

fn part(block: Json) -> Json {
    if !is_image(&block) {
        return block.with("type", "input_text");
    }
    object! { "type": "input_image", "image_url": data_url(&block), "detail": "auto" }
}

fn user(content: Json) -> Json {
    crate::agent::user(text_or_parts(content, part))
}

fn is_call(item: &Json) -> bool {
    item.is_a("function_call")
}

fn function_call(call: &Json) -> Json {
    object! {
        "type": "function_call", "call_id": call.get("id"), "name": call.get("name"), "arguments": call.get("arguments"),
    }
}

fn assistant(said: &Said, written: &mut Array) {
    let text = object! { "type": "message", "role": "assistant", "content": &said.text };
    written.append(&said.parts(text, is_call, function_call));
}

fn results(results: &Json, _: &Json, written: &mut Array) {
    written.append(&results.each(|result| {
        let output = text_or_parts(flagged(&result), part);
        object! { "type": "function_call_output", "call_id": result.get("toolCallId"), "output": output }
    }));
}

fn body(turn: Json) -> Json {
    object! {
        "model": turn.get("model"),
        "max_output_tokens": turn.get("maxTokens"),
        "temperature": turn.get("temperature"),
        "stream": true,
        "store": false,
        "instructions": turn.get("system"),
        "tools": turn.get("tools"),
        "tool_choice": turn.get("toolChoice"),
        "input": turn.get("messages"),
    }
}

fn read(draft: &mut Draft, event: &Json, _: &Text) -> Result<()> {
    let Some(kind) = event.text_or_empty("type").strip_prefix("response.") else { return Ok(()) };
    if kind.is("output_text.delta") || kind.is("refusal.delta") {
        draft.say(event.text("delta"));
    } else if kind.is("reasoning_summary_text.delta") || kind.is("reasoning_text.delta") {
        draft.think(event.text("delta"));
    } else if kind.is("output_item.done") {
        return begin(&mut draft.parts, None, &event.get("item"), None);
    } else if kind.is("failed") {
        return Err(outage(NO_REASON));
    } else if kind.is("completed") || kind.is("incomplete") {
        let response = event.get("response");
        draft.count(response.get("usage"));
        draft.has_refused = response.get("incomplete_details").get("reason").is("content_filter");
        draft.end = Some(if kind.is("incomplete") || is_incomplete(&response) { End::Length } else { End::Done });
        draft.is_closed = true;
        if draft.parts.is_empty() {
            for item in response.get("output").items() {
                begin(&mut draft.parts, None, &item, None)?;
            }
        }
    }
    Ok(())
}

fn is_incomplete(item: &Json) -> bool {
    item.get("status").is("incomplete")
}

fn finish(draft: &mut Draft) {
    let (mut items, mut reasoning, was_streamed) = (Array::new(), Array::new(), !draft.text.is_empty());
    for part in &std::mem::take(&mut draft.parts) {
        let item = &part.fields;
        if item.is_a("reasoning") {
            // With nothing stored, a bare id refers to nothing.
            if item.has("encrypted_content") || !item.get("content").is_empty() {
                reasoning.push(item);
            }
            continue;
        }
        // Reasoning is refused without the item that it led to, so it is kept only now.
        items.append(&std::mem::take(&mut reasoning).into());
        items.push(if is_call(item) { item.without("arguments") } else { item.clone() });
        if is_call(item) {
            if is_incomplete(item) {
                draft.cut_short();
            }
            draft.calls.push(item.with("id", item.get("call_id")));
        } else if item.is_a("message") {
            for block in item.get("content").items() {
                draft.has_refused |= block.is_a("refusal");
                if !was_streamed {
                    draft.say(block.text("text").or_else(|| block.text("refusal")));
                }
            }
        }
    }
    draft.native.set("parts", items);
}
