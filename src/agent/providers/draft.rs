//! A turn while its events come in.

use crate::agent::limits::MAX_TURN_PARTS;
use crate::agent::{End, ModelRequest, Turn};
use crate::{Code, Error, Json, Object, Result, Text};

/// A block, an item or a call.
pub(super) struct Part {
    /// The index that later events name it by.
    pub index: Option<u64>,
    pub fields: Object,
    /// The text or the arguments so far.
    pub text: Text,
    /// Whether the stream has said that no more of it is coming.
    pub is_whole: bool,
}

pub(super) struct Draft<'a> {
    request: &'a ModelRequest<'a>,
    pub turn: Turn,
    pub parts: Vec<Part>,
    /// Chat's `reasoning_details`, which come beside its calls.
    pub details: Vec<Part>,
    pub reasoning: Text,
    /// What goes into the turn's `native`, and until then anything else that a format must remember.
    pub notes: Object,
    /// Set by the event that says how the turn ends. A stream that closes without one has failed.
    pub end: Option<End>,
    /// Whether the last event has come.
    pub is_closed: bool,
}

impl<'a> Draft<'a> {
    pub fn new(request: &'a ModelRequest<'a>) -> Self {
        Draft {
            request,
            turn: Turn::default(),
            parts: Vec::new(),
            details: Vec::new(),
            reasoning: Text::default(),
            notes: Object::new(),
            end: None,
            is_closed: false,
        }
    }

    pub fn say(&mut self, text: Option<Text>) {
        let text = text.unwrap_or_default();
        self.turn.text.append(&text);
        self.request.stream_text(&text);
    }

    pub fn think(&mut self, text: Option<Text>) {
        let text = text.unwrap_or_default();
        self.reasoning.append(&text);
        self.request.stream_reasoning(&text);
    }

    /// Whether the caller has seen any of it, so that a second attempt would repeat itself.
    pub fn has_spoken(&self) -> bool {
        !self.turn.text.is_empty() || !self.reasoning.is_empty()
    }
}

pub(super) fn begin(parts: &mut Vec<Part>, index: Option<u64>, fields: &Json, text: Option<Text>) -> Result<()> {
    if parts.len() >= MAX_TURN_PARTS {
        return Err(Error::new(Code::TooLarge, format!("The model's turn has over {MAX_TURN_PARTS} parts.")));
    }
    parts.push(Part { index, fields: fields.into(), text: text.unwrap_or_default(), is_whole: false });
    Ok(())
}
