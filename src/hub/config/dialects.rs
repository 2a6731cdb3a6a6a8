//! The ways in which apps spell a list of servers, and one server, as the client's own settings.

use super::variables::Variables;
use crate::client::{invalid, number_setting, setting};
use crate::limits::{MAX_DEPTH, TIMEOUT_MS};
use crate::{Error, Json, Kind, Object, Result};

const URL_KEYS: [&str; 3] = ["httpUrl", "url", "serverUrl"];
const TYPE_KEYS: [&str; 3] = ["type", "transport", "transportType"];
/// The client's own settings that an entry may hold, and that are passed on as they stand.
const OWN_KEYS: [&str; 8] = [
    "protocolVersion",
    "timeoutMs",
    "maxTotalMs",
    "maxMessageBytes",
    "cacheTtlMs",
    "cacheTools",
    "clientInfo",
    "logLevel",
];
const CAN_RUN_COMMANDS: bool = cfg!(all(feature = "stdio", not(target_arch = "wasm32")));

/// The keys that lead from the top of a config to a map of servers.
pub(super) type Path = &'static [&'static str];

pub(super) fn follow(root: &Json, path: Path) -> Json {
    path.iter().fold(root.clone(), |parent, key| parent.get(key))
}

fn is_server(entry: &Json) -> bool {
    URL_KEYS.iter().chain(&["command"]).any(|key| entry.text(key).is_some())
}

