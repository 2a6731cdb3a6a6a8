//! The wasm back end: handles to JavaScript values, so that a payload never enters wasm memory.

use std::cell::RefCell;
use std::fmt;

use js_sys::Array;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::DeserializeOwned};
use wasm_bindgen::prelude::*;

use super::Kind;
use crate::{Error, Result};

mod js {
    use wasm_bindgen::prelude::*;

    #[wasm_bindgen(module = "/src/json/web.js")]
    extern "C" {
        pub fn kind(value: &JsValue) -> u8;
        pub fn member(value: &JsValue, key: &JsValue) -> JsValue;
        #[wasm_bindgen(js_name = setMember)]
        pub fn set_member(object: &JsValue, key: &JsValue, value: JsValue);
        pub fn copy(value: &JsValue) -> JsValue;
        pub fn keys(value: &JsValue) -> JsValue;
        pub fn count(value: &JsValue) -> usize;
        pub fn at(value: &JsValue, index: usize) -> JsValue;
        #[wasm_bindgen(js_name = withoutNulls)]
        pub fn without_nulls(value: &JsValue) -> JsValue;
        #[wasm_bindgen(js_name = mentionsKey)]
        pub fn mentions_key(value: &JsValue, key: &JsValue) -> bool;
        #[wasm_bindgen(catch)]
        pub fn stringify(value: &JsValue) -> Result<JsValue, JsValue>;
        #[wasm_bindgen(catch)]
        pub fn canonical(value: &JsValue) -> Result<JsValue, JsValue>;
        pub fn length(text: &JsValue) -> usize;
        pub fn find(text: &JsValue, needle: &JsValue, from: usize) -> i32;
        #[wasm_bindgen(js_name = startsWith)]
        pub fn starts_with(text: &JsValue, prefix: &JsValue) -> bool;
        pub fn slice(text: &JsValue, start: usize, end: usize) -> JsValue;
        #[wasm_bindgen(js_name = wellFormed)]
        pub fn well_formed(text: &JsValue) -> JsValue;
        pub fn concat(left: &JsValue, right: &JsValue) -> JsValue;
    }

    #[wasm_bindgen]
    extern "C" {
        #[wasm_bindgen(catch, js_namespace = JSON)]
        pub fn parse(text: &JsValue) -> Result<JsValue, JsValue>;
    }
}

const REMEMBERED_STRINGS: usize = 512;
const LONGEST_REMEMBERED: usize = 48;

thread_local! {
    /// Decoding a key costs far more than looking it up, so short strings are kept, one for each bucket of addresses.
    static STRINGS: RefCell<Vec<(Option<String>, JsValue)>> = const { RefCell::new(Vec::new()) };
}

/// Lends `text` as a JavaScript string. `read` must not make another.
fn lend<T>(text: &str, read: impl FnOnce(&JsValue) -> T) -> T {
    STRINGS.with_borrow_mut(|strings| read(remember(strings, text)))
}

fn remember<'a>(strings: &'a mut Vec<(Option<String>, JsValue)>, text: &str) -> &'a JsValue {
    if strings.is_empty() {
        strings.resize_with(REMEMBERED_STRINGS, Default::default);
    }
    let Some((known, value)) = strings.get_mut((text.as_ptr().addr() + text.len()) % REMEMBERED_STRINGS) else {
        unreachable!()
    };
    if known.as_deref() != Some(text) {
        (*known, *value) = (Some(text.into()), JsValue::from_str(text));
    }
    value
}

/// A JSON value.
#[derive(Clone, Default)]
pub struct Json(JsValue);

/// A string that is cheap to clone and to slice. Lengths and positions are in UTF-16 units.
#[derive(Clone, PartialEq)]
pub struct Text(JsValue);

/// A JSON object that is being built or changed.
pub struct Object(Json);

#[allow(missing_docs)] // The native back end documents this interface.
impl Json {
    pub fn null() -> Json {
        Json(JsValue::NULL)
    }

    pub fn parse(text: &Text) -> Result<Json> {
        js::parse(&text.0).map(Json).map_err(|cause| Error::thrown("The text is not JSON", Json(cause)))
    }

    pub fn stringify(&self) -> Result<Text> {
        js::stringify(&self.0).map(Text).map_err(|cause| Error::thrown("The value is not JSON", Json(cause)))
    }

    pub fn from_serialize(value: &impl Serialize) -> Result<Json> {
        let converted = value.serialize(&serde_wasm_bindgen::Serializer::json_compatible());
        converted.map(Json).map_err(|cause| Error::thrown("The value is not JSON", Json(cause.into())))
    }

