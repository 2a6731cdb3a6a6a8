//! The arguments of a tool or a prompt, from `key=value` words or from a person.

pub mod form;
mod schema;
#[cfg(test)]
mod tests;
mod value;

use std::collections::HashSet;

use mcp_wasm_client::{Json, Kind, Object, Prompt, object};
pub use schema::{Field, Schema};

use crate::failure::{Failure, Outcome, misuse};
use crate::suggest;

/// Dots in one key, each a level of nesting.
const MAX_KEY_DEPTH: usize = 32;

/// A prompt's list of arguments, as the schema that a tool would have.
pub fn prompt_schema(prompt: &Prompt) -> Schema {
    let properties = prompt.arguments().items().fold(Object::new(), |properties, argument| {
        let schema = object! { "type": "string", "description": argument.string("description") };
        properties.with(&argument.string_or_empty("name"), schema)
    });
    let required = prompt.arguments().items().filter(|argument| argument.flag("required"));
    let required: Json = required.map(|argument| argument.get("name")).collect();
    Schema::new(object! { "properties": properties, "required": required, "additionalProperties": false })
}

/// The JSON object that was given for `flag`, or an empty one.
pub fn object_in(flag: &str, json: Option<&str>) -> Outcome<Json> {
    match value::parse_json(json.unwrap_or("{}")) {
        Ok(object) if object.is_object() => Ok(object),
        Ok(_) => misuse!("{flag} must be a JSON object."),
        Err(problem) => misuse!("{flag} {problem}."),
    }
}

/// The object in `json`, which is taken as it stands, with `pairs` laid over it.
pub fn parse(schema: &Schema, json: Option<&str>, pairs: &[String]) -> Outcome<Json> {
    let mut arguments = object_in("--args", json)?;
    let mut seen = HashSet::new();
    for text in pairs {
        let Some((key, word)) = text.split_once('=').filter(|(key, _)| !key.is_empty()) else {
            misuse!("\"{text}\" is not of the form key=value.");
        };
        if key.matches('.').count() > MAX_KEY_DEPTH {
            misuse!("A key may have at most {MAX_KEY_DEPTH} dots.");
        }
        arguments = Pair { key, word, is_repeat: !seen.insert(key) }.set(&arguments, schema, key)?;
    }
    Ok(arguments)
}

struct Pair<'a> {
    key: &'a str,
    word: &'a str,
    is_repeat: bool,
}

impl Pair<'_> {
    /// `object` with the value at `path`, which is what is left of the key at this level.
    fn set(&self, object: &Json, schema: &Schema, path: &str) -> Outcome<Json> {
        let Pair { key, word, is_repeat } = self;
        let field = schema.field(path);
        if field.is_none()
            && let Some((name, rest)) = path.split_once('.')
            && let Some(inner) = schema.field(name)
        {
            return Ok(object.with(name, self.set(&object.get(name), &inner, rest)?));
        }
        let Some(field) = field.or_else(|| schema.other_fields()) else {
            let known: Vec<_> = schema.fields().into_iter().map(|field| field.name).collect();
            misuse!("There is no argument \"{key}\".{}", suggest::hint(path, &known));
        };
        let value = value::convert(word, &field).map_err(|problem| Failure::Usage(format!("\"{key}\" {problem}.")))?;
        if !is_repeat {
            return Ok(object.with(path, value));
        } else if !field.has_type("array") {
            misuse!("\"{key}\" is given twice, but takes one value.");
        }
        let listed = |value: Json| if value.kind() == Kind::Array { value.items().collect() } else { vec![value] };
        Ok(object.with(path, [listed(object.get(path)), listed(value)].concat()))
    }
}

/// The fields that `arguments` leaves out.
pub fn absent(schema: &Schema, arguments: &Json) -> Vec<Field> {
    schema.fields().into_iter().filter(|field| arguments.get(&field.name).kind() == Kind::Missing).collect()
}
