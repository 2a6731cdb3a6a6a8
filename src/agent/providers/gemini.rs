//! Gemini's `streamGenerateContent`.

use super::Wire;
use super::draft::{Draft, begin};
use super::request::{Context, Said, filled, images};
use crate::agent::content::text_of;
use crate::agent::outcome::tokens;
use crate::agent::{End, ModelRequest, Usage, raw};
use crate::{Code, Error, Json, Result, Text, object};

pub(super) const WIRE: Wire = Wire { name: "gemini", tools, user, assistant, results, body, read, finish };

/// Google's stand-in for the signature of a call that another model made.
const FOREIGN_SIGNATURE: &str = "skip_thought_signature_validator";

fn tools(shown: &Json) -> Json {
    let declare =
        |tool: Json| tool.with("parametersJsonSchema", tool.get("inputSchema")).with("inputSchema", Json::default());
    filled(shown.items().map(declare).collect())
        .map(|all| object! { "functionDeclarations": all })
        .into_iter()
        .collect()
}

fn part(block: Json) -> Json {
    match block.text("text") {
        Some(text) => object! { "text": text },
        None => object! { "inlineData": object! { "mimeType": block.get("mimeType"), "data": block.get("data") } },
    }
}

fn user(content: &Json) -> Json {
    object! { "role": "user", "parts": content.items().map(part).collect::<Json>() }
}

fn function_call(part: &Json, call: &Json) -> Json {
    part.with("functionCall", object! { "id": call.get("id"), "name": call.get("name"), "args": call.get("input") })
}

fn assistant(said: &Said) -> Vec<Json> {
    let parts = said.echo(|part| part.has("functionCall"), function_call).unwrap_or_else(|| {
        let mut signed = object! { "thoughtSignature": FOREIGN_SIGNATURE };
        let calls = said.calls.iter().map(|call| function_call(&std::mem::take(&mut signed), call));
        (!said.text.is_empty()).then(|| object! { "text": &said.text }).into_iter().chain(calls).collect()
    });
    Vec::from_iter(filled(parts.into()).map(|parts| object! { "role": "model", "parts": parts }))
}

fn results(results: &[Json], context: &Context) -> Vec<Json> {
    // Before its third generation, Gemini takes images only beside the responses.
    let is_older = ["gemini-1.", "gemini-2."].iter().any(|family| context.model.find(family, 0).is_some());
    let (mut parts, mut beside) = (Vec::new(), Vec::new());
    for result in results {
        let content = result.get("content");
        let mut pictures: Vec<Json> = images(&content).map(part).collect();
        if is_older {
            beside.append(&mut pictures);
        }
        // Always text, since a `$ref` key anywhere in an object would fail the request.
        let response = object! { (if result.flag("isError") { "error" } else { "output" }): text_of(&content) };
        let response = object! {
            "id": result.get("toolCallId"), "name": result.get("name"), "response": response, "parts": filled(pictures.into()),
        };
        parts.push(object! { "functionResponse": response });
    }
    parts.append(&mut beside);
    vec![object! { "role": "user", "parts": parts }]
}

fn body(contents: Vec<Json>, request: &ModelRequest, context: &Context) -> Json {
    let choice = request.tool_choice.as_ref().filter(|mode| !request.tools.is_empty() && !mode.is("auto"));
    let choice = choice.map(|mode| object! { "mode": if mode.is("none") { "NONE" } else { "ANY" } });
    object! {
        "systemInstruction": request.system.as_ref().map(|text| object! { "parts": [object! { "text": text }] }),
        "generationConfig": context.max_tokens.map(|most| object! { "maxOutputTokens": most }),
        "tools": filled(tools(&request.tools)),
        "toolConfig": choice.map(|config| object! { "functionCallingConfig": config }),
        "contents": contents,
    }
}

fn read(draft: &mut Draft, event: &Json, data: &Text) -> Result<()> {
    if let Some(usage) = event.get("usageMetadata").present() {
        draft.turn.usage = Usage {
            input_tokens: tokens(&usage, &["promptTokenCount"]),
            output_tokens: tokens(&usage, &["candidatesTokenCount", "thoughtsTokenCount"]),
            cached_input_tokens: tokens(&usage, &["cachedContentTokenCount"]),
        };
    }
    let candidate = event.get("candidates").at(0);
    let parts = candidate.get("content").get("parts");
    let data = if parts.items().any(|part| part.has("functionCall")) { data.clone().into() } else { String::new() };
    let written = raw::children(raw::at(&data, &["candidates", "0", "content", "parts"]));
    for (position, part) in parts.items().enumerate() {
        read_part(draft, &part, written.get(position).unwrap_or(&""))?;
    }
    match candidate.string_or_empty("finishReason").as_str() {
        "" if event.get("promptFeedback").has("blockReason") => draft.end = Some(End::Refusal),
        "" | "FINISH_REASON_UNSPECIFIED" => {}
        "STOP" => draft.end = Some(End::Done),
        "MAX_TOKENS" | "CONTINUATION" => draft.end = Some(End::Length),
        "MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" => {
            return Err(super::exchange::passing("The model's output is malformed."));
        }
        reason @ ("UNEXPECTED_TOOL_CALL" | "MISSING_THOUGHT_SIGNATURE" | "TOO_MANY_TOOL_CALLS" | "OTHER") => {
            return Err(Error::new(Code::Model, format!("The model stopped with {reason}.")));
        }
        // The many other reasons are filters.
        _ => draft.end = Some(End::Refusal),
    }
    Ok(())
}

fn read_part(draft: &mut Draft, part: &Json, written: &str) -> Result<()> {
    let (text, call) = (part.text("text"), part.get("functionCall"));
    if call.is_object() {
        let arguments = raw::at(written, &["functionCall", "args"]);
        draft.turn.calls.push(object! { "id": call.get("id"), "name": call.get("name"), "arguments": arguments });
        if call.has("id") {
            draft.notes.set("hasIds", true);
        }
        return begin(&mut draft.parts, None, &part.with("functionCall", object! {}), None);
    }
    if part.flag("thought") {
        draft.think(text.clone())
    } else {
        draft.say(text.clone())
    }
    // A signature stays on the part that it came with, so only unsigned text is joined.
    if let Some(text) = text.as_ref().filter(|_| !part.has("thoughtSignature")) {
        let last = draft.parts.last_mut().filter(|last| !last.text.is_empty());
        match last.filter(|last| last.fields.get("thought").as_bool().unwrap_or(false) == part.flag("thought")) {
            Some(last) => last.text.append(text),
            None if text.is_empty() => {}
            None => begin(&mut draft.parts, None, part, Some(text.clone()))?,
        }
        return Ok(());
    }
    begin(&mut draft.parts, None, part, None)
}

fn finish(draft: &mut Draft) {
    let parts =
        draft.parts.drain(..).map(|it| if it.text.is_empty() { it.fields } else { it.fields.with("text", it.text) });
    draft.notes.set("parts", parts.map(Json::from).collect::<Json>());
}
