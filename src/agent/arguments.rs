//! From the text that a model wrote to the arguments that a tool gets.

use super::names::property_alias;
use super::shape::{Shape, is_blank, parsed};
use super::{pointer, raw};
use crate::limits::MAX_DEPTH;
use crate::{Array, Json, Kind, Object, Text, text};

/// A call's arguments as JSON text, which they are already unless a caller wrote the call.
pub(super) fn written_arguments(call: &Json) -> Text {
    if call.has("arguments") { call.written("arguments") } else { Text::default() }
}

/// The text of a JSON object, with nothing standing for an empty one.
pub(super) fn as_object(written: &Text) -> Option<Text> {
    if parsed(written).is_object() {
        return Some(written.clone());
    }
    (is_blank(written) || written.trimmed().is("null")).then(|| "{}".into())
}

/// `arguments` with its properties' real names, and without the optional nulls that `root` forbids.
///
/// Everything else keeps its text, so that no digit is lost.
pub(super) fn fit(arguments: Text, root: &Json) -> Text {
    let (properties, mut real_names, mut may_change) = (root.get("properties"), Object::new(), arguments.has("null"));
    for (name, _) in properties.entries() {
        let alias = property_alias(&name);
        if properties.member(&alias).is_null() {
            real_names.set_member(&alias, name.into());
            may_change = true;
        }
    }
    if may_change { rewritten(arguments.trimmed(), root, root, &real_names.into(), 0) } else { arguments }
}

fn rewritten(value: Text, schema: &Json, root: &Json, real_names: &Json, depth: usize) -> Text {
    let (schema, is_object) = (sole_branch(schema, root), value.starts_with("{"));
    if depth >= MAX_DEPTH || !schema.is_object() || !(is_object || value.starts_with("[")) {
        return value;
    }
    let (children, mut kept) = (raw::children(&value), Array::new());
    let descend = |child: Json, schema: &Json| rewritten(child.to_text(), schema, root, &Json::default(), depth + 1);
    for element in children.items() {
        kept.push(descend(element, &schema.get("items")));
    }
    for (name, member) in children.entries() {
        let name = real_names.member(&name).into_text().unwrap_or(name);
        let property = schema.get("properties").member(&name);
        if !member.is("null") || !forbids_null(&property, root, 0) || schema.get("required").includes(&name) {
            kept.push(text!("{}:{}", Json::from(name).stringify().unwrap_or_default(), descend(member, &property)));
        }
    }
    let (opening, closing) = if is_object { ("{", "}") } else { ("[", "]") };
    text!("{}{}{}", opening, Json::from(kept).joined(","), closing)
}

fn branches(schema: &Json) -> Json {
    schema.get("anyOf").or(schema.get("oneOf"))
}

fn followed(schema: &Json, root: &Json) -> Json {
    schema.text("$ref").map_or_else(|| schema.clone(), |reference| pointer::resolve(root, &reference))
}

/// The schema behind a reference, or behind a union of one type with null.
fn sole_branch(schema: &Json, root: &Json) -> Json {
    let schema = followed(schema, root);
    let others = branches(&schema).each(|branch| if branch.is_a("null") { Json::default() } else { branch });
    if others.len() == 1 { followed(&others.at(0), root) } else { schema }
}

fn forbids_null(schema: &Json, root: &Json, depth: usize) -> bool {
    let schema = followed(schema, root);
    let (values, branches) = (schema.get("enum"), branches(&schema));
    let by_type = !super::schema::may_be(&schema, "null");
    let by_value = schema.has("const") || (values.is_array() && !values.any(|value| value.kind() == Kind::Null));
    let by_branch = depth < 2 && !branches.is_empty() && branches.items().all(|it| forbids_null(&it, root, depth + 1));
    !schema.flag("nullable") && (by_type || by_value || by_branch)
}
