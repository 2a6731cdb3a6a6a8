//! Qualified names. They depend on a server's name alone, so they stay the same whichever servers are up.

use crate::json::fingerprint;
use crate::{Array, Json, Text, text};

const SEPARATOR: &str = "__";

/// What the names of a server's tools start with. It ends with its only `__`, so the first `__` of a name splits it.
pub(super) fn prefix(server: &Text) -> Text {
    if server.has(SEPARATOR) || server.has_suffix("_") {
        text!("{}-{}__", server.replacing(&"_".into(), "-"), fingerprint(&String::from(server)) as u32)
    } else {
        text!("{}__", server)
    }
}

/// Where the prefix of a qualified name ends. It is 0 for a bare name.
pub(super) fn prefix_length(name: &Text) -> usize {
    name.find(SEPARATOR, 0).map_or(0, |start| start + SEPARATOR.len())
}

/// Names for a message, which shows the first few.
#[derive(Default)]
pub(super) struct Names(Array);

impl Names {
    pub fn add(&mut self, name: &Text) {
        const SHOWN: usize = 12;
        match self.0.len() {
            ..SHOWN => self.0.push(name),
            SHOWN => self.0.push("…"),
            _ => {}
        }
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn joined(self) -> Text {
        Json::from(self.0).joined(", ")
    }
}
