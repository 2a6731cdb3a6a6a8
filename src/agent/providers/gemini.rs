//! Gemini's `streamGenerateContent`.

use super::draft::{Draft, begin};
use super::failures::{model_error, outage};
use super::messages::{Said, declaration, images, is_image};
use super::{Wire, Writers};
use crate::agent::content::text_of;
use crate::agent::shape::Shape;
use crate::agent::{End, raw};
use crate::{Array, Json, Result, Text, object, text};

pub(super) const WIRE: Wire = Wire {
    name: "gemini",
    home: "https://generativelanguage.googleapis.com",
    path: ":streamGenerateContent",
    key_header: "x-goog-api-key",
    usage: ["promptTokenCount", "candidatesTokenCount+thoughtsTokenCount", "cachedContentTokenCount"],
    write: Writers { tools, user, assistant, results, body },
    read,
    finish,
};

fn tools(shown: &Json) -> Json {
    if shown.is_empty() {
        return Array::new().into();
    }
    let declared = shown.each(|tool| declaration(&tool, "parametersJsonSchema").into());
    object! { "functionDeclarations": declared }.listed()
}

fn part(block: Json) -> Json {
    if !is_image(&block) {
        return object! { "text": block.get("text") };
    }
    object! { "inlineData": object! { "mimeType": block.get("mimeType"), "data": block.get("data") } }
}

fn message(role: &str, parts: Json) -> Json {
    object! { "role": role, "parts": parts }
}

fn user(content: Json) -> Json {
    message("user", content.each(part))
}

fn is_call(part: &Json) -> bool {
    part.has("functionCall")
}

fn function_call(call: &Json) -> Json {
    object! {
        "functionCall": object! { "id": call.get("id"), "name": call.get("name"), "args": call.get("input") },
        // Google's stand-in for the signature of a call that another model made.
        "thoughtSignature": call.flag("needsSignature").then_some("skip_thought_signature_validator"),
    }
}

fn assistant(said: &Said, written: &mut Array) {
    let parts = said.parts(object! { "text": &said.text }, is_call, function_call);
    if !parts.is_empty() {
        written.push(message("model", parts));
    }
}

fn results(results: &Json, turn: &Json, written: &mut Array) {
    // Before its third generation, Gemini takes images only beside the responses.
    let is_older = turn.written("model").has_any(&["gemini-1.", "gemini-2."]);
    let (mut parts, mut beside) = (Array::new(), Array::new());
    for result in results.items() {
        let mut pictures = images(&result).each(part);
        if is_older {
            beside.append(&std::mem::take(&mut pictures));
        }
        // Always text, since a `$ref` key anywhere in an object would fail the request.
        let response =
            object! { (if result.flag("isError") { "error" } else { "output" }): text_of(result.get("content")) };
        let response = object! {
            "id": result.get("toolCallId"), "name": result.get("name"), "response": response, "parts": pictures.filled(),
        };
        parts.push(object! { "functionResponse": response });
    }
    parts.append(&beside.into());
    written.push(message("user", parts.into()));
}

fn body(turn: Json) -> Json {
    let mode = turn.get("toolChoice").present().filter(|mode| !mode.is("auto"));
    let calling = mode.map(|mode| object! { "mode": if mode.is("none") { "NONE" } else { "ANY" } });
    let generation = object! {
        "maxOutputTokens": turn.get("maxTokens"),
        "temperature": turn.get("temperature"),
        "stopSequences": turn.get("stopSequences"),
    };
    object! {
        "systemInstruction": turn.text("system").map(|text| object! { "parts": object! { "text": text }.listed() }),
        "generationConfig": (!generation.keys().is_empty()).then_some(generation),
        "tools": turn.get("tools"),
        "toolConfig": calling.map(|config| object! { "functionCallingConfig": config }),
        "contents": turn.get("messages"),
    }
}

fn read(draft: &mut Draft, event: &Json, data: &Text) -> Result<()> {
    draft.count(event.get("usageMetadata"));
    let candidate = event.get("candidates").at(0);
    let parts = candidate.get("content").get("parts");
    let written = if parts.any(|part| is_call(&part)) {
        raw::elements_at(data, "candidates.0.content.parts")
    } else {
        Json::default()
    };
    for position in 0..parts.len() {
        read_part(draft, &parts.at(position), &written.at(position))?;
    }
    match candidate.given("finishReason") {
        Some(reason) if !reason.is("FINISH_REASON_UNSPECIFIED") => draft.end = Some(end(&reason)?),
        None if event.get("promptFeedback").has("blockReason") => draft.end = Some(End::Refusal),
        _ => {}
    }
    Ok(())
}

fn end(reason: &Text) -> Result<End> {
    if reason.is("STOP") {
        Ok(End::Done)
    } else if reason.is_one_of("MAX_TOKENS CONTINUATION") {
        Ok(End::Length)
    } else if reason.starts_with("MALFORMED_") {
        Err(outage("The model's output is malformed."))
    } else if reason.is_one_of("UNEXPECTED_TOOL_CALL MISSING_THOUGHT_SIGNATURE TOO_MANY_TOOL_CALLS OTHER") {
        Err(model_error(text!("The model stopped with {}.", reason)))
    } else {
        // The many other reasons are filters.
        Ok(End::Refusal)
    }
}

fn read_part(draft: &mut Draft, part: &Json, written: &Json) -> Result<()> {
    let call = part.get("functionCall");
    if call.is_object() {
        draft.calls.push(call.with("arguments", raw::at(&written.to_text(), "functionCall.args")));
        if call.has("id") {
            draft.native.set("hasIds", true);
        }
        return begin(&mut draft.parts, None, &part.with("functionCall", object! {}), None);
    }
    let (text, is_thought) = (part.text("text"), part.flag("thought"));
    if is_thought {
        draft.think(text.clone());
    } else {
        draft.say(text.clone());
    }
    // A signature stays on the part that it came with, so only unsigned text is joined.
    let unsigned = text.filter(|_| !part.has("thoughtSignature"));
    match (&unsigned, draft.parts.last_mut()) {
        (Some(text), _) if text.is_empty() => {}
        (Some(text), Some(last)) if !last.text.is_empty() && last.fields.flag("thought") == is_thought => {
            last.text.append(text);
        }
        _ => return begin(&mut draft.parts, None, part, unsigned),
    }
    Ok(())
}

fn finish(draft: &mut Draft) {
    let mut parts = Array::new();
    for part in &draft.parts {
        parts.push(part.holding_text("text"));
    }
    draft.native.set("parts", parts);
}
