//! Chat Completions, with the quirks of the servers that are compatible with it.

use super::draft::{Draft, Part, begin, index_of};
use super::failures::{NO_REASON, outage};
use super::messages::{Said, data_url, declaration, flagged, images, is_image, text_or_parts};
use super::{Wire, Writers};
use crate::agent::content::{append_line, text_block, text_of};
use crate::agent::history::message_from;
use crate::agent::shape::{Shape, concatenated};
use crate::agent::{End, raw};
use crate::{Array, Json, Object, Result, Text, object, text};

pub(super) const WIRE: Wire = Wire {
    name: "chat",
    home: "https://api.openai.com",
    path: "/chat/completions",
    key_header: "authorization",
    usage: ["prompt_tokens", "completion_tokens", "prompt_tokens_details.cached_tokens"],
    write: Writers { tools, user, assistant, results, body },
    read,
    finish,
};

fn tools(shown: &Json) -> Json {
    shown.each(|tool| object! { "type": "function", "function": declaration(&tool, "parameters") })
}

fn part(block: Json) -> Json {
    if !is_image(&block) {
        return block;
    }
    object! { "type": "image_url", "image_url": object! { "url": data_url(&block) } }
}

fn user(content: Json) -> Json {
    crate::agent::user(text_or_parts(content, part))
}

fn assistant(said: &Said, written: &mut Array) {
    let mut calls = Array::new();
    for call in said.calls.items() {
        let function = object! { "name": call.get("name"), "arguments": call.get("arguments") };
        let extra = said.native.get("parts").at(calls.len()).get("extra_content");
        calls.push(object! { "id": call.get("id"), "type": "function", "function": function, "extra_content": extra });
    }
    if !calls.is_empty() || !said.text.is_empty() {
        let content = if said.text.is_empty() { Json::null() } else { Json::from(&said.text) };
        let message = object! { "role": "assistant", "content": content, "tool_calls": Json::from(calls).filled() };
        written.push(said.native.get("fields").merged(&message));
    }
}

/// A tool's message holds only text, so images follow in one from the user.
fn results(results: &Json, _: &Json, written: &mut Array) {
    let mut pictures = Array::new();
    for result in results.items() {
        let (id, own_pictures, mut text) = (result.get("toolCallId"), images(&result), text_of(flagged(&result)));
        if !own_pictures.is_empty() {
            append_line(&mut text, "[Its images are in the next message from the user.]".into());
            pictures.push(text_block(text!("The images from tool call \"{}\":", &id)));
            pictures.append(&own_pictures);
        }
        written.push(object! { "role": "tool", "tool_call_id": id, "content": text });
    }
    if !pictures.is_empty() {
        written.push(user(pictures.into()));
    }
}

fn body(turn: Json) -> Json {
    let mut messages = turn.get("messages");
    if turn.has("system") {
        messages = concatenated(&message_from("system", turn.get("system")).listed(), &messages);
    }
    object! {
        "model": turn.get("model"),
        (if turn.flag("isOpenAi") { "max_completion_tokens" } else { "max_tokens" }): turn.get("maxTokens"),
        "temperature": turn.get("temperature"),
        "stop": turn.get("stopSequences"),
        "stream": true,
        "stream_options": object! { "include_usage": true },
        "tools": turn.get("tools"),
        "tool_choice": turn.get("toolChoice"),
        "messages": messages,
    }
}

fn read(draft: &mut Draft, event: &Json, data: &Text) -> Result<()> {
    draft.count(event.get("usage"));
    let choice = event.get("choices").at(0);
    if index_of(&choice).is_some_and(|index| index.get() > 1) {
        return Ok(());
    }
    let delta = choice.get("delta");
    let refusal = delta.given("refusal");
    draft.has_refused |= refusal.is_some();
    draft.echoes_reasoning |= delta.has("reasoning_content");
    draft.think(delta.text("reasoning_content").or_else(|| delta.text("reasoning")));
    draft.say(Some(text_of(delta.get("content"))));
    draft.say(refusal);
    for detail in delta.get("reasoning_details").items() {
        read_detail(&mut draft.details, &detail)?;
    }
    let (calls, mut written) = (delta.get("tool_calls"), Json::default());
    for position in 0..calls.len() {
        let call = calls.at(position);
        let mut arguments = call.get("function").get("arguments");
        if arguments.is_object() {
            if written.is_null() {
                written = raw::elements_at(data, "choices.0.delta.tool_calls");
            }
            arguments = raw::at(&written.at(position).to_text(), "function.arguments").into();
        }
        read_call(&mut draft.parts, &call, arguments.into_text().unwrap_or_default())?;
    }
    let Some(reason) = choice.given("finish_reason") else { return Ok(()) };
    if reason.is("error") {
        return Err(outage(NO_REASON));
    }
    draft.end = Some(if reason.is_one_of("length model_length") {
        End::Length
    } else if reason.is("content_filter") {
        End::Refusal
    } else {
        draft.end.unwrap_or(End::Done)
    });
    Ok(())
}