/// Where the servers are. An empty path is a bare map.
pub(super) fn find_servers(root: &Json) -> Result<Vec<Path>> {
    let mut paths = Vec::new();
    for path in [&["mcpServers"][..], &["servers"], &["mcp", "servers"]] {
        let map = follow(root, path);
        // In a bare map, `servers` may be a server's name.
        if map.is_null() || (path == ["servers"] && is_server(&map)) {
            continue;
        }
        if !map.is_object() {
            return Err(invalid(path.last().unwrap_or(&""), "an object of servers by name"));
        }
        paths.push(path);
    }
    let is_entry = |(name, entry): (crate::Text, Json)| {
        let is_address = entry.clone().into_text().is_some() && !name.starts_with("$");
        is_server(&entry) || entry.has("transport") || (is_address && entry.to_text().find("/", 0).is_some())
    };
    if paths.is_empty() {
        if !root.is_object() || is_server(root) || !(root.keys().is_empty() || root.entries().any(is_entry)) {
            return Err(Error::config(r#"The config names no servers. Write {"mcpServers": {"name": {"url": "…"}}}."#));
        }
        paths.push(&[]);
    }
    Ok(paths)
}

pub(super) fn is_disabled(root: &Json, name: &str, entry: &Json) -> bool {
    let (allowed, excluded) = (root.get("mcp").get("allowed"), root.get("mcp").get("excluded"));
    entry.flag("disabled")
        || entry.get("enabled").as_bool() == Some(false)
        || excluded.includes(name)
        || (!allowed.is_empty() && !allowed.includes(name))
}

/// One entry under the client's names, with its variables filled in.
pub(super) fn settings(entry: &Json, variables: &Variables<'_>) -> Result<Json> {
    let entry = &match entry.kind() {
        Kind::String => crate::object! { "url": entry },
        Kind::Object => entry.clone(),
        _ => return Err(Error::config("The entry must be an object or a URL.")),
    };
    let mut reader = Reader { entry, variables, settings: Object::new() };
    // A switch that is misspelled must not leave its server on.
    setting(entry, "disabled", Kind::Bool, "true or false")?;
    setting(entry, "enabled", Kind::Bool, "true or false")?;
    if !entry.get("transport").is_object() {
        reader.address()?;
    }
    reader.tool_filters()?;
    let mut settings = reader.settings;
    for key in OWN_KEYS {
        settings.set(key, entry.get(key).present());
    }
    settings.set("connectTimeoutMs", number_setting(entry, "connectTimeoutMs", 0)?);
    // `timeout` is in seconds for some apps and in milliseconds for others. Only a large one is unambiguous.
    if !entry.has("timeoutMs") {
        settings.set("timeoutMs", entry.count("timeout").filter(|ms| *ms >= TIMEOUT_MS));
    }
    Ok(settings.into())
}

struct Reader<'a> {
    entry: &'a Json,
    variables: &'a Variables<'a>,
    settings: Object,
}

impl Reader<'_> {
    fn address(&mut self) -> Result<()> {
        let url_key = URL_KEYS.into_iter().find(|key| self.entry.has(key));
        let declared = TYPE_KEYS.iter().find_map(|key| self.entry.text(key)).map(|name| name.excerpt(40));
        let mut spelling = String::from(declared.clone().unwrap_or_default().lowercase());
        spelling.retain(|letter| letter != '-' && letter != '_');
        let transport = match spelling.as_str() {
            "stdio" | "local" => return self.command(),
            "" if url_key.is_none() && self.entry.has("command") => return self.command(),
            "http" | "streamablehttp" => Some("http"),
            "sse" => Some("sse"),
            "" | "auto" | "remote" => (url_key == Some("httpUrl")).then_some("http"),
            _ => {
                let name = declared.unwrap_or_default();
                return Err(Error::config(format!("The type \"{name}\" is not supported. Use http, sse or stdio.")));
            }
        };
        let url_key = url_key.ok_or_else(|| Error::config("The entry needs a `url` or a `command`."))?;
        if self.entry.has("headersHelper") {
            return Err(Error::config("`headersHelper` is not supported. Use `headers` with a variable."));
        }
        self.settings.set("transport", transport);
        self.copy(url_key, "url", Kind::String)?;
        self.note_hidden_segments(&self.entry.string_or_empty(url_key));
        self.copy("headers", "headers", Kind::Object)?;
        self.auth()
    }

    /// Messages show a URL's path, where a variable may have put a key.
    fn note_hidden_segments(&mut self, written: &str) {
        let filled = String::from(self.settings.get("url").to_text());
        let mut hidden = Json::default();
        // A variable that holds the whole URL says nothing about which part is secret.
        if let Some((_, path)) = written.split_once('/').filter(|(_, path)| path.contains('$')) {
            let segments = filled.split(['/', '?']).skip(3).take(MAX_DEPTH);
            for segment in segments.filter(|segment| !path.contains(segment)) {
                hidden = hidden.with(segment, segment);
            }
        }
        self.settings.set("hidden", hidden);
    }

    fn command(&mut self) -> Result<()> {
        if !self.entry.has("command") {
            return Err(Error::config("A stdio entry needs a `command`."));
        }
        if !CAN_RUN_COMMANDS {
            return Err(Error::config("A `command` needs the native build, with its `stdio` feature."));
        }
        for key in ["command", "cwd", "envFile"] {
            self.copy(key, key, Kind::String)?;
        }
        self.copy("args", "args", Kind::Array)?;
        self.copy("env", "env", Kind::Object)
    }

    /// Ours is a token or OAuth settings. Cursor has its own spelling under the same key, and other apps have `oauth`.
    fn auth(&mut self) -> Result<()> {
        let (own, theirs) = (self.entry.get("auth"), self.entry.get("oauth"));
        if !own.is_object() && (!own.is_null() || !theirs.is_object() || theirs.get("enabled").as_bool() == Some(false))
        {
            return self.copy("auth", "auth", Kind::String);
        }
        let source = own.clone().or(theirs);
        let mut auth = Object::new();
        for (key, value) in own.entries() {
            auth.set_member(&key, if value.kind() == Kind::String { self.text(&value, "auth")? } else { value });
        }
        for (key, cursors) in [("clientId", "CLIENT_ID"), ("clientSecret", "CLIENT_SECRET")] {
            let value = source.get(key).or(source.get(cursors)).present();
            auth.set(key, value.map(|value| self.text(&value, key)).transpose()?);
            auth.remove(cursors);
        }
        if let Some(scopes) = setting(&source, "scopes", Kind::Array, "an array")? {
            let scopes: Vec<String> = scopes.items().map(|scope| scope.to_text().into()).collect();
            auth.set("scope", scopes.join(" "));
            auth.remove("scopes");
        }
        self.settings.set("auth", auth);
        Ok(())
    }

    fn tool_filters(&mut self) -> Result<()> {
        let names = |key| setting(self.entry, key, Kind::Array, "an array of names");
        let (excluded, disabled) = (names("excludeTools")?.unwrap_or_default(), names("disabledTools")?);
        let excluded: Json = excluded.items().chain(disabled.unwrap_or_default().items()).collect();
        self.settings.set("includeTools", names("includeTools")?);
        self.settings.set("excludeTools", (!excluded.is_empty()).then_some(excluded));
        Ok(())
    }

    /// Copies a string, or an array or an object of strings.
    fn copy(&mut self, key: &str, our_key: &str, kind: Kind) -> Result<()> {
        let expected = match kind {
            Kind::Array => "an array",
            Kind::Object => "an object",
            _ => "a string",
        };
        let Some(value) = setting(self.entry, key, kind, expected)? else { return Ok(()) };
        let filled = match kind {
            Kind::Array if CAN_RUN_COMMANDS => {
                value.items().map(|item| self.text(&item, key)).collect::<Result<_>>()?
            }
            Kind::Object => {
                let mut filled = Object::new();
                for (name, member) in value.without_nulls().entries() {
                    filled.set_member(&name, self.text(&member, key)?);
                }
                filled.into()
            }
            _ => self.text(&value, key)?,
        };
        self.settings.set(our_key, filled);
        Ok(())
    }

    fn text(&self, value: &Json, key: &str) -> Result<Json> {
        if !matches!(value.kind(), Kind::String | Kind::Number | Kind::Bool) {
            return Err(invalid(key, "made of strings"));
        }
        self.variables.expand(&String::from(value.to_text()), key == "headers").map(Json::from)
    }
}
