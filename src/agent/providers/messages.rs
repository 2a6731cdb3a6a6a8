//! A conversation in an API's own form: the part of the writing that all APIs share.

use super::Api;
use crate::agent::arguments::{as_object, written_arguments};
use crate::agent::content::{blocks_of, placeholder, text_block, text_of};
use crate::agent::names::{is_plain, short_hash};
use crate::agent::shape::{Shape, concatenated, is_blank};
use crate::host::platform;
use crate::{Array, Json, Object, Text, object, text};

/// Chat Completions takes no longer id.
const LONGEST_ID: usize = 40;

/// An assistant's message, ready to be written.
pub(super) struct Said {
    pub text: Text,
    /// Each has `id`, `name`, the JSON text `arguments`, and `input` for APIs that take an object.
    pub calls: Json,
    /// The turn as this API gave it, if it did.
    pub native: Json,
}

impl Said {
    /// The native parts, each call's filled in by `write`. If they no longer match the calls, `text_part` and the calls.
    ///
    /// In the second case the first call has `needsSignature`, as it lacks the one that a native part would hold.
    pub fn parts(&self, text_part: Json, is_call: fn(&Json) -> bool, write: fn(&Json) -> Json) -> Json {
        let (mut parts, mut echoed_calls) = (Array::new(), 0);
        for mut part in self.native.get("parts").items() {
            if is_call(&part) {
                part = part.merged(&write(&self.calls.at(echoed_calls)));
                echoed_calls += 1;
            }
            parts.push(part);
        }
        if parts.is_empty() || echoed_calls != self.calls.len() {
            parts = Array::new();
            if !self.text.is_empty() {
                parts.push(text_part);
            }
            for position in 0..self.calls.len() {
                let call = self.calls.at(position);
                parts.push(write(&if position == 0 { call.with("needsSignature", true) } else { call }));
            }
        }
        parts.into()
    }
}

pub(super) struct Writer {
    api: Api,
    /// Whether turns that this API wrote go back in its own form.
    echoes: bool,
    shows_images: bool,
    /// Stands for a call's arguments until the body is text, so that the model reads its own digits again.
    marker: Text,
    arguments: Array,
}

impl Writer {
    pub fn new(api: Api, echoes: bool, shows_images: bool) -> Self {
        let marker = text!("arguments-{}", platform::random_fraction());
        Writer { api, echoes, shows_images, marker, arguments: Array::new() }
    }

    /// The `messages` of `turn`, as the API takes them.
    pub fn messages(&mut self, turn: &Json) -> Json {
        let (wire, mut written, mut rest) = (self.api.wire(), Array::new(), turn.get("messages").items());
        while let Some(message) = rest.next() {
            if !message.is_from("assistant") {
                written.push((wire.write.user)(self.visible(&message)));
                continue;
            }
            let (said, mut results) = (self.said(&message), Array::new());
            (wire.write.assistant)(&said, &mut written);
            for call in said.calls.items() {
                let result = rest.next().unwrap_or_default();
                results.push(result.with("toolCallId", call.get("id")).with("content", self.visible(&result)));
            }
            if !results.is_empty() {
                (wire.write.results)(&results.into(), turn, &mut written);
            }
        }
        written.into()
    }

    fn said(&mut self, message: &Json) -> Said {
        let is_own = self.api.wrote(message);
        let native = if is_own && self.echoes { message.get("native") } else { Json::default() };
        let mut calls = Array::new();
        for call in message.get("toolCalls").items() {
            // Some servers fail on broken arguments in a history. The call's result quotes them.
            let arguments = as_object(&written_arguments(&call)).unwrap_or_else(|| "{}".into()).well_formed();
            self.arguments.push(&arguments);
            let id = call.written("id");
            let id = if is_own || (id.len() <= LONGEST_ID && id.is_all(is_plain)) { id } else { short_hash(&id) };
            // Gemini pairs results with calls by their order, unless it gave ids itself.
            let id = (self.api != Api::Gemini || native.flag("hasIds")).then_some(id);
            calls.push(object! { "id": id, "name": call.get("name"), "arguments": arguments, "input": &self.marker });
        }
        let text = message.text("content").filter(|text| !is_blank(text)).unwrap_or_default();
        Said { text, calls: calls.into(), native }
    }

    /// A message's content, as an array of blocks that this model takes.
    fn visible(&self, message: &Json) -> Json {
        let mut visible = Array::new();
        for block in blocks_of(message).items() {
            let is_refused = || self.api == Api::Gemini && block.get("mimeType").is("image/gif");
            let is_hidden = is_image(&block) && (!self.shows_images || is_refused());
            visible.push(if is_hidden { text_block(placeholder(&block)) } else { block });
        }
        visible.into()
    }

    /// The text of a body, with each call's arguments in place of its marker.
    pub fn spliced(&self, body: &Text) -> Text {
        let (pieces, mut spliced) = (body.split_on(&text!("\"{}\"", &self.marker)), Text::default());
        for position in 0..pieces.len() {
            if position > 0 {
                spliced.append(&self.arguments.at(position - 1).to_text());
            }
            spliced.append(&pieces.at(position).to_text());
        }
        spliced
    }
}

/// A tool, with its schema under `schema_key`.
pub(super) fn declaration(tool: &Json, schema_key: &str) -> Object {
    let named = Object::new().with("name", tool.get("name")).with("description", tool.get("description"));
    named.with(schema_key, tool.get("inputSchema"))
}

pub(super) fn is_image(block: &Json) -> bool {
    block.has("data")
}

pub(super) fn images(result: &Json) -> Json {
    result.get("content").each(|block| if is_image(&block) { block } else { Json::default() })
}

pub(super) fn data_url(image: &Json) -> Text {
    text!("data:{};base64,{}", image.get("mimeType"), image.get("data"))
}

/// A string, which every server takes, unless there is an image.
pub(super) fn text_or_parts(content: Json, part: fn(Json) -> Json) -> Json {
    if content.any(|block| is_image(&block)) { content.each(part) } else { text_of(content).into() }
}

/// A result's content for an API that has no flag for errors.
pub(super) fn flagged(result: &Json) -> Json {
    let content = result.get("content");
    if result.flag("isError") {
        concatenated(&text_block("The tool call failed:".into()).listed(), &content)
    } else {
        content
    }
}
