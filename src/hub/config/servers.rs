//! Where apps keep their lists of servers, and how they switch one off.

use super::dialects;
use super::variables::Variables;
use crate::client::invalid;
use crate::{Array, Error, Json, Object, Result, Text, object};

/// An array of `{ name, path, disabled, written }`. `path` is the keys that lead to a server's map, a dot apart.
pub(crate) fn find_servers(root: &Json) -> Result<Json> {
    let mcp = root.get("mcp");
    let (allowed, excluded) = (mcp.get("allowed"), mcp.get("excluded"));
    let (mut servers, mut seen) = (Array::new(), Object::new().with("$schema", true));
    for (path, map) in maps(root)?.entries() {
        for (name, written) in map.entries() {
            if !seen.member(&name).is_missing() {
                continue;
            }
            seen.set_member(&name, true.into());
            let is_disabled = written.flag("disabled")
                || written.get("enabled").as_bool() == Some(false)
                || excluded.includes(&name)
                || (!allowed.is_empty() && !allowed.includes(&name));
            servers.push(object! { "name": name, "path": &path, "disabled": is_disabled, "written": written });
        }
    }
    Ok(servers.into())
}

/// Each of `servers` with its `settings`, or else the message of its `error`.
pub(crate) fn read_entries(root: &Json, servers: &Json, lookup: &dyn Fn(&Text) -> Option<Text>) -> Json {
    let variables = Variables { lookup, inputs: root.get("inputs").or(root.get("mcp").get("inputs")) };
    let read = |server: Json| {
        if server.flag("disabled") {
            return server.with("error", "It is disabled in the config.");
        }
        match dialects::settings(server.get("written"), &variables) {
            Ok(settings) => server.with("settings", settings),
            Err(error) => server.with("error", error.message()),
        }
    };
    servers.items().map(read).collect()
}

/// The maps of servers by their paths. The path of a bare map is empty.
fn maps(root: &Json) -> Result<Json> {
    // In a bare map, `servers` may be a server's name.
    let servers = Some(root.get("servers")).filter(|map| !is_server(map));
    let mut maps = object! {
        "mcpServers": root.get("mcpServers"),
        "servers": servers,
        "mcp.servers": root.get("mcp").get("servers"),
    };
    maps = maps.without_nulls();
    if let Some((path, _)) = maps.entries().find(|(_, map)| !map.is_object()) {
        return Err(invalid(&String::from(path), "an object of servers by name"));
    }
    if !maps.keys().is_empty() {
        Ok(maps)
    } else if is_bare_map(root) {
        Ok(object! { "": root })
    } else {
        Err(Error::config(r#"The config names no servers. Write {"mcpServers": {"name": {"url": "…"}}}."#))
    }
}

fn is_server(entry: &Json) -> bool {
    dialects::URL_KEYS.iter().any(|key| entry.text(key).is_some()) || entry.text("command").is_some()
}

fn is_bare_map(root: &Json) -> bool {
    let is_entry = |(name, entry): (Text, Json)| {
        is_server(&entry)
            || entry.has("transport")
            || (!name.starts_with("$") && entry.into_text().is_some_and(|address| address.has("/")))
    };
    root.is_object() && !is_server(root) && (root.keys().is_empty() || root.entries().any(is_entry))
}
