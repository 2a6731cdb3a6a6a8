//! The fields that 2026-07-28 mirrors into HTTP headers.

use crate::host::{is_token, platform};
use crate::limits::MAX_DEPTH;
use crate::{Json, Kind, Object};

const ANNOTATION: &str = "x-mcp-header";

/// Sets `Mcp-Method`, and `Mcp-Name` for the methods that have one.
pub fn mirror_request(headers: &mut Object, method: &str, params: &Json) {
    headers.set("mcp-method", encode(method.into()));
    let named_by = match method {
        "tools/call" | "prompts/get" => "name",
        "resources/read" => "uri",
        "tasks/get" | "tasks/update" | "tasks/cancel" => "taskId",
        _ => return,
    };
    headers.set("mcp-name", params.string(named_by).map(encode));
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
    if depth > MAX_DEPTH && matches!(schema.kind(), Kind::Array | Kind::Object) {
        return Err("is nested too deeply");
    }
    for item in schema.items() {
        walk(&item, None, depth + 1, headers)?;
    }
    for (keyword, child) in schema.entries() {
        match String::from(keyword).as_str() {
            ANNOTATION => bind(schema, value.filter(|_| depth > 0), headers)?,
            // These hold data, not schemas.
            "default" | "const" | "enum" | "examples" => {}
            keyword @ ("properties" | "$defs" | "definitions") => {
                for (name, member) in child.entries() {
                    let value = value.filter(|_| keyword == "properties").map(|value| value.member(&name));
                    walk(&member, value.as_ref(), depth + 1, headers)?;
                }
            }
            _ => walk(&child, None, depth + 1, headers)?,
        }
    }
    Ok(())
}

fn bind(property: &Json, value: Option<&Json>, headers: &mut Object) -> Result<(), &'static str> {
    let value = value.ok_or("is not on a plain property")?;
    let name = property.string(ANNOTATION).filter(|name| is_token(name)).ok_or("is not a header name")?;
    let types = crate::protocol::rpc::unbatch(property.get("type"));
    let is_allowed = |kind: &Json| ["string", "integer", "boolean", "null"].iter().any(|allowed| kind.is(allowed));
    if !types.iter().all(is_allowed) || types.iter().all(|kind| kind.is("null")) {
        return Err("is not on a string, an integer or a boolean");
    }
    let name = format!("mcp-param-{}", name.to_ascii_lowercase());
    if headers.get(&name).kind() != Kind::Missing {
        return Err("is used twice");
    }
    // A null keeps the name taken when there is nothing to send.
    headers.set(&name, if value.is_null() { Json::null() } else { encode(value.to_text().into()).into() });
    Ok(())
}

/// The value itself if a header can carry it unchanged, or else its base64 form.
fn encode(value: String) -> String {
    let is_plain = value.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && value.trim_ascii().len() == value.len()
        && !(value.starts_with("=?base64?") && value.ends_with("?="));
    if is_plain { value } else { format!("=?base64?{}?=", platform::base64(&value)) }
}
