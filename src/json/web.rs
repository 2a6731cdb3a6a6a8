//! The wasm back end: handles to JavaScript values, so that a payload never enters wasm memory.

#![allow(missing_docs)] // The native back end documents this interface.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::DeserializeOwned};
use wasm_bindgen::prelude::*;

use super::Kind;
use super::handle::{FALSE, Handle, MISSING, NULL, TRUE, lend};
use crate::{Error, Result};

/// Each `i32` is a raw handle, but for lengths and positions.
mod js {
    use wasm_bindgen::prelude::*;

    #[wasm_bindgen(module = "/src/json/web.js")]
    extern "C" {
        pub fn parse(text: i32) -> i32;
        pub fn stringify(value: i32) -> i32;
        pub fn canonical(value: i32) -> i32;
        pub fn same(left: i32, right: i32) -> i32;
        pub fn number(value: i32) -> f64;
        pub fn string(text: i32) -> String;
        #[wasm_bindgen(js_name = holdNumber)]
        pub fn hold_number(number: f64) -> i32;
        pub fn member(object: i32, key: i32) -> i32;
        #[wasm_bindgen(js_name = setMember)]
        pub fn set_member(object: i32, key: i32, value: i32);
        pub fn merge(object: i32, source: i32);
        pub fn includes(array: i32, item: i32) -> i32;
        pub fn copy(source: i32) -> i32;
        pub fn keys(object: i32) -> i32;
        pub fn at(array: i32, index: i32) -> i32;
        pub fn push(array: i32, item: i32);
        #[wasm_bindgen(js_name = withoutNulls)]
        pub fn without_nulls(object: i32) -> i32;
        #[wasm_bindgen(js_name = mentionsKey)]
        pub fn mentions_key(root: i32, key: i32) -> i32;
        pub fn length(value: i32) -> usize;
        pub fn find(text: i32, needle: i32, from: i32) -> i32;
        #[wasm_bindgen(js_name = startsWith)]
        pub fn starts_with(text: i32, prefix: i32) -> i32;
        pub fn slice(text: i32, start: i32, end: i32) -> i32;
        pub fn concat(text: i32, tail: i32) -> i32;
        pub fn split(text: i32, separator: i32) -> i32;
        pub fn trim(text: i32) -> i32;
        pub fn lowercase(text: i32) -> i32;
        #[wasm_bindgen(js_name = wellFormed)]
        pub fn well_formed(text: i32) -> i32;
    }
}

/// A JSON value.
#[derive(Clone, Default)]
pub struct Json(Handle);

/// A string that is cheap to clone and to slice. Lengths and positions are in UTF-16 units.
#[derive(Clone)]
pub struct Text(Handle);

/// A JSON object that is being built or changed.
pub struct Object(Json);

/// A JSON array that is being built.
pub struct Array(Json);

/// Positions past the end of any string all mean its end.
fn position(index: usize) -> i32 {
    index.try_into().unwrap_or(i32::MAX)
}

impl Json {
    /// Takes over a handle that JavaScript has made.
    pub(crate) fn adopt(raw: i32) -> Json {
        Json(Handle::new(raw))
    }

    /// The value that JavaScript's `attempt` gave, or what was thrown.
    pub(crate) fn attempted(raw: i32) -> Result<Json, Json> {
        if raw > 0 { Ok(Json::adopt(raw)) } else { Err(Json::adopt(-raw)) }
    }

    /// The handle, for JavaScript to `peek` at.
    pub(crate) fn raw(&self) -> i32 {
        self.0.raw()
    }

    pub fn null() -> Json {
        Json::adopt(NULL)
    }

    pub fn parse(text: &Text) -> Result<Json> {
        Json::attempted(js::parse(text.raw())).map_err(|cause| Error::thrown("The text is not JSON", cause))
    }

    pub fn stringify(&self) -> Result<Text> {
        Json::attempted(js::stringify(self.raw())).map(|text| Text(text.0)).map_err(not_json)
    }

    pub fn from_serialize(value: &impl Serialize) -> Result<Json> {
        let converted = value.serialize(&serde_wasm_bindgen::Serializer::json_compatible());
        converted.map(Json::from).map_err(|cause| not_json(JsValue::from(cause).into()))
    }

    pub fn deserialize_into<T: DeserializeOwned>(&self) -> Result<T> {
        serde_wasm_bindgen::from_value(self.0.value())
            .map_err(|cause| Error::protocol(format!("The value does not fit the type: {cause}")))
    }

    pub fn kind(&self) -> Kind {
        self.0.kind()
    }

    pub fn get(&self, key: &str) -> Json {
        Json::adopt(if self.is_object() { js::member(self.raw(), lend(key)) } else { MISSING })
    }

    pub fn member(&self, key: &Text) -> Json {
        Json::adopt(if self.is_object() { js::member(self.raw(), key.raw()) } else { MISSING })
    }

    pub(super) fn holds(&self, text: &Text) -> bool {
        js::includes(self.raw(), text.raw()) != 0
    }

    pub fn keys(&self) -> Json {
        Json::adopt(js::keys(self.raw()))
    }

    pub fn len(&self) -> usize {
        if self.is_array() { js::length(self.raw()) } else { 0 }
    }

    pub fn at(&self, index: usize) -> Json {
        Json::adopt(if self.is_array() { js::at(self.raw(), position(index)) } else { MISSING })
    }

    pub fn is(&self, text: &str) -> bool {
        self.kind() == Kind::String && js::same(self.raw(), lend(text)) != 0
    }

    pub fn into_text(self) -> Option<Text> {
        (self.kind() == Kind::String).then_some(Text(self.0))
    }

