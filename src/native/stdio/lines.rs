//! Splits a server's output into lines, and tells its messages from whatever else it prints.

use std::mem::take;

use crate::protocol::rpc;
use crate::{Error, Json, Kind, Text};

#[derive(Debug)]
pub enum Line {
    Message(Json),
    /// The answer to the request `id`, which is too large or can't be parsed.
    BadAnswer {
        id: u32,
        error: Error,
    },
    /// Anything else that is too large.
    Oversized,
    /// A banner, a log line or a broken notification.
    Noise(Text),
}

pub struct Lines {
    limit: usize,
    partial: Vec<u8>,
    /// All that is kept of a line that has passed the limit.
    overflow: Option<Envelope>,
}

impl Lines {
    pub fn new(limit: usize) -> Self {
        Lines { limit, partial: Vec::new(), overflow: None }
    }

    /// Takes `bytes` up to the end of a line. Gives how many it took, and the line unless it is unfinished or blank.
    pub fn feed(&mut self, bytes: &[u8]) -> (usize, Option<Line>) {
        let end = memchr::memchr(b'\n', bytes);
        let piece = end.and_then(|end| bytes.get(..end)).unwrap_or(bytes);
        // One byte over may be the CR of a CRLF, which doesn't count.
        if self.overflow.is_none() && self.partial.len() + piece.len() > self.limit.saturating_add(1) {
            self.overflow = Some(Envelope::of(&take(&mut self.partial)));
        }
        match &mut self.overflow {
            Some(envelope) => envelope.feed(piece),
            None => self.partial.extend_from_slice(piece),
        }
        end.map_or((bytes.len(), None), |end| (end + 1, self.finish()))
    }

    /// How long the unfinished line is, if it is over the limit.
    pub fn overflow_bytes(&self) -> usize {
        self.overflow.as_ref().map_or(0, |envelope| envelope.bytes)
    }

    /// Ends the current line.
    pub fn finish(&mut self) -> Option<Line> {
        let mut line = take(&mut self.partial);
        line.pop_if(|last| *last == b'\r');
        if let Some(envelope) = self.overflow.take().or_else(|| (line.len() > self.limit).then(|| Envelope::of(&line)))
        {
            let too_large = |id| Line::BadAnswer { id, error: Error::too_large(self.limit) };
            return Some(envelope.answered_id().map_or(Line::Oversized, too_large));
        }
        let line = String::from_utf8(line).unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into_owned());
        let start = line.len() - line.trim_start_matches(['\u{feff}', ' ', '\t', '\r']).len();
        let line = Text::from(line).slice(start, usize::MAX);
        (!line.is_empty()).then(|| classify(line))
    }
}

fn classify(line: Text) -> Line {
    match Json::parse(&line) {
        Ok(message) if is_message(&message) || is_message(&message.at(0)) => Line::Message(message),
        Ok(_) => Line::Noise(line),
        Err(cause) => match Envelope::of(line.as_bytes()).answered_id() {
            Some(id) => Line::BadAnswer {
                id,
                error: Error::protocol("The server's answer is unreadable.").and(cause.message()),
            },
            None => Line::Noise(line),
        },
    }
}

/// Loggers print JSON too, often with an `error` or a `method` in it.
fn is_message(value: &Json) -> bool {
    value.has("jsonrpc") || (value.get("id").kind() == Kind::Number && rpc::is_response(value))
}

/// The top level of a JSON object, with each nested value emptied and each string cut short.
///
/// It finds the id of a message that can't be held or parsed; servers often write the id last.
#[derive(Default)]
struct Envelope {
    kept: Vec<u8>,
    bytes: usize,
    depth: usize,
    /// Inside a string, how many bytes it has had.
    string_bytes: Option<usize>,
    is_escaped: bool,
}

const ENVELOPE_BYTES: usize = 1_024;
const ENVELOPE_STRING_BYTES: usize = 16;

impl Envelope {
    fn of(bytes: &[u8]) -> Self {
        let mut envelope = Self::default();
        envelope.feed(bytes);
        envelope
    }

    fn feed(&mut self, bytes: &[u8]) {
        self.bytes = self.bytes.saturating_add(bytes.len());
        for &byte in bytes {
            if self.step(byte) && self.kept.len() < ENVELOPE_BYTES {
                self.kept.push(byte);
            }
        }
    }

    /// Whether `byte` belongs in the envelope.
    fn step(&mut self, byte: u8) -> bool {
        let was_on_top = self.depth <= 1;
        match (&mut self.string_bytes, byte) {
            (Some(_), _) if self.is_escaped || byte == b'\\' => {
                self.is_escaped = !self.is_escaped;
                return false;
            }
            (Some(_), b'"') => self.string_bytes = None,
            (Some(length), _) => {
                *length += 1;
                return was_on_top && *length <= ENVELOPE_STRING_BYTES && byte.is_ascii_graphic();
            }
            (None, b'"') => self.string_bytes = Some(0),
            (None, b'{' | b'[') => self.depth += 1,
            (None, b'}' | b']') => self.depth = self.depth.saturating_sub(1),
            (None, _) => return was_on_top && byte.is_ascii_graphic(),
        }
        was_on_top || self.depth <= 1
    }

