//! Tools as a model sees them, and the way back. People who keep a loop of their own start here.

use super::{Api, arguments, content, history, schema};
use crate::json::fingerprint;
use crate::{Error, Json, Object, Result, Text, object};

const LONGEST_NAME: usize = 64;
/// Nine letters and digits are also the only form of call id that every provider takes.
const HASH_LENGTH: usize = 9;

pub(super) fn short_hash(text: &str) -> String {
    let mut hash = fingerprint(text);
    let mut digit = |_| {
        let digit = char::from_digit((hash % 36) as u32, 36);
        hash /= 36;
        digit
    };
    (0..HASH_LENGTH).filter_map(&mut digit).collect()
}

pub(super) fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

/// A name that every provider accepts. It depends on nothing else, so it is the same in every run and process.
pub(super) fn alias(name: &Text) -> Text {
    let real = String::from(name.clone());
    let starts_well = real.bytes().next().is_some_and(|byte| byte.is_ascii_alphabetic() || byte == b'_');
    if starts_well && real.len() <= LONGEST_NAME && real.bytes().all(is_plain) {
        return name.clone();
    }
    let bytes = (!starts_well).then_some(b'_').into_iter().chain(real.bytes()).take(LONGEST_NAME - HASH_LENGTH - 1);
    let stem: String = bytes.map(|byte| if is_plain(byte) { byte.into() } else { '_' }).collect();
    format!("{stem}_{}", short_hash(&real)).into()
}

/// The same for a property at the root of a schema, where Anthropic has a slightly wider rule.
pub(super) fn property_alias(name: &Text) -> Text {
    let real = String::from(name.clone());
    let is_accepted = (1..=LONGEST_NAME).contains(&real.len()) && real.bytes().all(|it| is_plain(it) || it == b'.');
    if is_accepted { name.clone() } else { alias(name) }
}

/// A set of tools under safe names, with schemas that a provider accepts.
#[derive(Clone, Default)]
pub struct Offer {
    api: Option<Api>,
    shown: Vec<Json>,
    /// Each tool's definition, with its schema flattened, by alias.
    by_alias: Object,
    warnings: Vec<String>,
}

impl Offer {
    /// Adapts `tools` for `api`, or for every API. One that can't be adapted is left out, with a warning.
    pub fn new(tools: impl IntoIterator<Item = impl Into<Json>>, api: Option<Api>) -> Self {
        let mut offer = Offer { api, ..Offer::default() };
        tools.into_iter().for_each(|tool| offer.add(&tool.into()));
        offer
    }

    fn add(&mut self, tool: &Json) {
        if let Err(reason) = self.try_add(tool) {
            let name = tool.get("name").to_text().excerpt(LONGEST_NAME * 2);
            self.warnings.push(format!("The tool \"{name}\" is not offered to the model: {reason}."));
        }
    }

    fn try_add(&mut self, tool: &Json) -> Result<(), &'static str> {
        let alias = alias(&tool.text("name").ok_or("it has no name")?);
        if !self.by_alias.member(&alias).is_null() {
            return Err("another tool has its name");
        }
        let original = tool.get("inputSchema");
        let flat = schema::flatten(&original)?;
        let adapted = schema::adapt(&original, &flat, self.api)?;
        let description = tool.text("description").or_else(|| tool.text("title")).map(|text| text.well_formed());
        self.shown.push(object! { "name": &alias, "description": description, "inputSchema": adapted });
        self.by_alias.set_member(&alias, tool.with("inputSchema", flat));
        Ok(())
    }

    /// The `tools` of a request to the API. Without an API, an array of `{ name, description, inputSchema }`.
    pub fn tools(&self) -> Json {
        self.api.map_or_else(|| self.shown(), |api| api.tools(&self.shown()))
    }

    pub(super) fn shown(&self) -> Json {
        self.shown.clone().into()
    }

    /// An object of the real names by alias.
    pub fn names(&self) -> Json {
        let mut names = Object::new();
        Json::from(self.by_alias.clone())
            .entries()
            .for_each(|(alias, tool)| names.set_member(&alias, tool.get("name")));
        names.into()
    }

    /// Why each tool that was left out was.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The definition of the tool with this alias or real name.
    pub(super) fn find(&self, name: &Text) -> Option<Json> {
        self.by_alias.member(&alias(name)).present()
    }

    /// The real name and the arguments' text for a model's call. An error's message is meant for the model.
    pub fn resolve(&self, name: &Text, written: Text) -> Result<(Text, Text)> {
        let unknown = || Error::config(format!("There is no tool named \"{}\".", name.excerpt(LONGEST_NAME * 2)));
        let tool = self.find(name).ok_or_else(unknown)?;
        let broken = || Error::config(format!("The arguments are not a JSON object: {}", written.excerpt(200)));
        let object = arguments::as_object(written.clone()).ok_or_else(broken)?;
        Ok((tool.get("name").to_text(), arguments::fit(object, &tool.get("inputSchema"))))
    }
}

/// The text and image blocks that a model should see of a tool's result, with about `max_chars` of text at most.
pub fn result_content(result: &Json, max_chars: usize) -> Json {
    content::for_model(result, max_chars)
}

/// What to append to a conversation with `api` after one turn's calls. Each entry is `{ id, name, result }`.
pub fn result_messages(api: Api, entries: &[Json], max_chars: usize) -> Vec<Json> {
    let message = |entry: &Json| {
        let message = history::tool_message(entry, &entry.get("result"), max_chars);
        message.with("name", alias(&entry.get("name").to_text()))
    };
    api.results(&entries.iter().map(message).collect::<Vec<_>>())
}
