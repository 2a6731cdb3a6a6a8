//! OpenAI Responses, with nothing stored at the provider.

use super::Wire;
use super::draft::{Draft, begin};
use super::request::{Context, Said, data_url, filled, flagged, images};
use crate::agent::content::text_of;
use crate::agent::outcome::tokens;
use crate::agent::{End, ModelRequest, Usage};
use crate::{Json, Object, Result, Text, object};

pub(super) const WIRE: Wire = Wire { name: "responses", tools, user, assistant, results, body, read, finish };

fn tools(shown: &Json) -> Json {
    shown.items().map(|tool| super::chat::function(&tool).with("type", "function").with("strict", false)).collect()
}

/// A string, which every server takes, unless there is an image.
fn input(content: &Json) -> Json {
    let part = |block: Json| match block.text("text") {
        Some(text) => object! { "type": "input_text", "text": text },
        None => object! { "type": "input_image", "image_url": data_url(&block), "detail": "auto" },
    };
    if images(content).next().is_some() { content.items().map(part).collect() } else { text_of(content).into() }
}

fn user(content: &Json) -> Json {
    object! { "role": "user", "content": input(content) }
}

fn is_call(item: &Json) -> bool {
    item.get("type").is("function_call")
}

fn function_call(item: &Json, call: &Json) -> Json {
    let item = Object::from(item).with("type", "function_call").with("call_id", call.get("id"));
    item.with("name", call.get("name")).with("arguments", call.get("arguments")).into()
}

fn assistant(said: &Said) -> Vec<Json> {
    said.echo(is_call, function_call).unwrap_or_else(|| {
        let text =
            (!said.text.is_empty()).then(|| object! { "type": "message", "role": "assistant", "content": &said.text });
        text.into_iter().chain(said.calls.iter().map(|call| function_call(&Json::default(), call))).collect()
    })
}

fn results(results: &[Json], _: &Context) -> Vec<Json> {
    let item = |result: &Json| {
        object! { "type": "function_call_output", "call_id": result.get("toolCallId"), "output": input(&flagged(result)) }
    };
    results.iter().map(item).collect()
}

fn body(items: Vec<Json>, request: &ModelRequest, context: &Context) -> Json {
    object! {
        "model": &context.model,
        "max_output_tokens": context.max_tokens,
        "stream": true,
        "store": false,
        "instructions": request.system.clone(),
        "tools": filled(tools(&request.tools)),
        "tool_choice": request.tool_choice.clone().filter(|_| !request.tools.is_empty()),
        "input": items,
    }
}

fn read(draft: &mut Draft, event: &Json, _: &Text) -> Result<()> {
    let response = event.get("response");
    match event.string_or_empty("type").strip_prefix("response.").unwrap_or_default() {
        "output_text.delta" | "refusal.delta" => draft.say(event.text("delta")),
        "reasoning_summary_text.delta" | "reasoning_text.delta" => draft.think(event.text("delta")),
        "output_item.done" => begin(&mut draft.parts, None, &event.get("item"), None)?,
        "failed" => return Err(super::exchange::passing("The model failed, and gave no reason.")),
        kind @ ("completed" | "incomplete") => {
            if draft.parts.is_empty() {
                response.get("output").items().try_for_each(|item| begin(&mut draft.parts, None, &item, None))?;
            }
            let usage = response.get("usage");
            draft.turn.usage = Usage {
                input_tokens: tokens(&usage, &["input_tokens"]),
                output_tokens: tokens(&usage, &["output_tokens"]),
                cached_input_tokens: tokens(&usage.get("input_tokens_details"), &["cached_tokens"]),
            };
            draft.is_closed = true;
            draft.end = Some(match response.get("incomplete_details").get("reason") {
                reason if reason.is("content_filter") => End::Refusal,
                _ if kind == "incomplete" || response.get("status").is("incomplete") => End::Length,
                _ => End::Done,
            });
        }
        _ => {}
    }
    Ok(())
}

fn finish(draft: &mut Draft) {
    let (mut items, mut text) = (Vec::new(), Text::default());
    let is_reasoning = |item: &Json| item.get("type").is("reasoning");
    for part in draft.parts.drain(..) {
        let mut item = Json::from(part.fields);
        if is_call(&item) {
            if item.get("status").is("incomplete") && draft.turn.end == End::Done {
                draft.turn.end = End::Length;
            }
            draft.turn.calls.push(item.with("id", item.get("call_id")));
            item = item.with("arguments", Json::default());
        } else if item.get("type").is("message") {
            for block in item.get("content").items() {
                text.append(&block.text("text").or_else(|| block.text("refusal")).unwrap_or_default());
                if block.get("type").is("refusal") {
                    draft.turn.end = End::Refusal;
                }
            }
        }
        // With nothing stored, a bare id refers to nothing.
        if !is_reasoning(&item) || item.has("encrypted_content") || !item.get("content").is_empty() {
            items.push(item);
        }
    }
    // Reasoning is refused without the item that it led to.
    while items.pop_if(|item| is_reasoning(item)).is_some() {}
    if draft.turn.text.is_empty() {
        draft.say(Some(text));
    }
    draft.notes.set("parts", items);
}
