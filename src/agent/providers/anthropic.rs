//! Anthropic Messages.

use super::draft::{Draft, begin, index_of};
use super::failures::outage;
use super::messages::{Said, declaration, is_image};
use super::{Wire, Writers};
use crate::agent::content::text_block;
use crate::agent::history::message_from;
use crate::agent::limits::ANTHROPIC_MAX_TOKENS;
use crate::agent::shape::{Shape, concatenated, is_blank, parsed};
use crate::agent::{End, raw};
use crate::{Array, Json, Result, Text, object, text};

pub(super) const WIRE: Wire = Wire {
    name: "anthropic",
    home: "https://api.anthropic.com",
    path: "/messages",
    key_header: "x-api-key",
    usage: [
        "input_tokens+cache_creation_input_tokens+cache_read_input_tokens",
        "output_tokens",
        "cache_read_input_tokens",
    ],
    write: Writers { tools, user, assistant, results, body },
    read,
    finish,
};

fn tools(shown: &Json) -> Json {
    shown.each(|tool| declaration(&tool, "input_schema").into())
}

fn block(block: Json) -> Json {
    if !is_image(&block) {
        return block;
    }
    let source = object! { "type": "base64", "media_type": block.get("mimeType"), "data": block.get("data") };
    object! { "type": "image", "source": source }
}

fn user(content: Json) -> Json {
    crate::agent::user(content.each(block))
}

fn tool_use(call: &Json) -> Json {
    object! { "type": "tool_use", "id": call.get("id"), "name": call.get("name"), "input": call.get("input") }
}

fn assistant(said: &Said, written: &mut Array) {
    let content = said.parts(text_block(said.text.clone()), |block| block.is_a("tool_use"), tool_use);
    if !content.is_empty() {
        written.push(message_from("assistant", content));
    }
}

fn results(results: &Json, _: &Json, written: &mut Array) {
    written.push(crate::agent::user(results.each(|result| {
        object! {
            "type": "tool_result",
            "tool_use_id": result.get("toolCallId"),
            "content": result.get("content").each(block),
            "is_error": result.flag("isError").then_some(true),
        }
    })));
}

fn body(turn: Json) -> Json {
    let choice = turn.get("toolChoice").present();
    object! {
        "model": turn.get("model"),
        "max_tokens": turn.get("maxTokens").or(ANTHROPIC_MAX_TOKENS.into()),
        "temperature": turn.get("temperature"),
        "stop_sequences": turn.get("stopSequences"),
        "stream": true,
        "cache_control": object! { "type": "ephemeral" },
        "system": turn.get("system"),
        "tools": turn.get("tools"),
        "tool_choice": choice.map(|mode| object! { "type": if mode.is("required") { "any".into() } else { mode } }),
        "messages": turn.get("messages"),
    }
}

fn read(draft: &mut Draft, event: &Json, data: &Text) -> Result<()> {
    draft.count(event.get("usage").or(event.get("message").get("usage")));
    let (index, mut piece) = (index_of(event), event.get("delta"));
    if event.is_a("content_block_start") {
        piece = event.get("content_block");
        let has_input = !piece.get("input").keys().is_empty();
        let block = if has_input { piece.with("input", raw::at(data, "content_block.input")) } else { piece.clone() };
        // The signature is gathered below, like the text.
        begin(&mut draft.parts, index, &block.without("signature"), None)?;
    }
    if event.is_a("message_stop") {
        draft.is_closed = true;
    } else if let Some(reason) = piece.text("stop_reason") {
        draft.awaits_results = reason.is("tool_use");
        draft.end = Some(end(&reason)?);
    } else if let Some(part) = draft.parts.iter_mut().rfind(|part| part.index == index) {
        part.is_whole |= event.is_a("content_block_stop");
        let (text, thinking) = (piece.text("text"), piece.text("thinking"));
        part.text
            .append(&text.clone().or_else(|| thinking.clone()).unwrap_or_else(|| piece.text_or_empty("partial_json")));
        if let Some(more) = piece.text("signature") {
            part.fields = part.fields.with("signature", text!("{}{}", part.fields.text_or_empty("signature"), more));
        }
        if piece.has("citation") {
            part.citations.push(piece.get("citation"));
        }
        draft.say(text);
        draft.think(thinking);
    }
    Ok(())
}

fn end(reason: &Text) -> Result<End> {
    if reason.is("schema_enforcement_failed") {
        return Err(outage("The model's output broke its schema."));
    }
    Ok(if reason.is_one_of("max_tokens model_context_window_exceeded") {
        End::Length
    } else if reason.is("refusal") {
        End::Refusal
    } else if reason.is("pause_turn") {
        End::Unfinished
    } else {
        End::Done
    })
}

fn finish(draft: &mut Draft) {
    let mut blocks = Array::new();
    for part in &mut std::mem::take(&mut draft.parts) {
        let block = &part.fields;
        if block.has("input") && part.text.is_empty() {
            part.text = block.written("input");
        }
        if block.is_a("tool_use") {
            if !part.is_whole {
                draft.cut_short();
            }
            if draft.awaits_results {
                draft.calls.push(block.with("arguments", &part.text));
                blocks.push(block.without("input"));
            }
        } else if block.has("input") {
            blocks.push(block.with("input", parsed(&part.text).or(object! {})));
        } else if !block.is_a("text") {
            blocks.push(part.holding_text("thinking"));
        } else if !is_blank(&part.text) {
            let citations = concatenated(&block.get("citations"), &std::mem::take(&mut part.citations).into());
            // A request's citations have no `file_id`.
            let citations = citations.each(|citation| citation.without("file_id")).filled();
            blocks.push(part.holding_text("text").with("citations", citations));
        }
    }
    draft.native.set("parts", blocks);
    if draft.end == Some(End::Unfinished) {
        draft.native.set("unfinished", true);
    }
}
