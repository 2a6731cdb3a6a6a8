//! Input schemas as providers accept them. A rule that one would refuse moves into the description, so its meaning stays.

use super::Api;
use super::limits::MAX_SCHEMA_BRANCHES;
use super::offer::property_alias;
use crate::limits::MAX_DEPTH;
use crate::{Json, Kind, Object, Text, object};

/// Why a schema can't be used.
type Adapted = Result<Json, &'static str>;

const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
const REFUSED_AT_ROOT: [&str; 9] = ["allOf", "anyOf", "oneOf", "enum", "const", "not", "if", "then", "else"];
const MAPS_OF_SCHEMAS: [&str; 5] = ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];
const HOLDERS_OF_SCHEMAS: [&str; 11] = [
    "items",
    "prefixItems",
    "contains",
    "additionalProperties",
    "allOf",
    "anyOf",
    "oneOf",
    "not",
    "if",
    "then",
    "else",
];
/// Where the schema as it was is kept, when references point into parts of it that have moved.
const ORIGINAL: &str = "#/$defs/original";

/// What a reference within `root` points at.
pub(super) fn resolve(root: &Json, reference: &str) -> Json {
    let mut steps = reference.split('/');
    let start = (steps.next() == Some("#")).then(|| root.clone());
    steps.fold(start.into(), |node: Json, step| match step.parse() {
        Ok(index) if node.kind() == Kind::Array => node.at(index),
        _ => node.get(&unescape(step)),
    })
}

/// Undoes the percent and tilde escapes in one step of a pointer.
fn unescape(step: &str) -> String {
    let (mut bytes, mut position) = (Vec::new(), 0);
    while let Some(&byte) = step.as_bytes().get(position) {
        let hex = step.get(position + 1..position + 3).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        let (byte, length) = match (byte, step.as_bytes().get(position + 1), hex) {
            (b'~', Some(b'0'), _) => (b'~', 2),
            (b'~', Some(b'1'), _) => (b'/', 2),
            (b'%', _, Some(byte)) => (byte, 3),
            _ => (byte, 1),
        };
        bytes.push(byte);
        position += length;
    }
    String::from_utf8(bytes).unwrap_or_default()
}

/// The schema with one plain object at its root, which takes the properties of every branch.
pub(super) fn flatten(schema: &Json) -> Adapted {
    if !schema.is_object() && !schema.is_null() {
        return Err("its input schema is not an object");
    }
    let mut budget = MAX_SCHEMA_BRANCHES;
    let mut flat = Object::from(&fold(schema, schema, 0, &mut budget)?).with("type", "object");
    describe_instead(&mut flat, &REFUSED_AT_ROOT);
    Ok(flat.into())
}

fn may_be_object(schema: &Json) -> bool {
    let kind = schema.get("type");
    kind.is_null() || kind.is("object") || kind.includes("object")
}

fn fold(schema: &Json, root: &Json, depth: usize, budget: &mut usize) -> Adapted {
    *budget = budget.checked_sub(1).filter(|_| depth < MAX_DEPTH).ok_or("its input schema has too many branches")?;
    if !may_be_object(schema) {
        return Err("its input is not an object");
    }
    if let Some(reference) = schema.string("$ref") {
        let target = resolve(root, &reference).present().ok_or(BAD_REFERENCE)?;
        let rest = schema.with("$ref", Json::default());
        let (target, own) = (fold(&target, root, depth + 1, budget)?, fold(&rest, root, depth + 1, budget)?);
        return Ok(join(Object::from(&target).merge(&own), &[target, own], "allOf"));
    }
    let mut parts = vec![schema.clone()];
    for combinator in COMBINATORS {
        let mut branches = Vec::new();
        for branch in schema.get(combinator).items() {
            // Arguments are always an object, so a branch for anything else is never taken.
            if may_be_object(&branch) {
                branches.push(fold(&branch, root, depth + 1, budget)?);
            }
        }
        parts.push(join(Object::new(), &branches, if combinator == "allOf" { "allOf" } else { "anyOf" }));
    }
    Ok(join(Object::from(schema), &parts, "allOf"))
}

/// `base` with the properties of all `parts`, and the names that all or any of them require.
fn join(base: Object, parts: &[Json], combinator: &str) -> Json {
    let (mut variants, mut required, mut seen) = (Object::new(), Vec::new(), Object::new());
    for part in parts {
        for (name, property) in part.get("properties").entries() {
            let known = variants.member(&name);
            if !known.items().any(|other| other == property) {
                variants.set_member(&name, known.items().chain([property]).collect());
            }
        }
        for name in part.get("required").items().filter_map(Json::into_text) {
            let requires = |part: &Json| part.get("required").items().any(|other| other.to_text() == name);
            if seen.member(&name).is_null() && (combinator == "allOf" || parts.iter().all(requires)) {
                seen.set_member(&name, true.into());
                required.push(Json::from(name));
            }
        }
    }
    let mut properties = Object::new();
    for (name, all) in Json::from(variants).entries() {
        properties.set_member(
            &name,
            if all.len() == 1 {
                all.at(0)
            } else {
                object! { combinator: all }
            },
        );
    }
    base.with("properties", properties).with("required", (!required.is_empty()).then_some(required)).into()
}

