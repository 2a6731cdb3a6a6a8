//! As much of JSON Schema as it takes to know what a typed word should become.

use mcp_wasm_client::{Json, Kind, Object};

/// Schemas visited for one value. References can make a small schema unfold without end.
const MAX_VISITS: usize = 512;
const MAX_DEPTH: usize = 32;

/// A schema, as the plain forms that it allows: no references, no unions and at most one type each.
#[derive(Clone)]
pub struct Schema {
    root: Json,
    pub forms: Vec<Json>,
}

pub struct Field {
    pub name: String,
    pub schema: Schema,
    pub is_required: bool,
}

impl Schema {
    pub fn new(root: Json) -> Schema {
        Schema { root: root.clone(), forms: Vec::new() }.part([root])
    }

    /// Whatever any of `nodes` allows.
    fn part(&self, nodes: impl IntoIterator<Item = Json>) -> Schema {
        let mut visits = MAX_VISITS;
        let mut forms: Vec<_> = nodes.into_iter().flat_map(|node| self.unfold(node, 0, &mut visits)).collect();
        if forms.is_empty() {
            forms.push(Json::default());
        }
        Schema { root: self.root.clone(), forms }
    }

    fn unfold(&self, node: Json, depth: usize, visits: &mut usize) -> Vec<Json> {
        if *visits == 0 || depth > MAX_DEPTH {
            return vec![Json::default()];
        }
        *visits -= 1;
        let without = |key| node.with(key, Json::default());
        let branches = |key| node.get(key).items().map(|branch| merged(&branch, &without(key))).collect();
        let next: Vec<Json> = if let Some(reference) = node.string("$ref") {
            vec![merged(&self.resolve(&reference), &without("$ref"))]
        } else if !node.get("allOf").is_empty() {
            let parts: Vec<_> = node.get("allOf").items().map(|part| self.unfold(part, depth + 1, visits)).collect();
            let combine = |sums: Vec<Json>, part: Vec<Json>| {
                sums.iter().flat_map(|sum| part.iter().map(|form| merged(form, sum))).take(MAX_VISITS).collect()
            };
            parts.into_iter().fold(vec![without("allOf")], combine)
        } else if let Some(key) = ["anyOf", "oneOf"].into_iter().find(|key| !node.get(key).is_empty()) {
            branches(key)
        } else if !node.get("type").is_empty() {
            node.get("type").items().map(|name| node.with("type", name)).collect()
        } else if node.flag("nullable") {
            vec![without("nullable"), without("nullable").with("type", "null")]
        } else {
            return vec![node];
        };
        next.into_iter().flat_map(|form| self.unfold(form, depth + 1, visits)).collect()
    }

    /// Only references into the same schema are followed.
    fn resolve(&self, reference: &str) -> Json {
        let Some(pointer) = reference.strip_prefix('#') else { return Json::default() };
        pointer.split('/').skip(1).fold(self.root.clone(), |node, step| match step.parse() {
            Ok(index) if node.kind() == Kind::Array => node.at(index),
            _ => node.get(&step.replace("~1", "/").replace("~0", "~")),
        })
    }

    /// The first value that a form has for `keyword`.
    pub fn keyword(&self, keyword: &str) -> Option<Json> {
        self.forms.iter().map(|form| form.get(keyword)).find(|value| value.kind() != Kind::Missing)
    }

    pub fn has_type(&self, name: &str) -> bool {
        self.forms.iter().any(|form| type_of(form) == name && choices_of(form).is_empty())
    }

    /// The values that are listed one by one.
    pub fn choices(&self) -> Vec<Json> {
        self.forms.iter().flat_map(choices_of).collect()
    }

    pub fn items(&self) -> Schema {
        self.part(self.forms.iter().filter_map(|form| form.get("items").present()))
    }

    pub fn fields(&self) -> Vec<Field> {
        let names = self.forms.iter().fold(Object::new(), |names, form| names.merge(&form.get("properties")));
        let field = |name: String| Field {
            schema: self.field(&name).unwrap_or_else(|| self.part([])),
            is_required: self.objects().all(|form| form.get("required").includes(&name)),
            name,
        };
        Json::from(names).entries().map(|(name, _)| field(name.into())).collect()
    }

    fn objects(&self) -> impl Iterator<Item = &Json> {
        self.forms.iter().filter(|form| matches!(type_of(form).as_str(), "object" | "any"))
    }

    /// The schema of a property that is declared by name.
    pub fn field(&self, name: &str) -> Option<Schema> {
        let nodes: Vec<_> = self.forms.iter().filter_map(|form| form.get("properties").get(name).present()).collect();
        (!nodes.is_empty()).then(|| self.part(nodes))
    }

    /// The schema of other properties, if any are expected. One that lists its properties must say so outright,
    /// since servers drop a mistyped `dry_run` without a word.
    pub fn other_fields(&self) -> Option<Schema> {
        let open = self.objects().filter_map(|form| match form.get("additionalProperties") {
            extra if extra.is_object() || extra.as_bool() == Some(true) => Some(extra),
            _ if form.has("patternProperties") => Some(Json::default()),
            extra => (extra.is_null() && form.get("properties").keys().is_empty()).then_some(extra),
        });
        let nodes: Vec<_> = open.collect();
        (!nodes.is_empty()).then(|| self.part(nodes))
    }

    /// The type in a few words, such as `integer`, `small | large` or `list of string`.
    pub fn describe(&self) -> String {
        self.describe_to(2)
    }

    fn describe_to(&self, depth: usize) -> String {
        let mut words: Vec<String> = Vec::new();
        for form in &self.forms {
            let choices = choices_of(form);
            let own = match type_of(form).as_str() {
                _ if !choices.is_empty() => choices.iter().map(|choice| choice.to_text().into()).collect(),
                "array" if depth > 0 => vec![format!("list of {}", self.items().describe_to(depth - 1))],
                name => vec![name.to_owned()],
            };
            let new: Vec<_> = own.into_iter().filter(|word| !words.contains(word)).collect();
            words.extend(new);
        }
        words.join(" | ")
    }
}

impl Field {
    /// Whether a call can't do without it.
    pub fn is_needed(&self) -> bool {
        self.is_required && self.schema.keyword("default").is_none()
    }

    /// Its type, and its default or whether it is required.
    pub fn traits(&self) -> String {
        let need = match self.schema.keyword("default") {
            Some(default) => format!("default {default}"),
            None => if self.is_required { "required" } else { "optional" }.into(),
        };
        format!("{}, {need}", self.schema.describe())
    }

    pub fn description(&self) -> Option<String> {
        self.schema.keyword("description").or_else(|| self.schema.keyword("title")).map(|text| text.to_text().into())
    }
}

fn type_of(form: &Json) -> String {
    let implied = [("properties", "object"), ("items", "array")].into_iter().find(|(keyword, _)| form.has(keyword));
    form.string("type").unwrap_or_else(|| implied.map_or("any", |(_, name)| name).into())
}

fn choices_of(form: &Json) -> Vec<Json> {
    match form.get("const") {
        only if only.kind() != Kind::Missing => vec![only],
        _ => form.get("enum").items().collect(),
    }
}

/// The keywords of both, with `outer`'s winning, and the properties of both.
fn merged(inner: &Json, outer: &Json) -> Json {
    let mut both = Object::from(inner).merge(outer);
    if inner.has("properties") {
        both.set("properties", Object::from(&inner.get("properties")).merge(&outer.get("properties")));
    }
    both.with("required", inner.get("required").items().chain(outer.get("required").items()).collect::<Json>()).into()
}
