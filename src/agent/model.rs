//! What the loop asks of a model, and what it gets back.

use std::ops::Deref;

use super::{Api, Usage};
use crate::host::{BoxFuture, Listener, Lock, Shareable, Shared};
use crate::{Json, Options, Result, Text, object};

/// Something that takes turns in a conversation. [`Provider`](super::Provider) is the one for hosted APIs.
pub trait Model: Shareable + 'static {
    /// Takes one turn. The future is dropped when the run is aborted.
    fn respond<'a>(&'a self, request: &'a ModelRequest<'a>) -> BoxFuture<'a, Result<Turn>>;

    /// The API whose rules tool schemas must meet. Without one, they meet the rules of all.
    fn schema_rules(&self) -> Option<Api> {
        None
    }

    /// The name that a server is told after sampling.
    fn name(&self) -> Text {
        "unknown".into()
    }
}

impl<M: Model + ?Sized> Model for Shared<M> {
    fn respond<'a>(&'a self, request: &'a ModelRequest<'a>) -> BoxFuture<'a, Result<Turn>> {
        (**self).respond(request)
    }

    fn schema_rules(&self) -> Option<Api> {
        (**self).schema_rules()
    }

    fn name(&self) -> Text {
        (**self).name()
    }
}

/// The conversation so far. Tools go by their aliases throughout.
///
/// It derefs to its [`Json`], which also has what a sampling server asked for: `maxTokens`, `temperature`,
/// `stopSequences`, and a `toolChoice` of `auto`, `required` or `none`.
pub struct ModelRequest<'a> {
    conversation: Json,
    pub(super) options: &'a Options,
    on_event: Option<Listener>,
    streamed: Lock<Text>,
}

impl Deref for ModelRequest<'_> {
    type Target = Json;

    fn deref(&self) -> &Json {
        &self.conversation
    }
}

impl<'a> ModelRequest<'a> {
    pub(super) fn new(conversation: Json, options: &'a Options, on_event: Option<Listener>) -> Self {
        ModelRequest { conversation, options, on_event, streamed: Lock::default() }
    }

    /// The system prompt, with the history's system messages.
    pub fn system(&self) -> Option<Text> {
        self.text("system")
    }

    /// An array of user, assistant and tool messages. Each call is followed by its result.
    pub fn messages(&self) -> Json {
        self.get("messages")
    }

    /// An array of `{ name, description, inputSchema }`.
    pub fn tools(&self) -> Json {
        self.get("tools")
    }

    /// Passes on a piece of the answer as it is written.
    pub fn stream_text(&self, text: &Text) {
        self.streamed.with(|streamed| streamed.append(text));
        self.stream("text", text);
    }

    /// Passes on a piece of the model's reasoning.
    pub fn stream_reasoning(&self, text: &Text) {
        self.stream("reasoning", text);
    }

    /// Streams the text of a turn that streamed none, and fills in the text of one that only streamed it.
    pub(super) fn reconciled(&self, turn: Turn) -> Turn {
        let (streamed, text) = (self.streamed.get(), turn.text());
        if streamed.is_empty() {
            self.stream_text(&text);
        }
        if text.is_empty() { Turn(turn.with("content", streamed)) } else { turn }
    }

    fn stream(&self, kind: &str, text: &Text) {
        if !text.is_empty() {
            self.emit(object! { "type": kind, "text": text });
        }
    }

    pub(super) fn emit(&self, event: Json) {
        if let Some(listener) = &self.on_event {
            listener.tell(event);
        }
    }
}

/// How a turn ended. Its calls run only after [`End::Done`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum End {
    /// The model said all that it meant to.
    #[default]
    Done,
    /// It ran out of tokens.
    Length,
    /// It, or a filter, refused.
    Refusal,
    /// The provider broke a long turn off, and goes on when it is sent back.
    Unfinished,
}

impl End {
    fn as_str(self) -> &'static str {
        match self {
            End::Done => "done",
            End::Length => "length",
            End::Refusal => "refusal",
            End::Unfinished => "unfinished",
        }
    }
}

/// What a model said. It derefs to its [`Json`], which is what a model function gives in JavaScript.
#[derive(Clone, Default)]
#[must_use]
pub struct Turn(pub(crate) Json);

impl Turn {
    /// A turn that says `text`, whether or not that was streamed.
    pub fn saying(text: impl Into<Text>) -> Self {
        Turn(object! { "content": text.into() })
    }

    /// Adds a call. `arguments` is JSON text.
    pub fn calling(self, name: &str, arguments: &str) -> Self {
        let calls = self.calls().items().chain([object! { "name": name, "arguments": arguments }]);
        Turn(self.with("toolCalls", calls.collect::<Json>()))
    }

    /// Says how it ended.
    pub fn ending(self, end: End) -> Self {
        Turn(self.with("stopReason", end.as_str()))
    }

    /// Says what it cost.
    pub fn costing(self, usage: Usage) -> Self {
        Turn(self.with("usage", usage))
    }

    /// Adds anything that the model needs to see again, which the history keeps as the message's `native`.
    pub fn keeping(self, native: Json) -> Self {
        Turn(self.with("native", native))
    }

    /// The whole text.
    pub fn text(&self) -> Text {
        self.text_or_empty("content")
    }

    /// An array of `{ id, name, arguments }`, where the id may be left out.
    pub fn calls(&self) -> Json {
        self.get("toolCalls")
    }

    /// How it ended.
    pub fn end(&self) -> End {
        match self.get("stopReason") {
            name if name.is(End::Length.as_str()) => End::Length,
            name if name.is(End::Refusal.as_str()) => End::Refusal,
            name if name.is(End::Unfinished.as_str()) => End::Unfinished,
            _ => End::Done,
        }
    }
}

/// Takes `{ content, toolCalls, stopReason, usage, native }`.
impl From<Json> for Turn {
    fn from(reply: Json) -> Self {
        Turn(reply)
    }
}

impl Deref for Turn {
    type Target = Json;

    fn deref(&self) -> &Json {
        &self.0
    }
}
