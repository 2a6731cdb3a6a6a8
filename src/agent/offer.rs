//! Tools as a model sees them, and the way back. People who keep a loop of their own start here.

use super::history::{aliased, tool_message};
use super::names::{LONGEST_NAME, alias};
use super::schema::Adapter;
use super::shape::{Shape, parsed};
use super::{Api, arguments, content};
use crate::host::Listener;
use crate::{Array, Error, Json, Object, Result, Text, object, text};

/// A set of tools under safe names, with schemas that a provider accepts.
#[derive(Clone, Default)]
pub struct Offer {
    api: Option<Api>,
    /// An array of `{ name, description, inputSchema }`.
    pub(super) shown: Json,
    /// Each tool's definition, with its schema flattened, by alias.
    by_alias: Json,
    pub(crate) warnings: Json,
}

impl Offer {
    /// Adapts `tools` for `api`, or for every API. One that can't be adapted is left out, with a warning.
    pub fn new(tools: impl IntoIterator<Item = impl Into<Json>>, api: Option<Api>) -> Self {
        Self::of(&tools.into_iter().map(Into::into).collect(), api)
    }

    pub(crate) fn of(tools: &Json, api: Option<Api>) -> Self {
        let (mut shown, mut by_alias, mut warnings) = (Array::new(), Object::new(), Array::new());
        for tool in tools.items() {
            let (mut adapter, name) = (Adapter::default(), tool.written("name"));
            let alias = alias(&name);
            if tool.text("name").is_none() {
                adapter.refuse("it has no name");
            } else if !by_alias.member(&alias).is_null() {
                adapter.refuse("another tool has its name");
            }
            let flat = adapter.flatten(tool.get("inputSchema"));
            let adapted = adapter.adapt(&flat, api);
            if let Some(problem) = adapter.problem {
                let name = name.excerpt(LONGEST_NAME * 2);
                warnings.push(text!("The tool \"{}\" is not offered to the model: {}.", name, problem));
                continue;
            }
            by_alias.set_member(&alias, tool.with("inputSchema", flat));
            let description = tool.text("description").or_else(|| tool.text("title")).map(|text| text.well_formed());
            shown.push(object! { "name": alias, "description": description, "inputSchema": adapted });
        }
        Offer { api, shown: shown.into(), by_alias: by_alias.into(), warnings: warnings.into() }
    }

    /// The `tools` of a request to the API. Without an API, an array of `{ name, description, inputSchema }`.
    pub fn tools(&self) -> Json {
        self.api.map_or_else(|| self.shown.clone(), |api| api.tools(&self.shown))
    }

    /// An object of the real names by alias.
    pub fn names(&self) -> Json {
        let mut names = Object::new();
        for (alias, tool) in self.by_alias.entries() {
            names.set_member(&alias, tool.get("name"));
        }
        names.into()
    }

    /// Why each tool that was left out was.
    pub fn warnings(&self) -> Vec<String> {
        self.warnings.items().map(|warning| warning.to_text().into()).collect()
    }

    pub(super) fn warn(&self, listener: &Listener) {
        for warning in self.warnings.items() {
            listener.tell(warning);
        }
    }

    /// The definition of the tool with this alias or real name, if there is one.
    pub(super) fn find(&self, name: &Text) -> Json {
        self.by_alias.member(&alias(name))
    }

    /// The real name and the arguments' text for a model's call. An error's message is meant for the model.
    pub fn resolve(&self, name: &Text, written: Text) -> Result<(Text, Text)> {
        let arguments = self.arguments(&object! { "name": name, "arguments": written })?;
        Ok((self.find(name).written("name"), arguments))
    }

    /// The text to send for a call, which is `{ name, arguments }`.
    pub(super) fn arguments(&self, call: &Json) -> Result<Text> {
        let (name, written) = (call.written("name"), arguments::written_arguments(call));
        let tool = self.find(&name);
        let problem = match arguments::as_object(&written) {
            _ if tool.is_null() => text!("There is no tool named \"{}\".", name.excerpt(LONGEST_NAME * 2)),
            None => text!("The arguments are not a JSON object: {}", written.excerpt(200)),
            Some(object) => return Ok(arguments::fit(object, &tool.get("inputSchema"))),
        };
        Err(Error::config(problem))
    }

    /// The call as callers see it, given the text of its `arguments`.
    pub(super) fn described(&self, call: &Json, arguments: &Text) -> Json {
        let (tool, arguments) = (self.find(&call.written("name")), parsed(arguments));
        object! {
            "id": call.get("id"),
            "name": tool.get("name").or(call.get("name")),
            "arguments": if arguments.is_object() { arguments } else { object! {} },
            "annotations": tool.get("annotations").present(),
        }
    }

    /// The call with its real name and its arguments parsed, unless it can't be made.
    pub(crate) fn resolved(&self, call: &Json) -> Result<Json> {
        Ok(self.described(call, &self.arguments(call)?).without("annotations"))
    }
}

/// The text and image blocks that a model should see of a tool's result, with about `max_chars` of text at most.
pub fn result_content(result: &Json, max_chars: usize) -> Json {
    content::for_model(result, max_chars)
}

/// The array to append to a conversation with `api` after one turn's calls. Each entry is `{ id, name, result }`.
pub fn result_messages(api: Api, entries: impl IntoIterator<Item = Json>, max_chars: usize) -> Json {
    let mut messages = Array::new();
    for entry in entries {
        messages.push(tool_message(&aliased(&entry).into(), &entry.get("result"), max_chars));
    }
    api.results(&messages.into())
}
