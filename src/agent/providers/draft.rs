//! A turn while its events come in.

use std::num::NonZeroUsize;

use super::Wire;
use crate::agent::limits::MAX_TURN_PARTS;
use crate::agent::outcome::{USAGE_KEYS, tokens};
use crate::agent::{End, ModelRequest, Turn};
use crate::{Array, Code, Error, Json, Object, Result, Text, object, text};

/// A block, an item or a call.
pub(super) struct Part {
    /// The index that later events name it by.
    pub index: Index,
    pub fields: Json,
    /// The text or the arguments so far.
    pub text: Text,
    /// Anthropic's sources for the text.
    pub citations: Array,
    /// Whether the stream has said that no more of it is coming.
    pub is_whole: bool,
}

impl Part {
    /// The fields, with the text under `key` if there is any.
    pub fn holding_text(&self, key: &str) -> Json {
        if self.text.is_empty() { self.fields.clone() } else { self.fields.with(key, &self.text) }
    }
}

#[derive(Default)]
pub(super) struct Draft<'a> {
    /// Where the text and the reasoning are passed on.
    pub audience: Option<&'a ModelRequest<'a>>,
    pub text: Text,
    pub reasoning: Text,
    pub calls: Array,
    pub parts: Vec<Part>,
    /// Chat's `reasoning_details`, which come beside its calls.
    pub details: Vec<Part>,
    /// The counts of tokens, under the API's own names.
    pub usage: Json,
    /// What goes into the turn's `native`.
    pub native: Object,
    /// Set by the event that says how the turn ends. A stream that closes without one has failed.
    pub end: Option<End>,
    /// Whether the model refused in so many words, whatever `end` says.
    pub has_refused: bool,
    /// Whether Anthropic stopped for the sake of the calls.
    pub awaits_results: bool,
    /// Whether the reasoning came as `reasoning_content`, which servers want back.
    pub echoes_reasoning: bool,
    /// Whether the last event has come.
    pub is_closed: bool,
}

impl Draft<'_> {
    pub fn say(&mut self, text: Option<Text>) {
        if let (Some(text), Some(request)) = (text, self.audience) {
            self.text.append(&text);
            request.stream_text(&text);
        }
    }

    pub fn think(&mut self, text: Option<Text>) {
        if let (Some(text), Some(request)) = (text, self.audience) {
            self.reasoning.append(&text);
            request.stream_reasoning(&text);
        }
    }

    /// Takes the counts that an event has. Later ones replace earlier ones.
    pub fn count(&mut self, usage: Json) {
        if usage.is_object() {
            self.usage = self.usage.merged(&usage.without_nulls());
        }
    }

    /// Notes that a call is incomplete, so that the turn is not taken for a finished one.
    pub fn cut_short(&mut self) {
        if self.end == Some(End::Done) {
            self.end = Some(End::Length);
        }
    }

    /// Whether the caller has seen any of it, so that a second attempt would repeat itself.
    pub fn has_spoken(&self) -> bool {
        !self.text.is_empty() || !self.reasoning.is_empty()
    }

    pub fn finish(&mut self, wire: &Wire) -> Turn {
        (wire.finish)(self);
        let mut usage = Object::new();
        for (key, paths) in USAGE_KEYS.iter().zip(&wire.usage) {
            usage.set(key, sum(&self.usage, paths));
        }
        let turn = object! {
            "content": &self.text,
            "toolCalls": std::mem::take(&mut self.calls),
            "usage": usage,
            "native": std::mem::take(&mut self.native).with("api", wire.name),
        };
        Turn(turn).ending(if self.has_refused { End::Refusal } else { self.end.unwrap_or_default() })
    }
}

fn sum(usage: &Json, paths: &str) -> u64 {
    let mut sum = 0_u64;
    for path in Text::from(paths).pieces("+") {
        sum = sum.saturating_add(tokens(path.pieces(".").fold(usage.clone(), |parent, key| parent.member(&key))));
    }
    sum
}

/// The place of an event or a part in its turn, counted from one.
pub(super) type Index = Option<NonZeroUsize>;

pub(super) fn index_of(indexed: &Json) -> Index {
    NonZeroUsize::new((indexed.count("index")? as usize).saturating_add(1))
}

pub(super) fn begin(parts: &mut Vec<Part>, index: Index, fields: &Json, text: Option<Text>) -> Result<()> {
    if parts.len() >= MAX_TURN_PARTS {
        return Err(Error::new(Code::TooLarge, text!("The model's turn has over {} parts.", MAX_TURN_PARTS)));
    }
    let (fields, text) = (Object::from(fields).into(), text.unwrap_or_default());
    parts.push(Part { index, fields, text, citations: Array::new(), is_whole: false });
    Ok(())
}