    pub fn deserialize_into<T: DeserializeOwned>(&self) -> Result<T> {
        serde_wasm_bindgen::from_value(self.0.clone())
            .map_err(|cause| Error::protocol(format!("The value does not fit the type: {cause}")))
    }

    pub fn kind(&self) -> Kind {
        const KINDS: [Kind; 6] = [Kind::Missing, Kind::Null, Kind::Bool, Kind::Number, Kind::String, Kind::Array];
        KINDS.get(usize::from(js::kind(&self.0))).copied().unwrap_or(Kind::Object)
    }

    pub fn get(&self, key: &str) -> Json {
        Json(lend(key, |key| js::member(&self.0, key)))
    }

    pub fn member(&self, key: &Text) -> Json {
        Json(js::member(&self.0, &key.0))
    }

    pub fn keys(&self) -> Json {
        Json(js::keys(&self.0))
    }

    pub fn len(&self) -> usize {
        js::count(&self.0)
    }

    pub fn at(&self, index: usize) -> Json {
        Json(js::at(&self.0, index))
    }

    pub fn is(&self, text: &str) -> bool {
        lend(text, |text| self.0 == *text)
    }

    pub fn into_text(self) -> Option<Text> {
        self.0.is_string().then_some(Text(self.0))
    }

    pub fn as_f64(&self) -> Option<f64> {
        self.0.as_f64()
    }

    pub fn as_bool(&self) -> Option<bool> {
        self.0.as_bool()
    }

    pub(crate) fn without_nulls(&self) -> Json {
        Json(js::without_nulls(&self.0))
    }

    pub(crate) fn mentions_key(&self, key: &str) -> bool {
        lend(key, |key| js::mentions_key(&self.0, key))
    }

    pub(crate) fn canonical(&self) -> Option<Text> {
        js::canonical(&self.0).ok().map(Text)
    }
}

#[allow(missing_docs)]
impl Text {
    pub fn len(&self) -> usize {
        js::length(&self.0)
    }

    pub fn is(&self, text: &str) -> bool {
        lend(text, |text| self.0 == *text)
    }

    pub fn starts_with(&self, prefix: &str) -> bool {
        lend(prefix, |prefix| js::starts_with(&self.0, prefix))
    }

    pub fn find(&self, needle: &str, from: usize) -> Option<usize> {
        lend(needle, |needle| js::find(&self.0, needle, from)).try_into().ok()
    }

    pub fn slice(&self, start: usize, end: usize) -> Text {
        Text(js::slice(&self.0, start, end))
    }

    pub fn append(&mut self, tail: &Text) {
        self.0 = js::concat(&self.0, &tail.0);
    }

    pub fn well_formed(&self) -> Text {
        Text(js::well_formed(&self.0))
    }
}

#[allow(missing_docs)]
impl Object {
    pub fn new() -> Self {
        Self::from(&Json::default())
    }

    pub fn set_member(&mut self, key: &Text, value: Json) {
        js::set_member(&self.0.0, &key.0, value.0);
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
        Object(Json(js::copy(&source.0)))
    }
}

impl From<Object> for Json {
    fn from(object: Object) -> Self {
        object.0
    }
}

impl From<Vec<Json>> for Json {
    fn from(items: Vec<Json>) -> Self {
        let array = Array::new();
        for item in &items {
            array.push(&item.0);
        }
        Json(array.into())
    }
}

impl From<Text> for Json {
    fn from(text: Text) -> Self {
        Json(text.0)
    }
}

impl From<bool> for Json {
    fn from(value: bool) -> Self {
        Json(JsValue::from_bool(value))
    }
}

impl From<f64> for Json {
    fn from(number: f64) -> Self {
        Json(JsValue::from_f64(number))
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
        Json(value)
    }
}

impl From<Json> for JsValue {
    fn from(json: Json) -> Self {
        json.0
    }
}

impl AsRef<JsValue> for Json {
    fn as_ref(&self) -> &JsValue {
        &self.0
    }
}

impl Default for Text {
    fn default() -> Self {
        "".into()
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Text(if text.len() > LONGEST_REMEMBERED { JsValue::from_str(text) } else { lend(text, JsValue::clone) })
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<Text> for String {
    fn from(text: Text) -> Self {
        text.0.as_string().unwrap_or_default()
    }
}

impl fmt::Display for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&String::from(self.clone()))
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        serde_wasm_bindgen::preserve::serialize(&self.0, serializer)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        serde_wasm_bindgen::preserve::deserialize(deserializer).map(Json)
    }
}
