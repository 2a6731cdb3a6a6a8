//! The conversation, as plain JSON that any model can take up.

use super::arguments::written_arguments;
use super::content::{append_line, blocks_of, failure, for_model, text_of};
use super::names::{alias, short_hash};
use super::shape::{Shape, push_present};
use super::{End, Offer, Turn};
use crate::{Array, Error, Json, Kind, Object, Result, Text, object, text};

const VERSION: u64 = 1;
pub(super) const NOT_RUN: &str = "The call was not run.";

/// A message from the user, to add to a history. `content` is a string or an array of content blocks.
pub fn user(content: impl Into<Json>) -> Json {
    message_from("user", content.into())
}

pub(super) fn message_from(role: &str, content: Json) -> Json {
    object! { "role": role, "content": content }
}

pub(super) fn tool_message(call: &Json, result: &Json, max_chars: usize) -> Json {
    object! {
        "role": "tool",
        "version": VERSION,
        "toolCallId": call.get("id"),
        "name": call.get("name"),
        "content": for_model(result, max_chars),
        "isError": result.flag("isError"),
    }
}

/// A call or its result, under the tool's alias.
pub(super) fn aliased(named: &Json) -> Object {
    Object::from(named).with("name", alias(&named.written("name")))
}

/// A call of the last turn.
pub(super) struct Slot {
    pub call: Json,
    /// The message with its result, which is missing until there is one.
    pub answer: Json,
}

#[derive(Default)]
pub(super) struct History {
    settled: Array,
    pub open: Vec<Slot>,
    ids: Object,
    ends_with_answer: bool,
}

impl History {
    /// Takes a prompt or an array of messages. Only the last turn's calls are left without a result.
    pub fn read(&mut self, input: Json) -> Result<()> {
        let messages = if input.kind() == Kind::String { user(input).listed() } else { input };
        if !messages.any(|message| !message.is_from("system")) {
            return Err(Error::config("Pass a prompt, or an array with at least one message from the user."));
        }
        for index in 0..messages.len() {
            self.take(&messages.at(index)).map_err(|problem| Error::config(text!("Message {} {}.", index, problem)))?;
        }
        Ok(())
    }

    fn take(&mut self, message: &Json) -> Result<(), &'static str> {
        let (is_assistant, is_tool) = (message.is_from("assistant"), message.is_from("tool"));
        if !(is_assistant || is_tool || message.is_from("user") || message.is_from("system")) {
            return Err("needs the role system, user, assistant or tool");
        }
        if message.has("version") && message.count("version") != Some(VERSION) {
            return Err("has a version that this release doesn't know. Upgrade mcp-wasm-client");
        }
        if !blocks_of(message).is_array() && (message.has("content") || !is_assistant) {
            return Err("needs a string or content blocks in `content`");
        }
        if is_tool {
            let id = message.text("toolCallId");
            let slot = self.open.iter_mut().find(|slot| slot.answer.is_null() && slot.call.text("id") == id);
            slot.ok_or("answers no open call. Trim a history only before a user message")?.answer = message.clone();
            return Ok(());
        }
        if message.has("tool_calls") {
            return Err("is in OpenAI's form. Calls go in `toolCalls`, as `{ id, name, arguments }`");
        }
        let calls = message.get("toolCalls");
        let is_unnamed = |call: Json| call.text("id").is_none() || call.text("name").is_none();
        if !calls.is_null() && (!is_assistant || !calls.is_array() || calls.any(is_unnamed)) {
            return Err("needs the role assistant, and an `id` and a `name` in each of its `toolCalls`");
        }
        self.push(message.clone());
        Ok(())
    }

    fn push(&mut self, message: Json) {
        self.settle();
        for call in message.get("toolCalls").items() {
            self.ids.set_member(&call.written("id"), true.into());
            self.open.push(Slot { call, answer: Json::default() });
        }
        if !message.is_from("system") {
            self.ends_with_answer =
                message.is_from("assistant") && self.open.is_empty() && !message.get("native").flag("unfinished");
        }
        self.settled.push(message);
    }

    /// Closes the last turn, with its results in the order of its calls.
    fn settle(&mut self) {
        for Slot { call, answer } in &std::mem::take(&mut self.open) {
            let not_run = || tool_message(call, &failure(NOT_RUN.into()), usize::MAX);
            self.settled.push(if answer.is_null() { not_run() } else { answer.clone() });
        }
    }

    /// Gives the model something to answer, since providers refuse a history that ends with its own words.
    pub fn prompt_if_needed(&mut self) {
        if self.ends_with_answer {
            self.push(user("Continue."));
        }
    }

    /// Adds a turn. The calls of one that was cut off are dropped, so that nothing can ever run them.
    pub fn add_turn(&mut self, turn: &Turn, offer: &Offer) {
        let (end, text, asked) = (turn.end(), turn.text(), turn.calls());
        let goes_on = end == End::Unfinished && asked.is_empty();
        let (mut calls, mut native) = (Array::new(), Json::default());
        if end == End::Done || goes_on {
            native = turn.get("native");
            for call in asked.items() {
                let name = call.text_or_empty("name");
                let name = offer.find(&name).get("name").or(name.into());
                let id = self.unique_id(&call, calls.len());
                calls.push(object! { "id": id, "name": name, "arguments": written_arguments(&call) });
            }
        }
        if !calls.is_empty() || !text.is_empty() || goes_on {
            let calls = Json::from(calls).filled();
            self.push(object! {
                "role": "assistant", "version": VERSION, "content": text, "toolCalls": calls, "native": native,
            });
        }
    }

    /// Some servers give no id, and others the same one every time.
    fn unique_id(&mut self, call: &Json, position: usize) -> Text {
        let mut id = call.text_or_empty("id");
        while id.is_empty() || !self.ids.member(&id).is_null() {
            id = short_hash(&text!("{} {} {}", self.settled.len(), position, id));
        }
        self.ids.set_member(&id, true.into());
        id
    }

    /// Gives up the messages. Calls that wait stay without a result.
    pub fn take_messages(&mut self) -> Json {
        let mut messages = std::mem::take(&mut self.settled);
        for slot in &self.open {
            push_present(&mut messages, slot.answer.clone());
        }
        messages.into()
    }

    /// The `system`, `messages` and `tools` of a [`ModelRequest`](super::ModelRequest). It closes the last turn.
    pub fn for_model(&mut self, system: Json, offer: &Offer) -> Json {
        self.settle();
        let (mut system, mut shown, mut calls) = (text_of(system), Array::new(), Json::default().items());
        for index in 0..self.settled.len() {
            let mut message = Object::from(&self.settled.at(index));
            let (role, mut content) = (message.get("role"), message.get("content"));
            if role.is("system") {
                append_line(&mut system, text_of(content));
                continue;
            }
            if role.is("assistant") {
                let shown_call = |call: Json| aliased(&call).with("arguments", written_arguments(&call)).into();
                let shown_calls = message.get("toolCalls").each(shown_call);
                calls = shown_calls.items();
                message.set("toolCalls", shown_calls.filled());
                content = text_of(content).well_formed().into();
            } else {
                let was_string = content.kind() == Kind::String;
                content = for_model(&object! { "content": content }, usize::MAX);
                if role.is("tool") {
                    message.set("name", calls.next().unwrap_or_default().get("name"));
                } else if was_string {
                    content = text_of(content).into();
                }
            }
            shown.push(message.with("content", content));
        }
        let system = (!system.is_empty()).then(|| system.well_formed());

        object! { "system": system, "messages": shown, "tools": &offer.shown }
    }
}
