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
    pub(super) fn reconcile(&self, turn: &mut Turn) {
        let streamed = self.streamed.get();
        if streamed.is_empty() {
            self.stream_text(&turn.text);
        } else if turn.text.is_empty() {
            turn.text = streamed;
        }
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

/// What a model said.
#[derive(Clone, Default)]
#[must_use]
pub struct Turn {
    /// The whole text, whether or not it was streamed.
    pub text: Text,
    /// An array of `{ id, name, arguments }`, with the arguments as JSON text. The id may be left out.
    pub calls: Json,
    /// How it ended.
    pub end: End,
    /// What it cost.
    pub usage: Usage,
    /// Anything that the model needs to see again, kept in the history as the message's `native`.
    pub native: Json,
}

impl Turn {
    /// A turn that says `text`.
    pub fn saying(text: &str) -> Self {
        Turn { text: text.into(), ..Turn::default() }
    }

    /// Adds a call. `arguments` is JSON text.
    pub fn calling(mut self, name: &str, arguments: &str) -> Self {
        self.calls = self.calls.items().chain([object! { "name": name, "arguments": arguments }]).collect();
        self
    }
}