    #[inline(always)]
    pub fn as_f64(&self) -> Option<f64> {
        (self.kind() == Kind::Number).then(|| js::number(self.raw()))
    }

    #[inline(always)]
    pub fn as_bool(&self) -> Option<bool> {
        (self.kind() == Kind::Bool).then_some(self.raw() == TRUE)
    }

    pub(crate) fn without_nulls(&self) -> Json {
        Json::adopt(if self.is_object() { js::without_nulls(self.raw()) } else { MISSING }).or(self.clone())
    }

    pub(crate) fn mentions_key(&self, key: &str) -> bool {
        (self.is_object() || self.is_array()) && js::mentions_key(self.raw(), lend(key)) != 0
    }

    pub(crate) fn canonical(&self) -> Option<Text> {
        Json::attempted(js::canonical(self.raw())).ok()?.into_text()
    }
}

fn not_json(cause: Json) -> Error {
    Error::thrown("The value is not JSON", cause)
}

impl Text {
    pub(crate) fn adopt(raw: i32) -> Text {
        Text(Handle::new(raw))
    }

    pub(crate) fn raw(&self) -> i32 {
        self.0.raw()
    }

    pub fn len(&self) -> usize {
        js::length(self.raw())
    }

    pub fn is(&self, text: &str) -> bool {
        js::same(self.raw(), lend(text)) != 0
    }

    pub fn starts_with(&self, prefix: &str) -> bool {
        js::starts_with(self.raw(), lend(prefix)) != 0
    }

    #[inline(always)]
    pub fn find(&self, needle: &str, from: usize) -> Option<usize> {
        js::find(self.raw(), lend(needle), position(from)).try_into().ok()
    }

    pub fn slice(&self, start: usize, end: usize) -> Text {
        Text::adopt(js::slice(self.raw(), position(start), position(end)))
    }

    pub fn append(&mut self, tail: &Text) {
        *self = Text::adopt(js::concat(self.raw(), tail.raw()));
    }

    pub fn well_formed(&self) -> Text {
        Text::adopt(js::well_formed(self.raw()))
    }

    pub(crate) fn split_on(&self, separator: &Text) -> Json {
        Json::adopt(js::split(self.raw(), separator.raw()))
    }

    pub(crate) fn trimmed(&self) -> Text {
        Text::adopt(js::trim(self.raw()))
    }

    pub(crate) fn lowercase(&self) -> Text {
        Text::adopt(js::lowercase(self.raw()))
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Text) -> bool {
        js::same(self.raw(), other.raw()) != 0
    }
}

impl Object {
    pub fn new() -> Self {
        Object(Json::adopt(js::copy(MISSING)))
    }

    pub(super) fn put(&mut self, key: &str, value: Json) {
        js::set_member(self.0.raw(), lend(key), value.raw());
    }

    pub(super) fn put_all(&mut self, source: &Json) {
        js::merge(self.0.raw(), source.raw());
    }

    pub fn set_member(&mut self, key: &Text, value: Json) {
        js::set_member(self.0.raw(), key.raw(), value.raw());
    }

    pub fn member(&self, key: &Text) -> Json {
        self.0.member(key)
    }

    pub fn get(&self, key: &str) -> Json {
        self.0.get(key)
    }
}

impl Default for Object {
    fn default() -> Self {
        Self::new()
    }
}

impl Clone for Object {
    fn clone(&self) -> Self {
        Self::from(&self.0)
    }
}

impl From<&Json> for Object {
    fn from(source: &Json) -> Self {
        Object(Json::adopt(js::copy(source.raw())))
    }
}

impl From<Object> for Json {
    fn from(object: Object) -> Self {
        object.0
    }
}

impl Array {
    pub fn new() -> Self {
        Array(Json::adopt(js::keys(MISSING)))
    }

    pub(super) fn put(&mut self, item: Json) {
        js::push(self.0.raw(), item.raw());
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn at(&self, index: usize) -> Json {
        self.0.at(index)
    }
}

impl Default for Array {
    fn default() -> Self {
        Self::new()
    }
}

impl From<Array> for Json {
    fn from(array: Array) -> Self {
        array.0
    }
}

impl From<Vec<Json>> for Json {
    fn from(items: Vec<Json>) -> Self {
        items.into_iter().collect()
    }
}

impl From<Text> for Json {
    fn from(text: Text) -> Self {
        Json(text.0)
    }
}

impl From<bool> for Json {
    fn from(value: bool) -> Self {
        Json::adopt(if value { TRUE } else { FALSE })
    }
}

impl From<f64> for Json {
    fn from(number: f64) -> Self {
        Json::adopt(js::hold_number(number))
    }
}

impl From<u64> for Json {
    fn from(number: u64) -> Self {
        (number as f64).into()
    }
}

/// The value must be plain data: a getter that throws would unwind through wasm.
impl From<JsValue> for Json {
    fn from(value: JsValue) -> Self {
        Json(value.into())
    }
}

impl From<Json> for JsValue {
    fn from(json: Json) -> Self {
        json.0.value()
    }
}

impl Default for Text {
    fn default() -> Self {
        "".into()
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Text(text.into())
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Text(text.into())
    }
}

impl From<&Text> for String {
    fn from(text: &Text) -> Self {
        js::string(text.raw())
    }
}

impl fmt::Display for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&String::from(self))
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_wasm_bindgen::preserve::serialize(&self.0.value(), serializer)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        serde_wasm_bindgen::preserve::deserialize::<D, JsValue>(deserializer).map(Json::from)
    }
}
