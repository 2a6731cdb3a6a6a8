//! JSON that stays where it was parsed: JavaScript values in wasm, a shared tree natively.
//!
//! The core reads the few fields that it decides on and passes the rest through. Clones are cheap.

#[cfg(target_arch = "wasm32")]
mod handle;
mod iter;
#[cfg(not(target_arch = "wasm32"))]
mod native;
mod string;
#[cfg(target_arch = "wasm32")]
mod web;

pub use iter::{Entries, Items};
#[cfg(not(target_arch = "wasm32"))]
pub use native::{Array, Json, Object, Text};
pub(crate) use string::{count_gaps, fill, text};
#[cfg(target_arch = "wasm32")]
pub use web::{Array, Json, Object, Text};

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

    /// Whether this is an array.
    pub fn is_array(&self) -> bool {
        self.kind() == Kind::Array
    }

    /// Whether there is no value at all, not even `null`.
    pub fn is_missing(&self) -> bool {
        self.kind() == Kind::Missing
    }

    /// Whether this is `true`.
    pub fn is_true(&self) -> bool {
        self.as_bool() == Some(true)
    }

    /// This value, unless it is null or missing.
    pub fn present(self) -> Option<Json> {
        (!self.is_null()).then_some(self)
    }

    /// This value, or `fallback` if it is null or missing.
    pub fn or(self, fallback: Json) -> Json {
        if self.is_null() { fallback } else { self }
    }

    /// This array, or else an array of this value alone.
    pub(crate) fn listed(self) -> Json {
        if self.is_array() { self } else { Array::new().with(self).into() }
    }

    /// Whether this is anything but an array with elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether this is an array that holds the string `text`.
    pub fn includes(&self, text: impl Into<Text>) -> bool {
        self.is_array() && self.holds(&text.into())
    }

    /// Whether the member `key` is there and not null.
    pub fn has(&self, key: &str) -> bool {
        !self.get(key).is_null()
    }

    /// Whether the member `key` is `true`.
    pub fn flag(&self, key: &str) -> bool {
        self.get(key).is_true()
    }

    /// The member `key`, if it is a string, without copying it.
    pub fn text(&self, key: &str) -> Option<Text> {
        self.get(key).into_text()
    }

    /// The member `key`, if it is a string with anything in it.
    #[cfg(any(feature = "agent", feature = "oauth"))]
    pub(crate) fn given(&self, key: &str) -> Option<Text> {
        self.text(key).filter(|text| !text.is_empty())
    }

    /// The member `key`, or an empty text if it is not a string.
    pub(crate) fn text_or_empty(&self, key: &str) -> Text {
        self.text(key).unwrap_or_default()
    }

    /// A copy of the member `key`, if it is a string.
    pub fn string(&self, key: &str) -> Option<String> {
        self.text(key).map(String::from)
    }

    /// A copy of the member `key`, or an empty string if it is not one.
    pub fn string_or_empty(&self, key: &str) -> String {
        self.string(key).unwrap_or_default()
    }

    /// This value as a whole number from zero up. Digits in a string count, as some servers send those.
    pub fn as_count(&self) -> Option<u64> {
        let written = || Json::parse(&self.clone().into_text()?).ok()?.as_f64().filter(|number| *number >= 0.0);
        self.as_f64().or_else(written).map(|number| number as u64)
    }

    /// The member `key`, as [`Json::as_count`] reads it.
    pub fn count(&self, key: &str) -> Option<u64> {
        self.get(key).as_count()
    }

    /// A copy of this object with one member set.
    #[inline(never)]
    pub fn with(&self, key: &str, value: impl Into<Json>) -> Json {
        Object::from(self).with(key, value).into()
    }

    /// A copy of this object, less one member.
    pub(crate) fn without(&self, key: &str) -> Json {
        self.with(key, Json::default())
    }

    /// A copy of this object with every member of `other` set.
    pub fn merged(&self, other: &Json) -> Json {
        Object::from(self).merge(other).into()
    }

    /// A string as it is; any other value as JSON.
    pub fn to_text(&self) -> Text {
        self.clone().into_text().or_else(|| self.stringify().ok()).unwrap_or_default()
    }

    /// The elements of an array as text, with `separator` between them.
    pub(crate) fn joined(&self, separator: &str) -> Text {
        let (mut joined, mut before) = (Text::default(), "");
        for item in self.items() {
            joined.append(&std::mem::replace(&mut before, separator).into());
            joined.append(&item.to_text());
        }
        joined
    }
}

impl Object {
    /// Sets a member, as [`Object::set`] does, and gives the object back.
    #[inline(never)]
    pub fn with(mut self, key: &str, value: impl Into<Json>) -> Self {
        self.set(key, value);
        self
    }

    /// Sets a member. `None` or a missing value removes it.
    pub fn set(&mut self, key: &str, value: impl Into<Json>) {
        self.put(key, value.into());
    }

    /// Removes a member.
    pub fn remove(&mut self, key: &str) {
        self.set(key, Json::default());
    }

    /// Copies in every member of `other`.
    pub fn merge(mut self, other: &Json) -> Self {
        if other.is_object() {
            self.put_all(other);
        }
        self
    }
}

impl Array {
    /// Adds an element, as [`Array::push`] does, and gives the array back.
    #[inline(never)]
    pub fn with(mut self, item: impl Into<Json>) -> Self {
        self.push(item);
        self
    }

    /// Adds an element at the end.
    pub fn push(&mut self, item: impl Into<Json>) {
        self.put(item.into());
    }

    /// Adds every element of `other`.
    pub fn append(&mut self, other: &Json) {
        other.items().for_each(|item| self.put(item));
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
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
        items.into_iter().collect()
    }
}

impl FromIterator<Json> for Json {
    fn from_iter<I: IntoIterator<Item = Json>>(items: I) -> Self {
        let mut array = Array::new();
        for item in items {
            array.put(item);
        }
        array.into()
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

/// Two values are equal when they differ in the order of members at most.
impl PartialEq for Json {
    fn eq(&self, other: &Json) -> bool {
        self.canonical() == other.canonical()
    }
}
