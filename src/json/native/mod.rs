//! The native back end: a tree of shared nodes, read and written by `serde_json`.

mod members;
mod serde_impls;
mod text;

use std::sync::Arc;

use members::Members;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Number;
pub use text::Text;

use super::Kind;
use crate::{Error, Result};

/// A JSON value.
#[derive(Clone, Default)]
pub struct Json(Node);

#[derive(Clone, Default)]
enum Node {
    #[default]
    Missing,
    Null,
    Bool(bool),
    Number(Number),
    String(Text),
    Array(Arc<[Json]>),
    Object(Arc<Object>),
}

/// A JSON object that is being built or changed.
#[derive(Clone, Default)]
pub struct Object(Members);

/// A JSON array that is being built.
#[derive(Default)]
pub struct Array(Vec<Json>);

impl Json {
    /// JSON's `null`.
    pub fn null() -> Json {
        Json(Node::Null)
    }

    /// Parses JSON text. Half a surrogate pair, which JavaScript servers can send, becomes U+FFFD.
    pub fn parse(text: &Text) -> Result<Json> {
        serde_json::from_str(text)
            .or_else(|cause| serde_json::from_str(&text::mend_surrogates(text).ok_or(cause)?))
            .map_err(|cause| Error::thrown("The text is not JSON", cause.to_string().into()))
    }

    /// Writes JSON text.
    pub fn stringify(&self) -> Result<Text> {
        serde_json::to_string(self).map(Text::from).map_err(not_json)
    }

    /// Converts any serializable value.
    pub fn from_serialize(value: &impl Serialize) -> Result<Json> {
        Json::parse(&serde_json::to_string(value).map_err(not_json)?.into())
    }

    /// Converts this value to a type of yours.
    pub fn deserialize_into<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_str(&self.stringify()?)
            .map_err(|cause| Error::protocol(format!("The value does not fit the type: {cause}")))
    }

    /// What this value holds.
    pub fn kind(&self) -> Kind {
        match self.0 {
            Node::Missing => Kind::Missing,
            Node::Null => Kind::Null,
            Node::Bool(_) => Kind::Bool,
            Node::Number(_) => Kind::Number,
            Node::String(_) => Kind::String,
            Node::Array(_) => Kind::Array,
            Node::Object(_) => Kind::Object,
        }
    }

    /// The member `key`; a missing value if there is none, or if this is no object.
    pub fn get(&self, key: &str) -> Json {
        match &self.0 {
            Node::Object(object) => object.get(key),
            _ => Json::default(),
        }
    }

    /// As [`Json::get`], for a key that came from JSON.
    pub fn member(&self, key: &Text) -> Json {
        self.get(key)
    }

    /// An array of the names of this object's members.
    pub fn keys(&self) -> Json {
        match &self.0 {
            Node::Object(object) => object.0.iter().map(|(key, _)| Json::from(key)).collect(),
            _ => Vec::new().into(),
        }
    }

    fn elements(&self) -> &[Json] {
        match &self.0 {
            Node::Array(items) => items,
            _ => &[],
        }
    }

    pub(super) fn holds(&self, text: &Text) -> bool {
        self.elements().iter().any(|item| item.is(text))
    }

    /// The length of an array; 0 for any other value.
    pub fn len(&self) -> usize {
        self.elements().len()
    }

    /// An element of an array; a missing value if there is none.
    pub fn at(&self, index: usize) -> Json {
        self.elements().get(index).cloned().unwrap_or_default()
    }

    /// Whether this is the string `text`.
    pub fn is(&self, text: &str) -> bool {
        matches!(&self.0, Node::String(own) if own.is(text))
    }

    /// The string, if this is one.
    pub fn into_text(self) -> Option<Text> {
        match self.0 {
            Node::String(text) => Some(text),
            _ => None,
        }
    }

    /// The number, if this is one. [`Json::deserialize_into`] gives 64-bit integers exactly.
    pub fn as_f64(&self) -> Option<f64> {
        match &self.0 {
            Node::Number(number) => number.as_f64(),
            _ => None,
        }
    }

    /// The boolean, if this is one.
    pub fn as_bool(&self) -> Option<bool> {
        match self.0 {
            Node::Bool(value) => Some(value),
            _ => None,
        }
    }

    /// This object less its null members.
    pub(crate) fn without_nulls(&self) -> Json {
        match &self.0 {
            Node::Object(object) if object.0.iter().any(|(_, value)| value.is_null()) => {
                let present = object.0.iter().filter(|(_, value)| !value.is_null());
                Object(present.map(|(key, value)| (key.clone(), value.clone())).collect()).into()
            }
            _ => self.clone(),
        }
    }

    /// Whether an object at any depth has a member named `key`.
    pub(crate) fn mentions_key(&self, key: &str) -> bool {
        match &self.0 {
            Node::Object(object) => object.0.iter().any(|(name, value)| name.is(key) || value.mentions_key(key)),
            _ => self.elements().iter().any(|item| item.mentions_key(key)),
        }
    }

    /// JSON text with the members of each object in order of name.
    pub(crate) fn canonical(&self) -> Option<Text> {
        let mut value = serde_json::to_value(self).ok()?;
        value.sort_all_objects();
        Some(value.to_string().into())
    }
}

