//! Server-sent events. Each character is scanned once, and in wasm the data stays in JavaScript.

use crate::host::{Body, Chunk};
use crate::{Error, Result, Text};

pub struct Event {
    pub name: Option<Text>,
    pub data: Text,
}

/// What one step of reading gave.
pub enum Step {
    Event(Event),
    /// More of an unfinished event came in.
    Partial,
    End,
}

/// Reads the events of one body.
pub struct Events {
    body: Box<dyn Body>,
    pub parser: Parser,
    ended: bool,
}

impl Events {
    pub fn new(body: Box<dyn Body>, limit: usize) -> Self {
        Events { body, parser: Parser::new(limit), ended: false }
    }

    pub async fn step(&mut self) -> Result<Step> {
        let mut has_read = false;
        loop {
            if let Some(event) = self.parser.next_event()? {
                return Ok(Step::Event(event));
            }
            if self.ended {
                return Ok(self.parser.finish().map_or(Step::End, Step::Event));
            }
            if has_read && self.parser.is_inside_event() {
                return Ok(Step::Partial);
            }
            match self.body.chunk().await? {
                Some(chunk) => self.parser.feed(chunk),
                None => self.ended = true,
            }
            has_read = true;
        }
    }

    /// Whether the last event was closed by the end of the body, and so may be cut short.
    pub fn has_ended(&self) -> bool {
        self.ended
    }

    pub fn expect_end(&mut self) {
        self.body.expect_end();
    }
}

#[derive(Default)]
pub struct Parser {
    /// The id of the last whole event.
    pub last_id: Option<Text>,
    /// The wait before reconnecting that the server asked for.
    pub retry_ms: Option<u64>,
    limit: usize,
    chunk: Text,
    chunk_length: usize,
    bytes_per_unit: f64,
    position: usize,
    /// Where the next CR and LF are, so that a chunk without one isn't searched again for each line.
    next_breaks: [Option<usize>; 2],
    after_cr: bool,
    partial_line: Option<Text>,
    line_bytes: f64,
    event_bytes: f64,
    name: Option<Text>,
    id: Option<Text>,
    data: Option<Text>,
}

const BREAKS: [&str; 2] = ["\r", "\n"];
/// Room for the `data: ` before a message of exactly the limit.
const FIELD_NAME_BYTES: usize = 6;

impl Parser {
    pub fn new(limit: usize) -> Self {
        Parser { limit, ..Parser::default() }
    }

    /// Takes the next chunk, once [`Parser::next_event`] has given `None`.
    pub fn feed(&mut self, Chunk { text, bytes }: Chunk) {
        self.chunk_length = text.len();
        self.bytes_per_unit = bytes as f64 / self.chunk_length.max(1) as f64;
        self.next_breaks = BREAKS.map(|line_break| text.find(line_break, 0));
        self.chunk = text;
        self.position = 0;
    }

    pub fn next_event(&mut self) -> Result<Option<Event>> {
        while let Some(line) = self.next_line()? {
            if let Some(event) = self.take_line(line) {
                return Ok(Some(event));
            }
        }
        Ok(None)
    }

    /// The event that the end of the body left open. Many servers omit the last blank line.
    pub fn finish(&mut self) -> Option<Event> {
        if let Some(line) = self.partial_line.take() {
            self.take_line(line);
        }
        // An event that may be cut short must not move the point of resumption past itself.
        self.id = None;
        self.take_line(Text::default())
    }

    fn is_inside_event(&self) -> bool {
        self.data.is_some() || self.partial_line.is_some()
    }

    fn next_line(&mut self) -> Result<Option<Text>> {
        while self.position < self.chunk_length {
            let start = self.position;
            for (next, line_break) in self.next_breaks.iter_mut().zip(BREAKS) {
                if next.is_some_and(|position| position < start) {
                    *next = self.chunk.find(line_break, start);
                }
            }
            let [cr, lf] = self.next_breaks.map(|next| next.unwrap_or(self.chunk_length));
            let end = cr.min(lf);
            self.position = end + 1;
            if std::mem::replace(&mut self.after_cr, cr < lf) && lf == start {
                continue;
            }
            self.line_bytes += (end - start) as f64 * self.bytes_per_unit;
            if (self.event_bytes + self.line_bytes) as usize > self.limit.saturating_add(FIELD_NAME_BYTES) {
                return Err(Error::too_large(self.limit));
            }
            let piece = self.chunk.slice(start, end);
            match &mut self.partial_line {
                Some(line) => line.append(&piece),
                None => self.partial_line = Some(piece),
            }
            if end < self.chunk_length {
                return Ok(self.partial_line.take());
            }
        }
        Ok(None)
    }

    fn take_line(&mut self, line: Text) -> Option<Event> {
        let line_bytes = std::mem::take(&mut self.line_bytes);
        if line.is_empty() {
            self.event_bytes = 0.0;
            if let Some(id) = self.id.take() {
                self.last_id = (!id.is_empty()).then_some(id);
            }
            let name = self.name.take();
            return self.data.take().filter(|data| !data.is_empty()).map(|data| Event { name, data });
        }
        let field = |name| line.strip_prefix(name).map(|value| value.strip_prefix(" ").unwrap_or(value));
        if let Some(value) = field("data:") {
            self.event_bytes += line_bytes;
            match &mut self.data {
                Some(data) => [&"\n".into(), &value].into_iter().for_each(|piece| data.append(piece)),
                None => self.data = Some(value),
            }
        } else if let Some(name) = field("event:") {
            self.name = Some(name);
        } else if let Some(id) = field("id:") {
            self.id = Some(id);
        } else if let Some(delay) = field("retry:") {
            self.retry_ms = delay.excerpt(20).parse().ok().or(self.retry_ms);
        }
        None
    }
}

#[cfg(test)]
mod tests;
