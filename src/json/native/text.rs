use std::borrow::Borrow;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, Range};
use std::sync::Arc;

use arrayvec::ArrayString;

use super::Json;

/// A string that is cheap to clone and to slice. Lengths and positions are in bytes.
#[derive(Clone)]
pub struct Text(Storage);

#[derive(Clone)]
enum Storage {
    /// Most keys and many values fit here, and need no allocation.
    Inline(ArrayString<24>),
    Shared(Arc<String>, Range<usize>),
}

/// Room for the few short pieces that tend to follow a first append.
const SPARE_BYTES: usize = 128;

impl Text {
    /// The length.
    pub fn len(&self) -> usize {
        str::len(self)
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
        match &self.0 {
            Storage::Inline(text) => text.get(start..end).unwrap_or_default().into(),
            Storage::Shared(buffer, range) => {
                Text(Storage::Shared(buffer.clone(), range.start + start..range.start + end))
            }
        }
    }

    /// Adds `tail` at the end, in amortised time proportional to its length.
    pub fn append(&mut self, tail: &Text) {
        if self.is_empty() {
            return self.clone_from(tail);
        }
        if let Storage::Shared(buffer, range) = &mut self.0
            && let Some(buffer) = Arc::get_mut(buffer)
        {
            buffer.truncate(range.end);
            buffer.push_str(tail);
            range.end = buffer.len();
            return;
        }
        *self = (String::with_capacity(self.len() + tail.len() + SPARE_BYTES) + self + tail).into();
    }

    /// The text with each half of a surrogate pair replaced. Only JavaScript strings can hold one.
    pub fn well_formed(&self) -> Text {
        self.clone()
    }

    /// An array of the parts between the separators.
    pub(crate) fn split_on(&self, separator: &Text) -> Json {
        str::split(self, &**separator).map(Json::from).collect()
    }

    /// The text without what JavaScript counts as white space around it, which includes a byte order mark.
    pub(crate) fn trimmed(&self) -> Text {
        self.trim_matches(|it: char| it == '\u{feff}' || (it.is_whitespace() && it != '\u{85}')).into()
    }

    pub(crate) fn lowercase(&self) -> Text {
        self.to_lowercase().into()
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
        match &self.0 {
            Storage::Inline(text) => text,
            Storage::Shared(buffer, range) => buffer.get(range.clone()).unwrap_or_default(),
        }
    }
}

impl Default for Text {
    fn default() -> Self {
        Text(Storage::Inline(ArrayString::new()))
    }
}

impl Borrow<str> for Text {
    fn borrow(&self) -> &str {
        self
    }
}

impl Hash for Text {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        str::hash(self, hasher);
    }
}

impl Eq for Text {}

impl PartialEq for Text {
    fn eq(&self, other: &Text) -> bool {
        self.is(other)
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        let range = 0..text.len();
        Text(Storage::Shared(Arc::new(text), range))
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        ArrayString::from(text).map_or_else(|_| text.to_owned().into(), |text| Text(Storage::Inline(text)))
    }
}

impl From<&Text> for String {
    fn from(text: &Text) -> Self {
        String::from(&**text)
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
