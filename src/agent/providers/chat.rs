//! Chat Completions, with the quirks of the servers that are compatible with it.

use super::Wire;
use super::draft::{Draft, Part, begin};
use super::request::{Context, Said, data_url, filled, flagged, images};
use crate::agent::content::{append_line, text_block, text_of};
use crate::agent::outcome::tokens;
use crate::agent::{End, ModelRequest, Usage, raw};
use crate::{Json, Kind, Object, Result, Text, object};

pub(super) const WIRE: Wire = Wire { name: "chat", tools, user, assistant, results, body, read, finish };

pub(super) fn function(tool: &Json) -> Json {
    object! { "name": tool.get("name"), "description": tool.get("description"), "parameters": tool.get("inputSchema") }
}

fn tools(shown: &Json) -> Json {
    shown.items().map(|tool| object! { "type": "function", "function": function(&tool) }).collect()
}

fn user(content: &Json) -> Json {
    let image = |block: Json| object! { "type": "image_url", "image_url": object! { "url": data_url(&block) } };
    let content: Json = match images(content).next() {
        Some(_) => content.items().map(|block| if block.has("data") { image(block) } else { block }).collect(),
        None => text_of(content).into(),
    };
    object! { "role": "user", "content": content }
}

fn assistant(said: &Said) -> Vec<Json> {
    let mut calls = Vec::new();
    for call in &said.calls {
        let function = object! { "name": call.get("name"), "arguments": call.get("arguments") };
        let extra = said.native.get("parts").at(calls.len()).get("extra_content");
        calls.push(object! { "id": call.get("id"), "type": "function", "function": function, "extra_content": extra });
    }
    if calls.is_empty() && said.text.is_empty() {
        return Vec::new();
    }
    let content = if said.text.is_empty() { Json::null() } else { Json::from(&said.text) };
    let message = object! { "role": "assistant", "content": content, "tool_calls": filled(calls.into()) };
    vec![Object::from(&said.native.get("fields")).merge(&message).into()]
}

/// A tool's message holds only text, so images follow in one from the user.
fn results(results: &[Json], _: &Context) -> Vec<Json> {
    let (mut messages, mut pictures) = (Vec::new(), Vec::new());
    for result in results {
        let (id, content) = (result.get("toolCallId"), flagged(result));
        let mut text = text_of(&content);
        if images(&content).next().is_some() {
            append_line(&mut text, &"[Its images are in the next message from the user.]".into());
            pictures.push(text_block(format!("The images from tool call {id}:")));
            pictures.extend(images(&content));
        }
        messages.push(object! { "role": "tool", "tool_call_id": id, "content": text });
    }
    messages.extend(filled(pictures.into()).as_ref().map(user));
    messages
}

fn body(mut messages: Vec<Json>, request: &ModelRequest, context: &Context) -> Json {
    if let Some(system) = &request.system {
        messages.insert(0, object! { "role": "system", "content": system });
    }
    object! {
        "model": &context.model,
        (if context.is_openai { "max_completion_tokens" } else { "max_tokens" }): context.max_tokens,
        "stream": true,
        "stream_options": object! { "include_usage": true },
        "tools": filled(tools(&request.tools)),
        "tool_choice": request.tool_choice.clone().filter(|_| !request.tools.is_empty()),
        "messages": messages,
    }
}

fn read(draft: &mut Draft, event: &Json, data: &Text) -> Result<()> {
    if let Some(usage) = event.get("usage").present() {
        draft.turn.usage = Usage {
            input_tokens: tokens(&usage, &["prompt_tokens"]),
            output_tokens: tokens(&usage, &["completion_tokens"]),
            cached_input_tokens: tokens(&usage.get("prompt_tokens_details"), &["cached_tokens"]),
        };
    }
    let choice = event.get("choices").at(0);
    if choice.count("index").is_some_and(|index| index > 0) {
        return Ok(());
    }
    let delta = choice.get("delta");
    if delta.has("reasoning_content") {
        draft.notes.set("echoesReasoning", true);
    }
    draft.think(delta.text("reasoning_content").or_else(|| delta.text("reasoning")));
    draft.say(Some(text_of(&delta.get("content"))));
    if let Some(refusal) = delta.text("refusal").filter(|text| !text.is_empty()) {
        draft.notes.set("hasRefused", true);
        draft.say(Some(refusal));
    }
    delta.get("reasoning_details").items().try_for_each(|detail| read_detail(&mut draft.details, &detail))?;
    for (position, call) in delta.get("tool_calls").items().enumerate() {
        let arguments = match call.get("function").get("arguments") {
            arguments if arguments.kind() != Kind::Object => arguments.into_text().unwrap_or_default(),
            _ => {
                let data = String::from(data.clone());
                let calls = raw::children(raw::at(&data, &["choices", "0", "delta", "tool_calls"]));
                raw::at(calls.get(position).unwrap_or(&""), &["function", "arguments"]).into()
            }
        };
        read_call(&mut draft.parts, &call, arguments)?;
    }
    match choice.string_or_empty("finish_reason").as_str() {
        "" => {}
        "error" => return Err(super::exchange::passing("The model failed, and gave no reason.")),
        "length" | "model_length" => draft.end = Some(End::Length),
        "content_filter" => draft.end = Some(End::Refusal),
        _ => draft.end = draft.end.or(Some(End::Done)),
    }
    Ok(())
}

