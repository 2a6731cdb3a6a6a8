//! Anthropic Messages.

use super::Wire;
use super::draft::{Draft, begin};
use super::request::{Context, Said, filled};
use crate::agent::content::text_block;
use crate::agent::limits::ANTHROPIC_MAX_TOKENS;
use crate::agent::outcome::tokens;
use crate::agent::{End, ModelRequest, Usage, raw};
use crate::{Json, Object, Result, Text, object};

pub(super) const WIRE: Wire = Wire { name: "anthropic", tools, user, assistant, results, body, read, finish };

fn tools(shown: &Json) -> Json {
    shown
        .items()
        .map(|tool| tool.with("input_schema", tool.get("inputSchema")).with("inputSchema", Json::default()))
        .collect()
}

fn blocks(content: &Json) -> Json {
    let image = |block: Json| {
        let source = object! { "type": "base64", "media_type": block.get("mimeType"), "data": block.get("data") };
        object! { "type": "image", "source": source }
    };
    content.items().map(|block| if block.has("data") { image(block) } else { block }).collect()
}

fn user(content: &Json) -> Json {
    object! { "role": "user", "content": blocks(content) }
}

fn tool_use(block: &Json, call: &Json) -> Json {
    let block = Object::from(block).with("type", "tool_use").with("id", call.get("id"));
    block.with("name", call.get("name")).with("input", call.get("input")).into()
}

fn assistant(said: &Said) -> Vec<Json> {
    let content = said.echo(|block| block.get("type").is("tool_use"), tool_use).unwrap_or_else(|| {
        let text = (!said.text.is_empty()).then(|| text_block(&said.text));
        text.into_iter().chain(said.calls.iter().map(|call| tool_use(&Json::default(), call))).collect()
    });
    Vec::from_iter(filled(content.into()).map(|content| object! { "role": "assistant", "content": content }))
}

fn results(results: &[Json], _: &Context) -> Vec<Json> {
    let block = |result: &Json| {
        object! {
            "type": "tool_result",
            "tool_use_id": result.get("toolCallId"),
            "content": blocks(&result.get("content")),
            "is_error": result.flag("isError").then_some(true),
        }
    };
    vec![object! { "role": "user", "content": results.iter().map(block).collect::<Json>() }]
}

fn body(messages: Vec<Json>, request: &ModelRequest, context: &Context) -> Json {
    let choice = request.tool_choice.as_ref().filter(|_| !request.tools.is_empty());
    let choice = choice.map(|mode| object! { "type": if mode.is("required") { "any".into() } else { mode.clone() } });
    object! {
        "model": &context.model,
        "max_tokens": context.max_tokens.unwrap_or(ANTHROPIC_MAX_TOKENS),
        "stream": true,
        "cache_control": object! { "type": "ephemeral" },
        "system": request.system.clone(),
        "tools": filled(tools(&request.tools)),
        "tool_choice": choice,
        "messages": messages,
    }
}

fn read(draft: &mut Draft, event: &Json, data: &Text) -> Result<()> {
    let (kind, index, delta) = (event.get("type"), event.count("index"), event.get("delta"));
    if let Some(usage) = event.get("usage").or(event.get("message").get("usage")).present() {
        draft.notes.set("usage", Object::from(&draft.notes.get("usage")).merge(&usage.without_nulls()));
    }
    if kind.is("content_block_start") {
        let mut block = event.get("content_block");
        draft.say(block.text("text"));
        draft.think(block.text("thinking"));
        if !block.get("input").keys().is_empty() {
            block = block.with("input", raw::at(&String::from(data.clone()), &["content_block", "input"]));
        }
        begin(&mut draft.parts, index, &block, block.text("text").or_else(|| block.text("thinking")))?;
    } else if kind.is("message_stop") {
        draft.is_closed = true;
    } else if let Some(reason) = delta.string("stop_reason") {
        draft.notes.set("mayCall", reason == "tool_use");
        draft.end = Some(match reason.as_str() {
            "max_tokens" | "model_context_window_exceeded" => End::Length,
            "refusal" => End::Refusal,
            "schema_enforcement_failed" => {
                return Err(super::exchange::passing("The model's output broke its schema."));
            }
            "pause_turn" => End::Unfinished,
            _ => End::Done,
        });
    } else if let Some(part) = draft.parts.iter_mut().rfind(|part| part.index == index) {
        part.is_whole |= kind.is("content_block_stop");
        ["text", "thinking", "partial_json"]
            .iter()
            .filter_map(|key| delta.text(key))
            .for_each(|it| part.text.append(&it));
        if let Some(more) = delta.text("signature") {
            let mut signature = part.fields.get("signature").into_text().unwrap_or_default();
            signature.append(&more);
            part.fields.set("signature", signature);
        }
        draft.say(delta.text("text"));
        draft.think(delta.text("thinking"));
    }
    Ok(())
}

fn finish(draft: &mut Draft) {
    let (notes, mut blocks) = (Json::from(std::mem::take(&mut draft.notes)), Vec::new());
    let usage = notes.get("usage");
    draft.turn.usage = Usage {
        input_tokens: tokens(&usage, &["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"]),
        output_tokens: tokens(&usage, &["output_tokens"]),
        cached_input_tokens: tokens(&usage, &["cache_read_input_tokens"]),
    };
    for mut part in draft.parts.drain(..) {
        let (kind, input) = (part.fields.get("type"), part.fields.get("input"));
        if !input.is_null() && part.text.is_empty() {
            part.text = input.to_text();
        }
        if kind.is("tool_use") {
            if !part.is_whole && draft.turn.end == End::Done {
                draft.turn.end = End::Length;
            }
            if !notes.flag("mayCall") {
                continue;
            }
            draft
                .turn
                .calls
                .push(object! { "id": part.fields.get("id"), "name": part.fields.get("name"), "arguments": part.text });
            part.fields.remove("input");
        } else if !input.is_null() {
            part.fields.set("input", Json::parse(&part.text).unwrap_or(object! {}));
        } else if kind.is("thinking") {
            part.fields.set("thinking", part.text);
        } else if kind.is("text") {
            if part.text.excerpt(1_000).trimmed().is_empty() {
                continue;
            }
            part.fields.set("text", part.text);
        }
        blocks.push(Json::from(part.fields));
    }
    draft.notes.set("parts", blocks);
    draft.notes.set("unfinished", (draft.turn.end == End::Unfinished).then_some(true));
}
