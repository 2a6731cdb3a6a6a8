//! What both back ends' [`Text`] can do. In wasm it is all done on the host's strings, so `core::fmt` and the string
//! searchers of `std` stay out of the module.

use std::fmt;

use super::{Array, Json, Text};

/// As `format!` with `{}` alone, for a [`Text`]. A string is filled in as it is, any other value as JSON.
macro_rules! text {
    ($template:literal, $($value:expr),+ $(,)?) => {{
        const { assert!($crate::json::count_gaps($template) == [$(stringify!($value)),+].len()) };
        $crate::json::fill($template, $crate::Array::new()$(.with($value))+)
    }};
}
pub(crate) use text;

pub(crate) const fn count_gaps(template: &str) -> usize {
    let (mut rest, mut gaps) = (template.as_bytes(), 0);
    while let [first, tail @ ..] = rest {
        gaps += (*first == b'{' && matches!(tail, [b'}', ..])) as usize;
        rest = tail;
    }
    gaps
}

pub(crate) fn fill(template: &str, values: Array) -> Text {
    let (mut filled, mut values) = (Text::default(), Json::from(values).items());
    for piece in Text::from(template).pieces("{}") {
        filled.append(&piece);
        if let Some(value) = values.next() {
            filled.append(&value.to_text());
        }
    }
    filled
}

impl Text {
    /// Whether there are no characters.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether `needle` is in the text.
    pub(crate) fn has(&self, needle: &str) -> bool {
        self.find(needle, 0).is_some()
    }

    /// Whether any of `needles` is in the text.
    pub(crate) fn has_any(&self, needles: &[&str]) -> bool {
        needles.iter().any(|needle| self.has(needle))
    }

    /// Whether this is one of `words`, which are a space apart.
    pub(crate) fn is_one_of(&self, words: &str) -> bool {
        Text::from(words).split_on(&" ".into()).holds(self)
    }

    /// Whether every byte of the text's UTF-8 passes `test`.
    pub(crate) fn is_all(&self, test: fn(u8) -> bool) -> bool {
        String::from(self).bytes().all(test)
    }

    /// Whether the text ends with `suffix`, which must be ASCII.
    pub(crate) fn has_suffix(&self, suffix: &str) -> bool {
        self.tail(self.len().saturating_sub(suffix.len())).is(suffix)
    }

    /// What follows `start`.
    pub(crate) fn tail(&self, start: usize) -> Text {
        self.slice(start, usize::MAX)
    }

    /// What follows `prefix`, if the text starts with it. The prefix must be ASCII.
    pub(crate) fn strip_prefix(&self, prefix: &str) -> Option<Text> {
        self.starts_with(prefix).then(|| self.tail(prefix.len()))
    }

    /// The parts between the separators.
    pub(crate) fn pieces(&self, separator: &str) -> impl Iterator<Item = Text> + use<> {
        self.split_on(&separator.into()).items().filter_map(Json::into_text)
    }

    /// The text with each `old` replaced. `old` must not be empty.
    pub(crate) fn replacing(&self, old: &Text, new: &str) -> Text {
        self.split_on(old).joined(new)
    }

    /// The start, short enough for an error message.
    pub(crate) fn excerpt(&self, length: usize) -> Text {
        if self.len() > length { text!("{}…", self.slice(0, length).well_formed()) } else { self.clone() }
    }
}

impl From<&Text> for Text {
    fn from(text: &Text) -> Self {
        text.clone()
    }
}

impl From<&String> for Text {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<Text> for String {
    fn from(text: Text) -> Self {
        String::from(&text)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&String::from(self), formatter)
    }
}
