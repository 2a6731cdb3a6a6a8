//! JSON that stays where it was parsed: JavaScript values in wasm, a shared tree natively.
//!
//! The core reads the few fields that it decides on and passes the rest through. Clones are cheap.

#[cfg(not(target_arch = "wasm32"))]
mod native;
#[cfg(target_arch = "wasm32")]
mod web;

#[cfg(not(target_arch = "wasm32"))]
pub use native::{Json, Object, Text};
#[cfg(target_arch = "wasm32")]
pub use web::{Json, Object, Text};

use std::fmt;

/// Builds a JSON object. Members whose value is `None` or missing are left out.
///
/// ```
/// let point = mcp_wasm_client::object! { "x": 1, "label": None::<&str> };
/// assert_eq!(point.to_string(), r#"{"x":1}"#);
/// ```
#[macro_export]
macro_rules! object {
    ($($key:tt: $value:expr),* $(,)?) => {{
        #[allow(unused_parens)] // A key that is more than one token needs them.
        let object = $crate::Object::new()$(.with($key, $value))*;
        $crate::Json::from(object)
    }};
}

/// What a [`Json`] holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Kind {
    /// No value at all, as for a member that an object lacks. It is `Json`'s default.
    Missing,
    Null,
    Bool,
    Number,
    String,
    Array,
    Object,
}

impl Json {
    /// Whether there is no value. Servers often write `null` for that, so it counts.
    pub fn is_null(&self) -> bool {
        matches!(self.kind(), Kind::Missing | Kind::Null)
    }

    /// Whether this is an object.
    pub fn is_object(&self) -> bool {
        self.kind() == Kind::Object
    }

    /// This value, unless it is null or missing.
    pub fn present(self) -> Option<Json> {
        (!self.is_null()).then_some(self)
    }

    /// This value, or `fallback` if it is null or missing.
    pub fn or(self, fallback: Json) -> Json {
        if self.is_null() { fallback } else { self }
    }

    /// The elements of an array; none for any other value.
    pub fn items(&self) -> impl Iterator<Item = Json> + use<> {
        let array = self.clone();
        (0..self.len()).map(move |index| array.at(index))
    }

    /// The members of an object; none for any other value.
    pub fn entries(&self) -> impl Iterator<Item = (Text, Json)> + use<> {
        let object = self.clone();
        self.keys().items().filter_map(move |key| {
            let key = key.into_text()?;
            let value = object.member(&key);
            Some((key, value))
        })
    }

    /// Whether this is anything but an array with elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether this is an array that holds the string `text`.
    pub fn includes(&self, text: &str) -> bool {
        self.items().any(|item| item.is(text))
    }

    /// Whether the member `key` is there and not null.
    pub fn has(&self, key: &str) -> bool {
        !self.get(key).is_null()
    }

    /// Whether the member `key` is `true`.
    pub fn flag(&self, key: &str) -> bool {
        self.get(key).as_bool() == Some(true)
    }

    /// The member `key`, if it is a string, without copying it.
    pub fn text(&self, key: &str) -> Option<Text> {
        self.get(key).into_text()
    }

    /// A copy of the member `key`, if it is a string.
    pub fn string(&self, key: &str) -> Option<String> {
        self.text(key).map(String::from)
    }

    /// A copy of the member `key`, or an empty string if it is not one.
    pub fn string_or_empty(&self, key: &str) -> String {
        self.string(key).unwrap_or_default()
    }

    /// The member `key` as a whole number from zero up. Digits in a string count, as some servers send those.
    pub fn count(&self, key: &str) -> Option<u64> {
        let value = self.get(key);
        match value.as_f64() {
            Some(number) => Some(number as u64),
            None => String::from(value.into_text()?).parse().ok(),
        }
    }

    /// A copy of this object with one member set.
    pub fn with(&self, key: &str, value: impl Into<Json>) -> Json {
        Object::from(self).with(key, value).into()
    }

    /// A string as it is; any other value as JSON.
    pub fn to_text(&self) -> Text {
        self.clone().into_text().or_else(|| self.stringify().ok()).unwrap_or_default()
    }
}

impl Object {
    /// Sets a member, as [`Object::set`] does, and gives the object back.
    pub fn with(mut self, key: &str, value: impl Into<Json>) -> Self {
        self.set(key, value);
        self
    }

    /// Sets a member. `None` or a missing value removes it.
    pub fn set(&mut self, key: &str, value: impl Into<Json>) {
        self.set_member(&key.into(), value.into());
    }

    /// Removes a member.
    pub fn remove(&mut self, key: &str) {
        self.set(key, Json::default());
    }

    /// Copies in every member of `other`.
    pub fn merge(mut self, other: &Json) -> Self {
        for (key, value) in other.entries() {
            self.set_member(&key, value);
        }
        self
    }
}

impl Text {
    /// Whether there are no characters.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether any of `needles` is in the text.
    pub(crate) fn has_any(&self, needles: &[&str]) -> bool {
        needles.iter().any(|needle| self.find(needle, 0).is_some())
    }

    /// What follows `prefix`, if the text starts with it. The prefix must be ASCII.
    pub(crate) fn strip_prefix(&self, prefix: &str) -> Option<Text> {
        self.starts_with(prefix).then(|| self.slice(prefix.len(), self.len()))
    }

    /// A copy of the start, short enough for an error message.
    pub(crate) fn excerpt(&self, length: usize) -> String {
        let mut start = String::from(self.slice(0, length));
        if self.len() > length {
            start.push('…');
        }
        start
    }
}

/// A 64-bit FNV-1a hash, for names that must be stable across releases and platforms. It is not a secure one.
pub(crate) fn fingerprint(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

impl<T: Into<Json>> From<Option<T>> for Json {
    fn from(value: Option<T>) -> Self {
        value.map(Into::into).unwrap_or_default()
    }
}

impl<const N: usize> From<[Json; N]> for Json {
    fn from(items: [Json; N]) -> Self {
        Vec::from(items).into()
    }
}

impl FromIterator<Json> for Json {
    fn from_iter<I: IntoIterator<Item = Json>>(items: I) -> Self {
        Vec::from_iter(items).into()
    }
}

macro_rules! json_from {
    ($($source:ty => |$value:ident| $converted:expr;)*) => {$(
        impl From<$source> for Json {
            fn from($value: $source) -> Self {
                $converted.into()
            }
        }
    )*};
}

json_from! {
    &str => |text| Text::from(text);
    &String => |text| Text::from(text.as_str());
    String => |text| Text::from(text);
    &Text => |text| text.clone();
    &Json => |json| json.clone();
    i32 => |number| f64::from(number);
    u16 => |number| u64::from(number);
    u32 => |number| u64::from(number);
    usize => |number| number as u64;
}

impl std::str::FromStr for Json {
    type Err = crate::Error;

    fn from_str(text: &str) -> crate::Result<Json> {
        Json::parse(&text.into())
    }
}

impl fmt::Display for Json {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.stringify().map_err(|_| fmt::Error)?.fmt(formatter)
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&String::from(self.clone()), formatter)
    }
}

/// Two values are equal when they differ in the order of members at most.
impl PartialEq for Json {
    fn eq(&self, other: &Json) -> bool {
        self.canonical() == other.canonical()
    }
}