/// Moves the rules under `keywords` into the description.
fn describe_instead(schema: &mut Object, keywords: &[&str]) {
    for &keyword in keywords {
        let Some(rule) = schema.get(keyword).present() else { continue };
        let mut description = schema.get("description").into_text().unwrap_or_default();
        description.append(&if description.is_empty() { "Must match " } else { "\nMust match " }.into());
        description.append(&object! { keyword: rule }.to_text());
        schema.set("description", description);
        schema.remove(keyword);
    }
}

const BAD_REFERENCE: &str = "a `$ref` in its input schema points outside it, or at nothing";

/// The flattened schema, fit for `api`, or for every API.
pub(super) fn adapt(original: &Json, flat: &Json, api: Option<Api>) -> Adapted {
    let mut root = Object::from(flat);
    if matches!(api, None | Some(Api::Anthropic)) {
        let mut properties = Object::new();
        flat.get("properties").entries().for_each(|(name, it)| properties.set_member(&property_alias(&name), it));
        let required = |names: Json| names.items().map(|name| property_alias(&name.to_text()).into()).collect::<Json>();
        root = root.with("properties", properties).with("required", flat.get("required").present().map(required));
    }
    let root = Json::from(root);
    let is_for_openai = !matches!(api, Some(Api::Anthropic | Api::Gemini));
    let mut walk = Walk { original, root: &root, is_for_openai, needs_original: false };
    let adapted = walk.schema(&root, 0)?;
    if !walk.needs_original {
        return Ok(adapted);
    }
    Ok(adapted.with("$defs", adapted.get("$defs").with("original", walk.schema(original, 0)?)))
}

struct Walk<'a> {
    original: &'a Json,
    root: &'a Json,
    is_for_openai: bool,
    needs_original: bool,
}

impl Walk<'_> {
    fn schema(&mut self, schema: &Json, depth: usize) -> Adapted {
        if depth > MAX_DEPTH {
            return Err("its input schema is nested too deeply");
        }
        if schema.kind() == Kind::Array {
            let mut items = Vec::new();
            for item in schema.items() {
                items.push(self.schema(&item, depth + 1)?);
            }
            return Ok(items.into());
        }
        if !schema.is_object() {
            return Ok(schema.clone());
        }
        let mut adapted = self.mended(schema)?;
        for keyword in HOLDERS_OF_SCHEMAS {
            if let Some(inner) = schema.get(keyword).present() {
                adapted.set(keyword, self.schema(&inner, depth + 1)?);
            }
        }
        for keyword in MAPS_OF_SCHEMAS.into_iter().filter(|keyword| schema.has(keyword)) {
            let mut map = Object::new();
            for (name, inner) in schema.get(keyword).entries() {
                map.set_member(&name, self.schema(&inner, depth + 1)?);
            }
            adapted.set(keyword, map);
        }
        // Draft 7's form of a tuple, which the current draft and the providers refuse.
        if adapted.get("items").kind() == Kind::Array {
            adapted.set("prefixItems", adapted.get("items"));
            adapted.set("items", schema.get("additionalItems").or(object! {}));
            adapted.remove("additionalItems");
        }
        Ok(adapted.into())
    }

    /// A copy of one level, with its gaps filled.
    fn mended(&mut self, schema: &Json) -> Result<Object, &'static str> {
        let mut mended = Object::from(schema);
        ["$schema", "$id", "x-mcp-header"].into_iter().for_each(|keyword| mended.remove(keyword));
        if schema.get("required").kind() != Kind::Array {
            mended.remove("required");
        }
        if let Some(reference) = schema.string("$ref").filter(|it| resolve(self.root, it).is_null()) {
            resolve(self.original, &reference).present().ok_or(BAD_REFERENCE)?;
            mended.set("$ref", format!("{ORIGINAL}{}", reference.get(1..).unwrap_or_default()));
            self.needs_original = true;
        }
        let kind = schema.get("type");
        if (kind.is("array") || kind.includes("array")) && !schema.has("items") {
            mended.set("items", object! {});
        }
        if self.is_for_openai {
            if kind.is("object") && !schema.has("properties") {
                mended.set("properties", object! {});
            }
            let looks_around =
                |pattern: Text| ["(?=", "(?!", "(?<=", "(?<!"].iter().any(|it| pattern.find(it, 0).is_some());
            let refused: &[&str] = if schema.text("pattern").is_some_and(looks_around) {
                &["propertyNames", "pattern"]
            } else {
                &["propertyNames"]
            };
            describe_instead(&mut mended, refused);
        }
        Ok(mended)
    }
}
