//! Qualified names. They depend on a server's name alone, so they stay the same whichever servers are up.

use crate::json::fingerprint;

const SEPARATOR: &str = "__";

/// What the names of a server's tools start with. It ends with its only `__`, so the first `__` of a name splits it.
pub(super) fn prefix(server: &str) -> String {
    if !server.contains(SEPARATOR) && !server.ends_with('_') {
        return format!("{server}{SEPARATOR}");
    }
    let readable: String = server.chars().map(|letter| if letter == '_' { '-' } else { letter }).collect();
    format!("{readable}-{:08x}{SEPARATOR}", fingerprint(server) as u32)
}

/// The first few of `names`, for a message.
pub(super) fn listed(names: &mut dyn Iterator<Item = String>) -> String {
    const SHOWN: usize = 12;
    let mut list = String::new();
    for (index, name) in names.take(SHOWN + 1).enumerate() {
        list.push_str(if index == 0 { "" } else { ", " });
        list.push_str(if index == SHOWN { "…" } else { &name });
    }
    list
}
