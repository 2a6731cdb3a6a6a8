//! JSON-RPC envelopes.

use crate::{Json, Result, Text, object};

pub const METHOD_NOT_FOUND: i32 = -32601;
pub const INVALID_PARAMS: i32 = -32602;
pub const INTERNAL_ERROR: i32 = -32603;
pub const HEADER_MISMATCH: i32 = -32020;
pub const MISSING_CAPABILITY: i32 = -32021;
pub const UNSUPPORTED_VERSION: i32 = -32022;
pub const URL_ELICITATION_REQUIRED: i32 = -32042;

/// A `_meta` key or an extension name under the specification's own prefix.
macro_rules! reserved {
    ($name:literal) => {
        concat!("io.modelcontextprotocol/", $name)
    };
}
pub(crate) use reserved;

/// A request, or a notification if `id` is missing.
///
/// `arguments` is JSON text that joins `params` as it stands, so that the digits that a model wrote aren't rounded.
/// `params` must have a member for it to follow.
pub fn encode(id: Json, method: &Text, params: Json, arguments: Option<&Text>) -> Result<Text> {
    let text = object! { "jsonrpc": "2.0", "id": id, "method": method, "params": params }.stringify()?;
    let Some(arguments) = arguments else { return Ok(text) };
    let mut spliced = text.slice(0, text.len() - "}}".len());
    spliced.append(&",\"arguments\":".into());
    spliced.append(arguments);
    spliced.append(&"}}".into());
    Ok(spliced)
}

/// The response to a server's request.
pub fn encode_response(id: &Json, outcome: Result<Json, Json>) -> Result<Text> {
    let (key, value) = match outcome {
        Ok(result) => ("result", result),
        Err(error) => ("error", error),
    };
    object! { "jsonrpc": "2.0", "id": id, key: value }.stringify()
}

/// One of our request ids, from the member `key`. Some servers echo it as a string.
pub fn id_in(holder: &Json, key: &str) -> Option<u32> {
    let id = u32::try_from(holder.count(key)?).ok()?;
    holder.get(key).as_f64().is_none_or(|number| number == f64::from(id)).then_some(id)
}

/// Whether `message` is a result or an error, rather than a request or a notification.
pub fn is_response(message: &Json) -> bool {
    !message.has("method") && (!message.get("result").is_missing() || message.has("error"))
}

/// Whether `message` answers request `id`. An error with no id belongs to the exchange that carried it.
pub fn answers(message: &Json, id: &Json) -> bool {
    let echoed = message.get("id");
    let is_same = || id.as_f64().is_some_and(|id| echoed.as_f64() == Some(id)) || echoed.to_text() == id.to_text();
    is_response(message) && (is_same() || (echoed.is_null() && message.has("error")))
}
