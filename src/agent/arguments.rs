//! From the text that a model wrote to the arguments that a tool gets.

use super::offer::property_alias;
use super::{raw, schema};
use crate::limits::MAX_DEPTH;
use crate::{Json, Kind, Text};

/// The text of a JSON object, with nothing standing for an empty one.
pub(super) fn as_object(written: Text) -> Option<Text> {
    match Json::parse(&written) {
        Ok(value) if value.is_object() => Some(written),
        Ok(value) => value.is_null().then(|| "{}".into()),
        Err(_) => written.excerpt(64).trimmed().is_empty().then(|| "{}".into()),
    }
}

/// `arguments` with its properties' real names, and without the optional nulls that `root` forbids.
///
/// Everything else keeps its text, so that no digit is lost.
pub(super) fn fit(arguments: Text, root: &Json) -> Text {
    let properties = root.get("properties");
    let has_aliases = properties.entries().any(|(name, _)| property_alias(&name) != name);
    if !has_aliases && arguments.find("null", 0).is_none() {
        return arguments;
    }
    let mut fitted = String::new();
    write(&String::from(arguments), root, root, 0, &mut fitted);
    fitted.into()
}

fn write(text: &str, schema: &Json, root: &Json, depth: usize, out: &mut String) {
    let (text, schema) = (text.trim_ascii(), sole_branch(schema, root));
    let is_object = text.starts_with('{');
    if depth >= MAX_DEPTH || !schema.is_object() || !(is_object || text.starts_with('[')) {
        return out.push_str(text);
    }
    let properties = schema.get("properties");
    let (mut children, mut separator) = (raw::children(text).into_iter(), "");
    out.push(if is_object { '{' } else { '[' });
    while let Some(mut value) = children.next() {
        let (mut inner, mut label) = (schema.get("items"), String::new());
        if is_object {
            let mut name = raw::unquote(value);
            value = children.next().unwrap_or_default();
            if depth == 0 && properties.member(&name).is_null() {
                name = properties
                    .entries()
                    .map(|(real, _)| real)
                    .find(|real| property_alias(real) == name)
                    .unwrap_or(name);
            }
            inner = properties.member(&name);
            let name = Json::from(name);
            if value == "null" && forbids_null(&inner, root, 0) && !schema.get("required").items().any(|it| it == name)
            {
                continue;
            }
            label = format!("{name}:");
        }
        out.push_str(std::mem::replace(&mut separator, ","));
        out.push_str(&label);
        write(value, &inner, root, depth + 1, out);
    }
    out.push(if is_object { '}' } else { ']' });
}

fn branches(schema: &Json) -> Json {
    schema.get("anyOf").or(schema.get("oneOf"))
}

fn followed(schema: &Json, root: &Json) -> Json {
    schema.string("$ref").map_or_else(|| schema.clone(), |reference| schema::resolve(root, &reference))
}

/// The schema behind a reference, or behind a union of one type with null.
fn sole_branch(schema: &Json, root: &Json) -> Json {
    let schema = followed(schema, root);
    let others: Json = branches(&schema).items().filter(|branch| !branch.get("type").is("null")).collect();
    if others.len() == 1 { followed(&others.at(0), root) } else { schema }
}

fn forbids_null(schema: &Json, root: &Json, depth: usize) -> bool {
    let schema = followed(schema, root);
    let (kind, values, branches) = (schema.get("type"), schema.get("enum"), branches(&schema));
    let by_type = !kind.is_null() && !kind.is("null") && !kind.includes("null");
    let by_value = schema.has("const") || (values.kind() == Kind::Array && !values.items().any(|it| it.is_null()));
    let by_branch = depth < 2 && !branches.is_empty() && branches.items().all(|it| forbids_null(&it, root, depth + 1));
    !schema.flag("nullable") && (by_type || by_value || by_branch)
}
