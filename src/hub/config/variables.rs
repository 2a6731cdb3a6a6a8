//! Placeholders in a config's values.

use super::jsonc::too_large;
use crate::limits::{MAX_DEPTH, MAX_DOCUMENT_BYTES};
use crate::{Error, Json, Result};

pub(super) struct Variables<'a> {
    pub lookup: &'a dyn Fn(&str) -> Option<String>,
    /// VS Code's declarations of `${input:…}`, which may hold defaults.
    pub inputs: Json,
}

impl Variables<'_> {
    /// `text` with its placeholders filled in. What is filled in is not looked at again.
    pub fn expand(&self, text: &str, is_header: bool) -> Result<String> {
        // Any other text with spaces may be a shell command, whose `$NAME` is the shell's to read.
        self.fill(text, is_header || !text.contains(' '), 0)
    }

    fn fill(&self, mut rest: &str, takes_bare_names: bool, depth: usize) -> Result<String> {
        let mut filled = String::new();
        let mut is_start = true;
        while let Some((before, after)) = rest.split_once('$') {
            filled.push_str(before);
            let begins_word = before.ends_with(['=', ' ']) || (is_start && before.is_empty());
            is_start = false;
            let (is_escaped, marked) = after.strip_prefix('$').map_or((false, after), |marked| (true, marked));
            let placeholder = match marked.strip_prefix('{') {
                Some(inside) => Some(braced(inside).ok_or_else(|| Error::config("A ${ has no closing }."))?),
                None => bare(marked).filter(|_| takes_bare_names && begins_word),
            };
            rest = match placeholder {
                Some((inside, tail)) if !is_escaped => {
                    filled.push_str(&self.value(inside, depth)?);
                    tail
                }
                Some((_, tail)) => {
                    filled.push_str(after.strip_suffix(tail).unwrap_or_default());
                    tail
                }
                None => {
                    filled.push('$');
                    after
                }
            };
            if filled.len() > MAX_DOCUMENT_BYTES {
                return Err(too_large());
            }
        }
        Ok(filled + rest)
    }

    fn value(&self, placeholder: &str, depth: usize) -> Result<String> {
        let mark = placeholder.as_bytes().windows(2).position(|pair| pair == b":-");
        let name = mark.and_then(|mark| placeholder.get(..mark)).unwrap_or(placeholder);
        let fallback = mark.and_then(|mark| placeholder.get(mark + 2..));
        let name = name.strip_prefix("env:").unwrap_or(name);
        let found = (self.lookup)(name).or_else(|| self.input(name.strip_prefix("input:")?));
        match (found, fallback) {
            (Some(value), _) if !value.is_empty() || fallback.is_none() => Ok(value),
            (_, Some(fallback)) if depth < MAX_DEPTH => self.fill(fallback, false, depth + 1),
            _ => Err(Error::config(format!("The variable {name} is not set.")).and(HOW_TO_SET)),
        }
    }

    fn input(&self, id: &str) -> Option<String> {
        (self.lookup)(id).or_else(|| self.inputs.items().find(|input| input.get("id").is(id))?.string("default"))
    }
}

const HOW_TO_SET: &str =
    if cfg!(target_arch = "wasm32") { "Pass it in `variables`." } else { "Set it in the environment." };

/// Parts `text` at the brace that closes the one before it.
fn braced(text: &str) -> Option<(&str, &str)> {
    let mut open = 1_usize;
    let end = text.bytes().position(|byte| {
        open = open + usize::from(byte == b'{') - usize::from(byte == b'}');
        open == 0
    })?;
    Some((text.get(..end)?, text.get(end + 1..)?))
}

/// Parts `text` after the name in capitals that it starts with.
fn bare(text: &str) -> Option<(&str, &str)> {
    let length = text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
    let is_name = |name: &str| {
        name.starts_with(|first: char| first.is_ascii_uppercase())
            && !name.bytes().any(|byte| byte.is_ascii_lowercase())
    };
    text.split_at_checked(length).filter(|(name, _)| is_name(name))
}
