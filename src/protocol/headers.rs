//! The fields that 2026-07-28 mirrors into HTTP headers.

use crate::host::{is_token, platform};
use crate::limits::MAX_DEPTH;
use crate::{Json, Object, Text, text};

const ANNOTATION: &str = "x-mcp-header";
/// These hold data, not schemas.
const DATA_KEYWORDS: &str = "default const enum examples";

/// `headers` with `Mcp-Method`, and `Mcp-Name` for the methods that have one.
pub fn mirror_request(headers: &Json, method: &Text, params: &Json) -> Object {
    let name = if method.is("tools/call") || method.is("prompts/get") {
        params.text("name")
    } else if method.is("resources/read") {
        params.text("uri")
    } else {
        params.text("taskId").filter(|_| method.is_one_of("tasks/get tasks/update tasks/cancel"))
    };
    Object::from(headers).with("mcp-method", encode(method.clone())).with("mcp-name", name.map(encode))
}

/// Whether a schema, or a list of tools, marks any argument as a header.
pub fn any_in(schema: &Json) -> bool {
    schema.mentions_key(ANNOTATION)
}

/// The `Mcp-Param-*` headers for `arguments`, or why the schema's annotations are invalid.
pub fn mirror_arguments(schema: &Json, arguments: &Json) -> Result<Json, &'static str> {
    let mut headers = Object::new();
    walk(schema, Some(arguments), 0, &mut headers)?;
    Ok(Json::from(headers).without_nulls())
}

/// `value` is the argument that `schema` describes; `None` once the path has left the chain of `properties`.
fn walk(schema: &Json, value: Option<&Json>, depth: usize, headers: &mut Object) -> Result<(), &'static str> {
    if depth > MAX_DEPTH && (schema.is_array() || schema.is_object()) {
        return Err("is nested too deeply");
    }
    for item in schema.items() {
        walk(&item, None, depth + 1, headers)?;
    }
    for (keyword, child) in schema.entries() {
        if keyword.is(ANNOTATION) {
            bind(schema, value.filter(|_| depth > 0), headers)?;
        } else if keyword.is_one_of("properties $defs definitions") {
            for (name, member) in child.entries() {
                let value = value.filter(|_| keyword.is("properties")).map(|value| value.member(&name));
                walk(&member, value.as_ref(), depth + 1, headers)?;
            }
        } else if !keyword.is_one_of(DATA_KEYWORDS) {
            walk(&child, None, depth + 1, headers)?;
        }
    }
    Ok(())
}

fn bind(property: &Json, value: Option<&Json>, headers: &mut Object) -> Result<(), &'static str> {
    let value = value.ok_or("is not on a plain property")?;
    let name = property.text(ANNOTATION).filter(is_token).ok_or("is not a header name")?;
    let kinds = property.get("type").listed();
    let is_allowed = |kind: Json| kind.into_text().is_some_and(|kind| kind.is_one_of("string integer boolean null"));
    if !kinds.items().all(is_allowed) || kinds.items().all(|kind| kind.is("null")) {
        return Err("is not on a string, an integer or a boolean");
    }
    let name = text!("mcp-param-{}", name.lowercase());
    if !headers.member(&name).is_missing() {
        return Err("is used twice");
    }
    // A null keeps the name taken when there is nothing to send.
    headers.set_member(&name, if value.is_null() { Json::null() } else { encode(value.to_text()).into() });
    Ok(())
}

/// The value itself if a header can carry it unchanged, or else its base64 form.
fn encode(value: Text) -> Text {
    let is_plain = value.is_all(|byte| matches!(byte, b' '..=b'~'))
        && value.trimmed() == value
        && !(value.starts_with("=?base64?") && value.has_suffix("?="));
    if is_plain { value } else { text!("=?base64?{}?=", platform::base64(&value)) }
}
