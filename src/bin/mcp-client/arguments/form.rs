//! Asks a person for values, one field at a time.

use mcp_wasm_client::{Json, Object};

use super::{Field, Schema, value};
use crate::failure::Outcome;
use crate::terminal::input::{Question, confirm};
use crate::terminal::{self, ACCENT, ALARM, DIM, PLAIN};

/// Deeper objects are typed as JSON. A schema may contain itself.
const MAX_NESTING: usize = 3;

/// `given`, with what the person types for `fields`. An empty answer leaves a field to its default.
pub async fn fill(given: &Json, fields: Vec<Field>) -> Outcome<Json> {
    fill_under(&[], given, fields).await
}

async fn fill_under(parents: &[&str], given: &Json, fields: Vec<Field>) -> Outcome<Json> {
    let mut values = Object::from(given);
    for field in fields {
        let path = [parents, &[&field.name]].concat();
        let label = path.join(".");
        introduce(&label, &field);
        let inner = field.schema.fields();
        let value = if inner.is_empty() || path.len() > MAX_NESTING || field.schema.has_type("string") {
            ask(&label, &field).await?
        } else if field.is_needed() || confirm("  Fill it in?", false).await? {
            Some(Box::pin(fill_under(&path, &Json::default(), inner)).await?)
        } else {
            None
        };
        values.set(&field.name, value.or_else(|| field.schema.keyword("default").filter(|_| field.is_required)));
    }
    Ok(values.into())
}

fn introduce(label: &str, field: &Field) {
    terminal::aside(&[(ACCENT, label), (DIM, &format!(" ({})", field.traits()))]);
    for line in field.description().unwrap_or_default().lines() {
        terminal::aside(&[(PLAIN, "  "), (PLAIN, line)]);
    }
    let forms = [field.schema.forms.clone(), field.schema.items().forms].concat();
    for form in forms.iter().filter(|form| form.has("const") && form.has("title")) {
        terminal::note(&format!("  {}: {}", form.get("const").to_text(), form.get("title").to_text()));
    }
}

async fn ask(label: &str, field: &Field) -> Outcome<Option<Json>> {
    loop {
        let words = suggestions(&field.schema);
        let question = Question::new(&format!("  {label} = "));
        let line = Question { candidates: Some(Box::new(move |_| words.clone())), ..question }.answer().await?;
        let value = match line.as_str() {
            "" if !field.is_needed() => return Ok(None),
            "" => Err("is required".into()),
            "\"\"" => value::convert("", &field.schema),
            word => value::convert(word, &field.schema),
        };
        match value.and_then(|value| checked(value, &field.schema)) {
            Ok(value) => return Ok(Some(value)),
            Err(problem) => terminal::aside(&[(ALARM, &format!("  {label} {problem}."))]),
        }
    }
}

/// The words that Tab offers for a value.
pub fn suggestions(schema: &Schema) -> Vec<String> {
    let flags = if schema.has_type("boolean") { vec![true.into(), false.into()] } else { Vec::new() };
    [schema.choices(), schema.items().choices(), flags].concat().iter().map(|word| word.to_text().into()).collect()
}

/// Holds `value` to its ranges, lengths and patterns while it can still be typed again.
/// A form that can't be compiled by itself passes, and is left to the server.
fn checked(value: Json, schema: &Schema) -> Result<Json, String> {
    let instance = serde_json::to_value(&value).unwrap_or_default();
    let problem = |form: &Json| {
        let form = serde_json::to_value(form).ok()?;
        let validator = jsonschema::options().should_validate_formats(true).build(&form).ok()?;
        validator.validate(&instance).err().map(|error| error.to_string())
    };
    match schema.forms.iter().map(problem).collect::<Option<Vec<_>>>().and_then(|all| all.into_iter().next()) {
        Some(problem) => Err(format!("doesn't fit: {problem}")),
        None => Ok(value),
    }
}
