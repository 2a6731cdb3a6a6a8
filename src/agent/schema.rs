//! Input schemas as providers accept them. A rule that one would refuse moves into the description, so its meaning stays.

use super::Api;
use super::content::append_line;
use super::limits::MAX_SCHEMA_BRANCHES;
use super::names::property_alias;
use super::pointer::resolve;
use super::shape::{Shape, concatenated};
use crate::limits::MAX_DEPTH;
use crate::{Array, Json, Object, Text, object, text};

const COMBINATORS: &[&str] = &["allOf", "anyOf", "oneOf"];
const REFUSED_AT_ROOT: &[&str] = &["allOf", "anyOf", "oneOf", "enum", "const", "not", "if", "then", "else"];
const MAPS_OF_SCHEMAS: &[&str] = &["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];
const HOLDERS_OF_SCHEMAS: &[&str] = &[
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

fn declares(schema: &Json, kind: &str) -> bool {
    schema.is_a(kind) || schema.get("type").includes(kind)
}

/// Whether the schema's `type` allows `kind`.
pub(super) fn may_be(schema: &Json, kind: &str) -> bool {
    !schema.has("type") || declares(schema, kind)
}

const BAD_REFERENCE: &str = "a `$ref` in its input schema points outside it, or at nothing";

/// The work on one tool's schema.
#[derive(Default)]
pub(super) struct Adapter {
    original: Json,
    /// The flattened schema, with the property names that the model sees.
    root: Json,
    is_for_openai: bool,
    folded: usize,
    /// Whether a reference points into a part that has moved, so that the schema as it was must be kept in `$defs`.
    needs_original: bool,
    /// Why the schema can't be used. Once this is set, what the methods give means nothing.
    pub problem: Option<&'static str>,
}

impl Adapter {
    /// The schema with one plain object at its root, which takes the properties of every branch.
    pub fn flatten(&mut self, schema: Json) -> Json {
        if !schema.is_object() && !schema.is_null() {
            return self.refuse("its input schema is not an object");
        }
        self.original = schema.clone();
        let mut flat = Object::from(&self.fold(&schema, 0)).with("type", "object");
        for keyword in REFUSED_AT_ROOT {
            describe_instead(&mut flat, keyword);
        }
        flat.into()
    }

    pub fn refuse(&mut self, problem: &'static str) -> Json {
        self.problem.get_or_insert(problem);
        Json::default()
    }

    fn target(&mut self, reference: &Text) -> Json {
        resolve(&self.original, reference).present().unwrap_or_else(|| self.refuse(BAD_REFERENCE))
    }

    fn fold(&mut self, schema: &Json, depth: usize) -> Json {
        self.folded += 1;
        if self.folded > MAX_SCHEMA_BRANCHES || depth >= MAX_DEPTH {
            return self.refuse("its input schema has too many branches");
        }
        if !may_be(schema, "object") {
            return self.refuse("its input is not an object");
        }
        if let Some(reference) = schema.text("$ref") {
            let target = self.target(&reference);
            let (target, own) = (self.fold(&target, depth + 1), self.fold(&schema.without("$ref"), depth + 1));
            return join(target.merged(&own), Array::new().with(target).with(own), true);
        }
        let mut parts = Array::new().with(schema);
        for &combinator in COMBINATORS {
            let mut branches = Array::new();
            for branch in schema.get(combinator).items() {
                // Arguments are always an object, so a branch for anything else is never taken.
                if self.problem.is_none() && may_be(&branch, "object") {
                    branches.push(self.fold(&branch, depth + 1));
                }
            }
            if !branches.is_empty() {
                parts.push(join(Json::default(), branches, combinator == "allOf"));
            }
        }
        join(schema.clone(), parts, true)
    }

    /// The flattened schema, fit for `api`, or for every API.
    pub fn adapt(&mut self, flat: &Json, api: Option<Api>) -> Json {
        let mut root = Object::from(flat);
        if matches!(api, None | Some(Api::Anthropic)) {
            let mut properties = Object::new();
            for (name, property) in flat.get("properties").entries() {
                properties.set_member(&property_alias(&name), property);
            }
            root.set("properties", properties);
            root.set("required", flat.get("required").each(|name| property_alias(&name.to_text()).into()).filled());
        }
        self.root = root.into();
        self.is_for_openai = !matches!(api, Some(Api::Anthropic | Api::Gemini));
        let adapted = self.schema(&self.root.clone(), 0);
        if !self.needs_original {
            return adapted;
        }
        let original = self.schema(&self.original.clone(), 0);
        adapted.with("$defs", adapted.get("$defs").with("original", original))
    }

    fn schema(&mut self, schema: &Json, depth: usize) -> Json {
        if depth > MAX_DEPTH {
            return self.refuse("its input schema is nested too deeply");
        }
        if !schema.is_object() {
            return self.children(schema, depth);
        }
        let mut adapted = self.mended(schema);
        for keyword in HOLDERS_OF_SCHEMAS {
            if schema.has(keyword) {
                adapted.set(keyword, self.schema(&schema.get(keyword), depth + 1));
            }
        }
        for keyword in MAPS_OF_SCHEMAS {
            if schema.has(keyword) {
                // Anything but an object counts as an empty one.
                adapted.set(keyword, self.children(&Object::from(&schema.get(keyword)).into(), depth));
            }
        }
        // Draft 7's form of a tuple, which the current draft and the providers refuse.
        let items = adapted.get("items");
        if items.is_array() {
            adapted.set("prefixItems", items);
            adapted.set("items", schema.get("additionalItems").or(object! {}));
            adapted.remove("additionalItems");
        }
        adapted.into()
    }

    /// Adapts each schema of an array or a map. Any other value stays.
    fn children(&mut self, all: &Json, depth: usize) -> Json {
        if all.is_object() {
            let mut map = Object::new();
            for (name, schema) in all.entries() {
                map.set_member(&name, self.schema(&schema, depth + 1));
            }
            return map.into();
        }
        let mut list = Array::new();
        for schema in all.items() {
            list.push(self.schema(&schema, depth + 1));
        }
        if all.is_array() { list.into() } else { all.clone() }
    }

    /// A copy of one level, with its gaps filled.
    fn mended(&mut self, schema: &Json) -> Object {
        let mut mended = Object::from(schema);
        mended.remove("$schema");
        mended.remove("$id");
        mended.remove("x-mcp-header");
        if !schema.get("required").is_array() {
            mended.remove("required");
        }
        if let Some(reference) = schema.text("$ref")
            && resolve(&self.root, &reference).is_null()
        {
            self.target(&reference);
            mended.set("$ref", text!("#/$defs/original{}", reference.tail(1)));
            self.needs_original = true;
        }
        if declares(schema, "array") && !schema.has("items") {
            mended.set("items", object! {});
        }
        if self.is_for_openai {
            if schema.is_a("object") && !schema.has("properties") {
                mended.set("properties", object! {});
            }
            describe_instead(&mut mended, "propertyNames");
            if schema.text("pattern").is_some_and(|pattern| pattern.has_any(&["(?=", "(?!", "(?<=", "(?<!"])) {
                describe_instead(&mut mended, "pattern");
            }
        }
        mended
    }
}

/// `base` with the `properties` and `required` of an object that must meet all of `parts`, or else any one.
fn join(base: Json, parts: Array, meets_all: bool) -> Json {
    let parts = Json::from(parts);
    let (mut variants, mut properties) = (Object::new(), Object::new());
    let (mut required, mut seen) = (Array::new(), Object::new());
    for part in parts.items() {
        for (name, mut property) in part.get("properties").entries() {
            let known = variants.member(&name);
            if known.items().any(|other| other == property) {
                continue;
            }
            let all = concatenated(&known, &Array::new().with(&property).into());
            if !known.is_empty() {
                property = object! { (if meets_all { "allOf" } else { "anyOf" }): &all };
            }
            variants.set_member(&name, all);
            properties.set_member(&name, property);
        }
        for name in part.get("required").items() {
            let Some(name) = name.into_text().filter(|name| seen.member(name).is_null()) else { continue };
            seen.set_member(&name, true.into());
            if meets_all || parts.items().all(|part| part.get("required").includes(&name)) {
                required.push(name);
            }
        }
    }
    Object::from(&base).with("properties", properties).with("required", Json::from(required).filled()).into()
}

/// Moves the rule under `keyword` into the description.
fn describe_instead(schema: &mut Object, keyword: &str) {
    let Some(rule) = schema.get(keyword).present() else { return };
    let mut description = schema.get("description").into_text().unwrap_or_default();
    append_line(&mut description, text!("Must match {}", object! { keyword: rule }));
    schema.set("description", description);
    schema.remove(keyword);
}
