//! JSON with comments and trailing commas. This finds where each string, number or word ends, and the host reads it.

use crate::limits::{MAX_DEPTH, MAX_DOCUMENT_BYTES};
use crate::{Array, Code, Error, Json, Object, Result, Text, text};

pub(super) fn too_large() -> Error {
    Error::new(Code::TooLarge, text!("The config is over {} bytes.", MAX_DOCUMENT_BYTES))
}

/// An error gives the line and the column, but never the text there, which may be a key.
pub(crate) fn parse(text: &str) -> Result<Json> {
    if text.len() > MAX_DOCUMENT_BYTES {
        return Err(too_large());
    }
    let mut reader = Reader { text: text.strip_prefix("\u{feff}").unwrap_or(text), position: 0 };
    if !reader.takes(b'{')? {
        return Err(reader.fault("Expected the JSON text of a config file, which starts with {"));
    }
    let root = reader.object(1)?;
    reader.skip_gap()?;
    if reader.rest().is_empty() { Ok(root) } else { Err(reader.fault("Expected nothing after the last }")) }
}

struct Reader<'a> {
    text: &'a str,
    position: usize,
}

impl<'a> Reader<'a> {
    fn rest(&self) -> &'a [u8] {
        self.text.as_bytes().get(self.position..).unwrap_or_default()
    }

    fn since(&self, start: usize) -> Text {
        self.text.get(start..self.position).unwrap_or_default().into()
    }

    fn skip_while(&mut self, test: fn(&u8) -> bool) {
        while self.rest().first().is_some_and(test) {
            self.position += 1;
        }
    }

    /// Skips white space and comments.
    fn skip_gap(&mut self) -> Result<()> {
        loop {
            let start = self.position;
            match self.rest() {
                [b' ' | b'\t'..=b'\r', ..] => self.position += 1,
                [b'/', b'/', ..] => self.skip_while(|byte| !matches!(byte, b'\n' | b'\r')),
                [b'/', b'*', comment @ ..] => match comment.windows(2).position(|pair| matches!(pair, b"*/")) {
                    Some(length) => self.position += length + "/**/".len(),
                    None => return Err(self.fault("This comment has no closing */")),
                },
                // Text that was copied from a page often has no-break spaces.
                [first @ 0x80..=0xFF, ..] => {
                    self.position += first.leading_ones() as usize;
                    if !self.since(start).trimmed().is_empty() {
                        self.position = start;
                        return Ok(());
                    }
                }
                _ => return Ok(()),
            }
        }
    }

    /// Whether `mark` comes next. If so, it is skipped.
    fn takes(&mut self, mark: u8) -> Result<bool> {
        self.skip_gap()?;
        let is_next = self.rest().first() == Some(&mark);
        self.position += usize::from(is_next);
        Ok(is_next)
    }

    /// Skips the comma after an item, which only the last one may lack.
    fn end_item(&mut self, closer: u8, problem: &str) -> Result<()> {
        if self.takes(b',')? || self.rest().first() == Some(&closer) { Ok(()) } else { Err(self.fault(problem)) }
    }

    /// `depth` is the number of objects and arrays around it.
    fn value(&mut self, depth: usize) -> Result<Json> {
        self.skip_gap()?;
        let start = self.position;
        match self.rest() {
            [b'{' | b'[', ..] if depth == MAX_DEPTH => Err(self.fault(text!("Expected at most {} levels", MAX_DEPTH))),
            [opener @ (b'{' | b'['), ..] => {
                self.position += 1;
                if *opener == b'{' { self.object(depth + 1) } else { self.array(depth + 1) }
            }
            [b'"', ..] => self.string(),
            _ => {
                self.skip_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.'));
                Json::parse(&self.since(start)).map_err(|_| self.fault_at(start, "Expected a value".into()))
            }
        }
    }

    fn object(&mut self, depth: usize) -> Result<Json> {
        let mut object = Object::new();
        while !self.takes(b'}')? {
            let [b'"', ..] = self.rest() else { return Err(self.fault("Expected a name in double quotes, or }")) };
            let name = self.string()?.to_text();
            if !self.takes(b':')? {
                return Err(self.fault("Expected a colon"));
            }
            object.set_member(&name, self.value(depth)?);
            self.end_item(b'}', "Expected a comma or }")?;
        }
        Ok(object.into())
    }

    fn array(&mut self, depth: usize) -> Result<Json> {
        let mut array = Array::new();
        while !self.takes(b']')? {
            array.push(self.value(depth)?);
            self.end_item(b']', "Expected a comma or ]")?;
        }
        Ok(array.into())
    }

    fn string(&mut self) -> Result<Json> {
        let start = self.position;
        self.position += 1;
        loop {
            self.position += match self.rest() {
                [b'"', ..] => break,
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
                [b'\\', b'u', code @ ..] if code.iter().take(4).all(u8::is_ascii_hexdigit) => 2,
                [b'\\', ..] => return Err(self.fault(r"This is no escape. In a Windows path, write each \ as \\")),
                [] | [b'\n' | b'\r', ..] => return Err(self.fault_at(start, "This string has no closing quote".into())),
                [b' '..=0xFF, ..] => 1,
                _ => return Err(self.fault("A tab or another control character must be escaped")),
            };
        }
        self.position += 1;
        Json::parse(&self.since(start))
    }

    fn fault(&self, problem: impl Into<Text>) -> Error {
        self.fault_at(self.position, problem.into())
    }

    fn fault_at(&self, position: usize, problem: Text) -> Error {
        let (mut line, mut column, mut previous) = (1_usize, 1_usize, 0);
        for byte in self.text.bytes().take(position) {
            match byte {
                b'\n' if previous == b'\r' => {}
                b'\n' | b'\r' => (line, column) = (line + 1, 1),
                // The later bytes of a character.
                0x80..0xC0 => {}
                _ => column += 1,
            }
            previous = byte;
        }
        Error::config(text!("The config is broken at line {}, column {}. {}.", line, column, problem))
    }
}