    /// The request that the object answers, if it is an answer, whole or cut off inside its result.
    fn answered_id(&self) -> Option<u32> {
        let kept = String::from_utf8_lossy(&self.kept);
        let message = ["", "}", "}}", "]}"].iter().find_map(|ending| format!("{kept}{ending}").parse::<Json>().ok())?;
        rpc::id_in(&message, "id").filter(|_| rpc::is_response(&message))
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::object;

    const LIMIT: usize = 300;

    fn for_each_case(check: impl Fn(&mut Rng)) {
        let cases = std::env::var("FUZZ_CASES").map_or(500, |cases| cases.parse().unwrap());
        (0..cases).for_each(|seed| check(&mut Rng::with_seed(seed)));
    }

    /// What comes out of `bytes` when they arrive in pieces of random sizes.
    fn read(mut bytes: &[u8], random: &mut Rng) -> Vec<String> {
        let (mut lines, mut seen, most) = (Lines::new(LIMIT), Vec::new(), 1 << random.usize(..12));
        while !bytes.is_empty() {
            let (taken, line) = lines.feed(&bytes[..random.usize(1..=most).min(bytes.len())]);
            assert!(lines.partial.len() <= LIMIT + 1);
            seen.extend(line);
            bytes = &bytes[taken..];
        }
        let describe = |line| match line {
            Line::Message(message) => message.to_string(),
            Line::BadAnswer { id, error } => format!("{} for {id}", error.code().as_str()),
            Line::Oversized => "oversized".into(),
            Line::Noise(_) => "noise".into(),
        };
        seen.into_iter().chain(lines.finish()).map(describe).collect()
    }

    /// A line, and what it should be read as.
    fn random_line(random: &mut Rng) -> (String, Option<String>) {
        const PIECES: [&str; 12] = ["\"", "\\", "{", "}", "[", "]", "\n", "é", "🦀", "\u{2028}", "\"id\":9,", " "];
        let text: String = (0..random.usize(..130)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
        let (id, payload) = (random.u32(..), object! { "id": 7, "text": &text });
        let (message, is_answer) = match random.u8(..7) {
            0 => return (" ".repeat(random.usize(..3)), None),
            1 => return (format!("{{\"level\":30,\"error\":\"{id}\"}}"), Some("noise".into())),
            2 => {
                let deep = format!("{{\"result\":{}{},\"id\":{id}}}", "[".repeat(130), "]".repeat(130));
                return (deep, Some(format!("protocol for {id}")));
            }
            3 => (object! { "jsonrpc": "2.0", "id": id, "method": "ping", "params": payload }, false),
            4 => (object! { "jsonrpc": "2.0", "id": id.to_string(), "error": payload }, true),
            5 => (object! { "note": &text, "result": [payload], "jsonrpc": "2.0", "id": id }, true),
            _ => (object! { "jsonrpc": "2.0", "id": id, "result": payload }, true),
        };
        let line = format!("{}{message}", if random.u8(..8) == 0 { "\u{feff}" } else { "" });
        let expected = match line.len() {
            ..=LIMIT => message.to_string(),
            _ if is_answer => format!("too_large for {id}"),
            _ => "oversized".into(),
        };
        (line, Some(expected))
    }

    #[test]
    fn s1_each_line_is_read_as_what_it_is_however_it_is_split() {
        for_each_case(|random| {
            let (lines, expected): (Vec<_>, Vec<_>) = (0..random.usize(..12)).map(|_| random_line(random)).unzip();
            let stream = lines.join(if random.bool() { "\n" } else { "\r\n" });
            let expected: Vec<_> = expected.into_iter().flatten().collect();
            assert_eq!(read(stream.as_bytes(), random), expected, "{stream}");
        });
    }

    #[test]
    fn damage_to_one_line_never_reaches_the_next() {
        const NEXT: &str = r#"{"jsonrpc":"2.0","id":1,"result":{}}"#;
        for_each_case(|random| {
            let mut bytes = random_line(random).0.into_bytes();
            bytes.truncate(random.usize(..400));
            bytes.iter_mut().for_each(|byte| *byte = if random.u8(..30) == 0 { random.u8(..) } else { *byte });
            bytes.extend(format!("\n{NEXT}\n").bytes());
            let seen = read(&bytes, random);
            assert_eq!(seen.last().unwrap(), NEXT);
            assert_eq!(read(&bytes, random), seen);
        });
    }
}