fn not_json(cause: serde_json::Error) -> Error {
    Error::thrown("The value is not JSON", cause.to_string().into())
}

impl Object {
    /// An object with no members.
    pub fn new() -> Self {
        Self::default()
    }

    pub(super) fn put(&mut self, key: &str, value: Json) {
        self.set_member(&key.into(), value);
    }

    pub(super) fn put_all(&mut self, source: &Json) {
        source.entries().for_each(|(key, value)| self.set_member(&key, value));
    }

    /// As [`Object::set`], for a key that came from JSON.
    pub fn set_member(&mut self, key: &Text, value: Json) {
        match value.0 {
            Node::Missing => self.0.remove(key),
            _ => self.0.insert(key.clone(), value),
        }
    }

    /// As [`Object::get`], for a key that came from JSON.
    pub fn member(&self, key: &Text) -> Json {
        self.get(key)
    }

    /// The member `key`; a missing value if there is none.
    pub fn get(&self, key: &str) -> Json {
        self.0.get(key).cloned().unwrap_or_default()
    }
}

/// A shallow copy; an empty object for any value that is no object.
impl From<&Json> for Object {
    fn from(source: &Json) -> Self {
        match &source.0 {
            Node::Object(object) => Object::clone(object),
            _ => Object::new(),
        }
    }
}

impl From<Object> for Json {
    fn from(object: Object) -> Self {
        Json(Node::Object(Arc::new(object)))
    }
}

impl Array {
    /// An array with no elements.
    pub fn new() -> Self {
        Self::default()
    }

    pub(super) fn put(&mut self, item: Json) {
        self.0.push(item);
    }

    /// The length.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// An element; a missing value if there is none.
    pub fn at(&self, index: usize) -> Json {
        self.0.get(index).cloned().unwrap_or_default()
    }
}

impl From<Array> for Json {
    fn from(array: Array) -> Self {
        array.0.into()
    }
}

impl From<Vec<Json>> for Json {
    fn from(items: Vec<Json>) -> Self {
        Json(Node::Array(items.into()))
    }
}

impl From<Text> for Json {
    fn from(text: Text) -> Self {
        Json(Node::String(text))
    }
}

impl From<bool> for Json {
    fn from(value: bool) -> Self {
        Json(Node::Bool(value))
    }
}

/// A whole number is written without a fraction, as JavaScript writes it.
impl From<f64> for Json {
    fn from(number: f64) -> Self {
        let is_whole = number.fract() == 0.0 && number.abs() < 2f64.powi(53);
        let number = if is_whole { Some(Number::from(number as i64)) } else { Number::from_f64(number) };
        Json(number.map_or(Node::Null, Node::Number))
    }
}

impl From<u64> for Json {
    fn from(number: u64) -> Self {
        Json(Node::Number(number.into()))
    }
}
