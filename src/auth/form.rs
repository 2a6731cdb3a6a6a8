//! `application/x-www-form-urlencoded`, by `URLSearchParams` in wasm and the `url` crate natively.

use crate::{Json, Object, Text};

#[cfg(target_arch = "wasm32")]
mod js {
    use wasm_bindgen::prelude::*;

    #[wasm_bindgen(module = "/src/auth/form.js")]
    extern "C" {
        #[wasm_bindgen(js_name = encodeForm)]
        pub fn encode(strings: i32) -> i32;
        #[wasm_bindgen(js_name = decodeForm)]
        pub fn decode(form: i32) -> i32;
    }
}

/// The members of an object as a form. Nulls are left out.
pub(super) fn encode(fields: &Json) -> Text {
    let mut strings = Object::new();
    for (name, value) in fields.entries() {
        if !value.is_null() {
            strings.set_member(&name, value.to_text().into());
        }
    }
    #[cfg(target_arch = "wasm32")]
    return Text::adopt(js::encode(Json::from(strings).raw()));
    #[cfg(not(target_arch = "wasm32"))]
    url::form_urlencoded::Serializer::new(String::new())
        .extend_pairs(
            Json::from(strings).entries().map(|(name, value)| (name.to_string(), value.to_text().to_string())),
        )
        .finish()
        .into()
}

/// A form or a query as an object of strings.
pub(super) fn decode(form: &Text) -> Json {
    #[cfg(target_arch = "wasm32")]
    return Json::adopt(js::decode(form.raw()));
    #[cfg(not(target_arch = "wasm32"))]
    url::form_urlencoded::parse(form.as_bytes())
        .fold(Object::new(), |fields, (name, value)| fields.with(&name, &*value))
        .into()
}