/// Whether `text` is a finished object. Its end is looked at first, so that it isn't parsed again for each piece.
fn is_finished(text: &Text) -> bool {
    text.tail(text.len().saturating_sub(8)).has("}") && Json::parse(text).is_ok()
}

/// Whether a part and a piece both have the text `key`, and the same one.
fn shares(part: &Part, piece: &Json, key: &str) -> bool {
    piece.has(key) && part.fields.written(key) == piece.written(key)
}

/// Indexes and ids may each be missing, empty or repeated, so a piece is placed by all that it has.
fn read_call(parts: &mut Vec<Part>, call: &Json, arguments: Text) -> Result<()> {
    let index = index_of(call);
    let mut piece = object! {
        "id": call.given("id"),
        "name": call.get("function").given("name"),
        "extra_content": call.get("extra_content").present(),
    };
    // The last part at this index with the same id, or else the last at this index.
    let (mut found, mut is_known) = (None, false);
    for part in parts.iter_mut().filter(|part| index.is_none() || part.index == index) {
        let has_same_id = shares(part, &piece, "id");
        if has_same_id || !is_known {
            (found, is_known) = (Some(part), has_same_id);
        }
    }
    if let Some(part) = found {
        let (opens, is_named_again) = (arguments.starts_with("{"), shares(part, &piece, "name"));
        let has_new_id = piece.has("id") && !is_known;
        // Some servers make up a new id for each piece.
        let is_midway = || !opens && !arguments.is_empty() && !part.text.is_empty() && !is_finished(&part.text);
        let names_another =
            piece.has("name") && part.fields.has("name") && (!is_named_again || (has_new_id && !is_midway()));
        if !names_another {
            // A name after finished arguments may close this call or open the next, which only fresh arguments can tell.
            part.is_whole |= is_named_again && (opens || arguments.is_empty()) && is_finished(&part.text);
            if !part.is_whole || !opens {
                part.fields = piece.merged(&part.fields);
                part.text.append(&arguments);
                return Ok(());
            }
            if is_known && index.is_some() && part.text == arguments {
                return Ok(());
            }
            piece = part.fields.with("extra_content", piece.get("extra_content"));
        }
    }
    begin(parts, index, &piece, Some(arguments))
}

/// OpenRouter streams each block of reasoning in pieces, and wants it back whole.
fn read_detail(details: &mut Vec<Part>, detail: &Json) -> Result<()> {
    let (index, text) = (index_of(detail), detail.text("text").unwrap_or_else(|| detail.text_or_empty("summary")));
    let continues = |last: &&mut Part| {
        !detail.has("data") && last.index == index && last.fields.written("type") == detail.written("type")
    };
    let Some(last) = details.last_mut().filter(continues) else { return begin(details, index, detail, Some(text)) };
    last.text.append(&text);
    let mut fields = Object::from(&last.fields);
    for (name, value) in detail.entries() {
        if !value.is_null() && !value.is("") {
            fields.set_member(&name, value);
        }
    }
    last.fields = fields.into();
    Ok(())
}

fn finish(draft: &mut Draft) {
    let (mut extras, mut has_extras, mut details) = (Array::new(), false, Array::new());
    for part in &draft.parts {
        has_extras |= part.fields.has("extra_content");
        extras.push(object! { "extra_content": part.fields.get("extra_content") });
        draft.calls.push(part.holding_text("arguments"));
    }
    for detail in &draft.details {
        details.push(detail.holding_text(if detail.fields.has("summary") { "summary" } else { "text" }));
    }
    if draft.echoes_reasoning || !details.is_empty() {
        let reasoning = draft.echoes_reasoning.then_some(&draft.reasoning);
        let fields = object! { "reasoning_content": reasoning, "reasoning_details": Json::from(details).filled() };
        draft.native.set("fields", fields);
    }
    if has_extras {
        draft.native.set("parts", extras);
    }
}
