//! The conversation, as plain JSON that any model can take up.

use super::content::{append_line, failure, for_model, listed, text_of};
use super::offer::{alias, short_hash};
use super::{End, Offer, Turn};
use crate::{Error, Json, Kind, Object, Result, Text, object};

const VERSION: u64 = 1;
pub(super) const NOT_RUN: &str = "The call was not run.";

/// A message from the user, to add to a history. `content` is a string or an array of content blocks.
pub fn user(content: impl Into<Json>) -> Json {
    object! { "role": "user", "content": content.into() }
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

/// A call's arguments as JSON text, which they are already unless a caller wrote the call.
pub(super) fn written_arguments(call: &Json) -> Text {
    call.get("arguments").present().map(|arguments| arguments.to_text()).unwrap_or_default()
}

/// A call of the last turn, with its result's message once there is one.
pub(super) struct Slot {
    pub call: Json,
    pub message: Option<Json>,
}

#[derive(Default)]
pub(super) struct History {
    settled: Vec<Json>,
    pub open: Vec<Slot>,
    ids: Object,
}

impl History {
    /// Checks a prompt or an array of messages. Only the last turn's calls are left without a result.
    pub fn read(input: &Json) -> Result<History> {
        let messages = if input.kind() == Kind::String { [user(input)].into() } else { input.clone() };
        if messages.items().all(|message| message.get("role").is("system")) {
            return Err(Error::config("Pass a prompt, or an array with at least one message from the user."));
        }
        let mut history = History::default();
        for (index, message) in messages.items().enumerate() {
            history.take(message).map_err(|problem| Error::config(format!("Message {index} {problem}.")))?;
        }
        Ok(history)
    }

    fn take(&mut self, message: Json) -> Result<(), &'static str> {
        let (role, content, calls) = (message.get("role"), message.get("content"), message.get("toolCalls"));
        if !["system", "user", "assistant", "tool"].iter().any(|known| role.is(known)) {
            return Err("needs the role system, user, assistant or tool");
        }
        if message.has("version") && message.count("version") != Some(VERSION) {
            return Err("has a version that this release doesn't know. Upgrade mcp-wasm-client");
        }
        if listed(content.clone()).kind() != Kind::Array && !(role.is("assistant") && content.is_null()) {
            return Err("needs a string or content blocks in `content`");
        }
        if role.is("tool") {
            let id = message.get("toolCallId");
            let slot = self.open.iter_mut().find(|slot| slot.message.is_none() && slot.call.get("id") == id);
            slot.ok_or("answers no open call. Trim a history only before a user message")?.message = Some(message);
            return Ok(());
        }
        if message.has("tool_calls") {
            return Err("is in OpenAI's form. Calls go in `toolCalls`, as `{ id, name, arguments }`");
        }
        let is_named = |call: Json| call.text("id").is_some() && call.text("name").is_some();
        let has_valid_calls = role.is("assistant") && calls.kind() == Kind::Array && calls.items().all(is_named);
        if !calls.is_null() && !has_valid_calls {
            return Err("needs the role assistant, and an `id` and a `name` in each of its `toolCalls`");
        }
        self.push(message);
        Ok(())
    }

    fn push(&mut self, message: Json) {
        self.settle();
        for call in message.get("toolCalls").items() {
            self.ids.set_member(&call.get("id").to_text(), true.into());
            self.open.push(Slot { call, message: None });
        }
        self.settled.push(message);
    }

    /// Closes the last turn, with its results in the order of its calls.
    pub fn settle(&mut self) {
        for Slot { call, message } in self.open.drain(..) {
            self.settled.push(message.unwrap_or_else(|| tool_message(&call, &failure(NOT_RUN), usize::MAX)));
        }
    }

    /// Gives the model something to answer, since providers refuse a history that ends with its own words.
    pub fn prompt_if_needed(&mut self) {
        let last = self.settled.iter().rfind(|message| !message.get("role").is("system")).cloned().unwrap_or_default();
        if self.open.is_empty() && last.get("role").is("assistant") && !last.get("native").flag("unfinished") {
            self.push(user("Continue."));
        }
    }

    /// Adds a turn. The calls of one that was cut off are dropped, so that nothing can ever run them.
    pub fn add_turn(&mut self, mut turn: Turn, offer: &Offer) {
        if matches!(turn.end, End::Length | End::Refusal) || (turn.end == End::Unfinished && !turn.calls.is_empty()) {
            turn = Turn { text: turn.text, ..Turn::default() };
        }
        let mut calls = Vec::new();
        for call in &turn.calls {
            let name = call.text("name").unwrap_or_default();
            let name = offer.find(&name).map_or(name.into(), |tool| tool.get("name"));
            calls.push(object! { "id": self.unique_id(call), "name": name, "arguments": written_arguments(call) });
        }
        if !calls.is_empty() || !turn.text.is_empty() || turn.end == End::Unfinished {
            let calls = (!calls.is_empty()).then_some(calls);
            self.push(object! {
                "role": "assistant", "version": VERSION, "content": turn.text, "toolCalls": calls, "native": turn.native,
            });
        }
    }

    /// Some servers give no id, and others the same one every time.
    fn unique_id(&mut self, call: &Json) -> Text {
        let mut id = call.text("id").unwrap_or_default();
        while id.is_empty() || !self.ids.member(&id).is_null() {
            id = short_hash(&format!("{} {id}", self.settled.len())).into();
        }
        self.ids.set_member(&id, true.into());
        id
    }

    pub fn messages(&self) -> Json {
        self.settled.iter().cloned().chain(self.open.iter().filter_map(|slot| slot.message.clone())).collect()
    }

    /// The system prompt and the other messages, as a [`Model`](super::Model) gets them.
    pub fn for_model(&self, system: &Json) -> (Option<Text>, Json) {
        let (mut system, mut shown, mut calls) = (text_of(system), Vec::new(), Vec::new().into_iter());
        for message in &self.settled {
            let (role, content) = (message.get("role"), message.get("content"));
            let blocks = || for_model(&object! { "content": &content }, usize::MAX);
            if role.is("system") {
                append_line(&mut system, &text_of(&listed(content)));
            } else if role.is("assistant") {
                let aliased = |call: Json| {
                    call.with("name", alias(&call.get("name").to_text())).with("arguments", written_arguments(&call))
                };
                let turn: Vec<Json> = message.get("toolCalls").items().map(aliased).collect();
                let message = message.with("content", text_of(&listed(content)).well_formed());
                shown.push(message.with("toolCalls", (!turn.is_empty()).then(|| turn.clone())));
                calls = turn.into_iter();
            } else if role.is("tool") {
                shown.push(message.with("content", blocks()).with("name", calls.next().map(|call| call.get("name"))));
            } else if content.kind() == Kind::String {
                shown.push(message.with("content", text_of(&blocks())));
            } else {
                shown.push(message.with("content", blocks()));
            }
        }
        ((!system.is_empty()).then(|| system.well_formed()), shown.into())
    }
}