/// Whether `text` is a finished object. Its end is looked at first, so that it isn't parsed again for each piece.
fn is_finished(text: &Text) -> bool {
    text.slice(text.len().saturating_sub(8), text.len()).find("}", 0).is_some() && Json::parse(text).is_ok()
}

/// Indexes and ids may each be missing, empty or repeated, so a piece is placed by all that it has.
fn read_call(parts: &mut Vec<Part>, call: &Json, arguments: Text) -> Result<()> {
    let given = |json: &Json, key| json.text(key).filter(|text| !text.is_empty());
    let (index, id, name) = (call.count("index"), given(call, "id"), given(&call.get("function"), "name"));
    let has = |part: &Part, key, value: &Option<Text>| value.is_some() && part.fields.get(key).into_text() == *value;
    let is_here = |part: &Part| index.is_none() || part.index == index;
    let known = parts.iter().rposition(|part| is_here(part) && has(part, "id", &id));
    let fields =
        object! { "id": id.clone(), "name": name.clone(), "extra_content": call.get("extra_content").present() };
    let Some(part) = known.or_else(|| parts.iter().rposition(is_here)).and_then(|position| parts.get_mut(position))
    else {
        return begin(parts, index, &fields, Some(arguments));
    };
    let (opens, is_named_again) = (arguments.starts_with("{"), has(part, "name", &name));
    let has_new_id = id.is_some() && known.is_none();
    // Some servers make up a new id for each piece.
    let is_midway = || !opens && !arguments.is_empty() && !part.text.is_empty() && !is_finished(&part.text);
    if name.is_some() && !part.fields.get("name").is_null() && (!is_named_again || (has_new_id && !is_midway())) {
        return begin(parts, index, &fields, Some(arguments));
    }
    // A name after finished arguments may close this call or open the next, which only fresh arguments can tell.
    part.is_whole |= is_named_again && (opens || arguments.is_empty()) && is_finished(&part.text);
    if part.is_whole && opens {
        let is_repeat = known.is_some() && index.is_some() && part.text == arguments;
        let fields = fields.with("name", part.fields.get("name")).with("id", part.fields.get("id"));
        return if is_repeat { Ok(()) } else { begin(parts, index, &fields, Some(arguments)) };
    }
    part.fields = Object::from(&fields).merge(&std::mem::take(&mut part.fields).into());
    part.text.append(&arguments);
    Ok(())
}

/// OpenRouter streams each block of reasoning in pieces, and wants it back whole.
fn read_detail(details: &mut Vec<Part>, detail: &Json) -> Result<()> {
    let (index, kind, text) =
        (detail.count("index"), detail.get("type"), detail.text("text").or_else(|| detail.text("summary")));
    let continues = |last: &&mut Part| !detail.has("data") && last.index == index && last.fields.get("type") == kind;
    let Some(last) = details.last_mut().filter(continues) else { return begin(details, index, detail, text) };
    last.text.append(&text.unwrap_or_default());
    for (name, value) in detail.without_nulls().entries().filter(|(_, value)| !value.is("")) {
        last.fields.set_member(&name, value);
    }
    Ok(())
}

fn finish(draft: &mut Draft) {
    let notes = Json::from(std::mem::take(&mut draft.notes));
    if notes.flag("hasRefused") {
        draft.turn.end = End::Refusal;
    }
    let mut extras = Vec::new();
    for part in draft.parts.drain(..) {
        extras.push(object! { "extra_content": part.fields.get("extra_content") });
        draft.turn.calls.push(part.fields.with("arguments", part.text).into());
    }
    let whole = |Part { fields, text, .. }| {
        let key = if fields.get("summary").is_null() { "text" } else { "summary" };
        Json::from(if text.is_empty() { fields } else { fields.with(key, text) })
    };
    let fields = object! {
        "reasoning_content": notes.flag("echoesReasoning").then_some(&draft.reasoning),
        "reasoning_details": filled(draft.details.drain(..).map(whole).collect()),
    };
    draft.notes.set("fields", (!fields.keys().is_empty()).then_some(fields));
    draft.notes.set("parts", extras.iter().any(|extra| extra.has("extra_content")).then_some(extras));
}
