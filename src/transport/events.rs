//! Server-sent events. Each character is scanned once, and in wasm the data stays in JavaScript.

use crate::host::{Body, BoxFuture, Chunk, boxed};
use crate::{Error, Json, Result, Text};

pub struct Event {
    pub name: Option<Text>,
    pub data: Text,
}

impl Event {
    pub fn is_named(&self, name: &str) -> bool {
        self.name.as_ref().is_some_and(|own| own.is(name))
    }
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
    pub fn new(body: Box<dyn Body>, limit: usize) -> Box<Self> {
        Box::new(Events { body, parser: Parser::new(limit), ended: false })
    }

    /// Goes on in another body, after the last whole event.
    pub fn continue_with(&mut self, body: Box<dyn Body>) {
        let old = std::mem::replace(self, *Events::new(body, self.parser.limit));
        (self.parser.last_id, self.parser.retry_ms) = (old.parser.last_id, old.parser.retry_ms);
    }

    pub fn step(&mut self) -> BoxFuture<'_, Result<Step>> {
        boxed(async move {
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
        })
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
    next_cr: usize,
    next_lf: usize,
    after_cr: bool,
    partial_line: Option<Text>,
    line_bytes: f64,
    event_bytes: f64,
    name: Option<Text>,
    id: Option<Text>,
    data: Option<Text>,
}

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
        (self.chunk, self.position) = (text, 0);
        (self.next_cr, self.next_lf) = (self.seek("\r"), self.seek("\n"));
    }

    /// Where `line_break` is next; the end of the chunk if it has no more.
    fn seek(&self, line_break: &str) -> usize {
        self.chunk.find(line_break, self.position).unwrap_or(self.chunk_length)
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
            if self.next_cr < start {
                self.next_cr = self.seek("\r");
            }
            if self.next_lf < start {
                self.next_lf = self.seek("\n");
            }
            let (cr, lf) = (self.next_cr, self.next_lf);
            let end = cr.min(lf);
            self.position = end + 1;
            if std::mem::replace(&mut self.after_cr, cr < lf) && lf == start {
                continue;
            }
            self.line_bytes += (end - start) as f64 * self.bytes_per_unit;
            if (self.event_bytes + self.line_bytes) as usize > self.limit.saturating_add(FIELD_NAME_BYTES) {
                return Err(Error::too_large(self.limit));
            }
            extend(&mut self.partial_line, self.chunk.slice(start, end));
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
            if let Some(data) = &mut self.data {
                data.append(&"\n".into());
            }
            extend(&mut self.data, value);
        } else if let Some(name) = field("event:") {
            self.name = Some(name);
        } else if let Some(id) = field("id:") {
            self.id = Some(id);
        } else if let Some(delay) = field("retry:") {
            self.retry_ms = Json::from(delay).as_count().or(self.retry_ms);
        }
        None
    }
}

fn extend(whole: &mut Option<Text>, piece: Text) {
    match whole {
        Some(whole) => whole.append(&piece),
        None => *whole = Some(piece),
    }
}

#[cfg(test)]
mod tests;
