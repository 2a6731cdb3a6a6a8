use std::fmt;
use std::ops::{Deref, Range};
use std::sync::Arc;

/// A string that is cheap to clone and to slice. Lengths and positions are in bytes.
#[derive(Clone, Default)]
pub struct Text {
    buffer: Arc<String>,
    range: Range<usize>,
}

impl Text {
    /// The length.
    pub fn len(&self) -> usize {
        self.range.len()
    }

    /// Whether this equals `text`.
    pub fn is(&self, text: &str) -> bool {
        **self == *text
    }

    /// Whether this starts with `prefix`.
    pub fn starts_with(&self, prefix: &str) -> bool {
        str::starts_with(self, prefix)
    }

    /// The first position of `needle` at or after `from`.
    pub fn find(&self, needle: &str, from: usize) -> Option<usize> {
        let rest = self.get(from..)?;
        // Searching for a `char` uses memchr, which a string pattern doesn't.
        let found = match needle.as_bytes() {
            [byte] => rest.find(char::from(*byte)),
            _ => rest.find(needle),
        };
        found.map(|position| from + position)
    }

    /// The part between two positions, each moved back to the start of a character.
    pub fn slice(&self, start: usize, end: usize) -> Text {
        let end = self.floor_char_boundary(end);
        let start = self.floor_char_boundary(start).min(end);
        Text { buffer: self.buffer.clone(), range: self.range.start + start..self.range.start + end }
    }

    /// Adds `tail` at the end, in amortised time proportional to its length.
    pub fn append(&mut self, tail: &Text) {
        if self.is_empty() {
            return self.clone_from(tail);
        }
        match Arc::get_mut(&mut self.buffer) {
            Some(buffer) => {
                buffer.truncate(self.range.end);
                buffer.push_str(tail);
                self.range.end = buffer.len();
            }
            None => *self = [&**self, tail].concat().into(),
        }
    }

    /// The text with each half of a surrogate pair replaced. Only JavaScript strings can hold one.
    pub fn well_formed(&self) -> Text {
        self.clone()
    }
}

/// Rewrites each `\uD83D`-style escape that lacks its other half. `None` if there is none.
pub(super) fn mend_surrogates(json: &str) -> Option<String> {
    let unit_at = |position: usize| {
        let digits = json.get(position..position + 6)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let mut mended = None;
    let mut position = 0;
    while let Some(offset) = json.as_bytes().get(position..).and_then(|rest| rest.iter().position(|b| *b == b'\\')) {
        position += offset;
        position += match (unit_at(position), unit_at(position + 6)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => 12,
            (Some(0xD800..0xE000), _) => {
                mended.get_or_insert_with(|| json.to_owned()).replace_range(position..position + 6, "\\ufffd");
                6
            }
            _ => 2,
        };
    }
    mended
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        self.buffer.get(self.range.clone()).unwrap_or_default()
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Text) -> bool {
        self.is(other)
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Text { range: 0..text.len(), buffer: Arc::new(text) }
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Text> for String {
    fn from(text: Text) -> Self {
        String::from(&*text)
    }
}

impl fmt::Display for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self)
    }
}

#[cfg(test)]
mod tests {
    use crate::Json;

    #[test]
    fn any_run_of_escapes_reads_as_lossy_utf16() {
        const PARTS: [(&str, u16); 6] =
            [("\\ud83d", 0xd83d), ("\\uDE00", 0xde00), ("\\\\", 0x5c), ("u", 0x75), ("\\u0041", 0x41), ("é", 0xe9)];
        for seed in 0..std::env::var("FUZZ_CASES").map_or(2_000, |cases| cases.parse().unwrap()) {
            fastrand::seed(seed);
            let (text, units): (String, Vec<u16>) =
                (0..fastrand::u32(..8)).filter_map(|_| fastrand::choice(PARTS)).unzip();
            let parsed: Json = format!("\"{text}\"").parse().unwrap();
            assert!(parsed.is(&String::from_utf16_lossy(&units)), "{text}");
        }
    }

    #[test]
    fn t14_integers_of_64_bits_stay_exact() {
        let parsed: Json = "[9007199254740993,-9007199254740993]".parse().unwrap();
        assert_eq!(parsed.deserialize_into::<[i64; 2]>().unwrap(), [9007199254740993, -9007199254740993]);
    }
}
