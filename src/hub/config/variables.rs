//! Placeholders in a config's values.

use super::jsonc::too_large;
use crate::limits::{MAX_DEPTH, MAX_DOCUMENT_BYTES};
use crate::{Error, Json, Result, Text, text};

const HOW_TO_SET: &str =
    if cfg!(target_arch = "wasm32") { "Pass it in `variables`." } else { "Set it in the environment." };

pub(super) struct Variables<'a> {
    pub lookup: &'a dyn Fn(&Text) -> Option<Text>,
    /// VS Code's declarations of `${input:…}`, which may hold defaults.
    pub inputs: Json,
}

impl Variables<'_> {
    /// `text` with its placeholders filled in. What is filled in is not looked at again.
    pub fn expand(&self, text: &Text, is_header: bool) -> Result<Text> {
        // Any other text with spaces may be a shell command, whose `$NAME` is the shell's to read.
        self.fill(text, is_header || !text.has(" "), 0)
    }

    fn fill(&self, text: &Text, takes_bare_names: bool, depth: usize) -> Result<Text> {
        let (mut filled, mut end) = (Text::default(), 0);
        while let Some(dollar) = text.find("$", end) {
            let before = text.slice(end, dollar);
            filled.append(&before);
            let may_be_bare = takes_bare_names && (dollar == 0 || before.has_suffix("=") || before.has_suffix(" "));
            let is_escaped = text.tail(dollar).starts_with("$$");
            let start = dollar + 1 + usize::from(is_escaped);
            let rest = text.tail(start);
            let is_braced = rest.starts_with("{");
            let length = match is_braced {
                true => Some(braced_length(&rest).ok_or_else(|| Error::config("A ${ has no closing }."))?),
                false => may_be_bare.then(|| name_length(&rest)).flatten(),
            };
            end = length.map_or(dollar + 1, |length| start + length);
            filled.append(&match length {
                None => "$".into(),
                Some(_) if is_escaped => text.slice(dollar + 1, end),
                Some(length) => self.value(rest.slice(is_braced.into(), length - usize::from(is_braced)), depth)?,
            });
            if filled.len() > MAX_DOCUMENT_BYTES {
                return Err(too_large());
            }
        }
        filled.append(&text.tail(end));
        Ok(filled)
    }

    /// `placeholder` is a name, perhaps with `:-` and a fallback after it.
    fn value(&self, placeholder: Text, depth: usize) -> Result<Text> {
        let mark = placeholder.find(":-", 0);
        let name = placeholder.slice(0, mark.unwrap_or(usize::MAX));
        let name = name.strip_prefix("env:").unwrap_or(name);
        match ((self.lookup)(&name).or_else(|| self.input(&name)), mark) {
            (Some(value), _) if !value.is_empty() || mark.is_none() => Ok(value),
            (_, Some(mark)) if depth < MAX_DEPTH => self.fill(&placeholder.tail(mark + 2), false, depth + 1),
            _ => Err(Error::config(text!("The variable {} is not set. {}", name, HOW_TO_SET))),
        }
    }

    fn input(&self, name: &Text) -> Option<Text> {
        let id = name.strip_prefix("input:")?;
        (self.lookup)(&id)
            .or_else(|| self.inputs.items().find(|input| input.text_or_empty("id") == id)?.text("default"))
    }
}

/// The length of the `{…}` that `text` starts with, which may have others in it.
fn braced_length(text: &Text) -> Option<usize> {
    let (mut opener, mut closer) = (0, 0);
    loop {
        closer = text.find("}", closer + 1)?;
        match text.find("{", opener + 1) {
            Some(inner) if inner < closer => opener = inner,
            _ => return Some(closer + 1),
        }
    }
}

/// The length of the name in capitals that `text` starts with.
fn name_length(text: &Text) -> Option<usize> {
    let mut length = 0;
    for byte in String::from(text.slice(0, text.find("$", 0).unwrap_or(usize::MAX))).bytes() {
        match byte {
            b'A'..=b'Z' => length += 1,
            b'0'..=b'9' | b'_' if length > 0 => length += 1,
            b'a'..=b'z' => return None,
            _ => break,
        }
    }
    (length > 0).then_some(length)
}
