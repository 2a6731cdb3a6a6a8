//! `application/x-www-form-urlencoded`, by `URLSearchParams` in wasm and the `url` crate natively.

use crate::Json;

/// The members of an object as a form. Nulls are left out.
pub(super) fn encode(fields: &Json) -> String {
    let pairs =
        fields.without_nulls().entries().map(|(name, value)| (String::from(name), String::from(value.to_text())));
    #[cfg(not(target_arch = "wasm32"))]
    return url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
    #[cfg(target_arch = "wasm32")]
    web_sys::UrlSearchParams::new().map_or_else(
        |_| String::new(),
        |form| {
            pairs.for_each(|(name, value)| form.append(&name, &value));
            form.to_string().into()
        },
    )
}

/// A form or a query as an object of strings.
pub(super) fn decode(form: &str) -> Json {
    #[cfg(not(target_arch = "wasm32"))]
    return url::form_urlencoded::parse(form.as_bytes())
        .fold(crate::Object::new(), |fields, (name, value)| fields.with(&name, &*value))
        .into();
    #[cfg(target_arch = "wasm32")]
    web_sys::UrlSearchParams::new_with_str(form)
        .and_then(|form| js_sys::Object::from_entries(&form))
        .map_or_else(|_| Json::default(), |fields| wasm_bindgen::JsValue::from(fields).into())
}
