//! The ways in which apps spell one server, as the client's own settings.

use super::variables::Variables;
use crate::client::{invalid, number_setting, setting};
use crate::host::Url;
use crate::limits::{MAX_DEPTH, TIMEOUT_MS};
use crate::{Array, Error, Json, Kind, Object, Result, Text, object, text};

pub(super) const URL_KEYS: &[&str] = &["httpUrl", "url", "serverUrl"];
const TYPE_KEYS: &[&str] = &["type", "transport", "transportType"];
/// The client's own settings that an entry may hold, and that are passed on as they stand.
const OWN_KEYS: &[&str] = &[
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

/// One entry under the client's names, with its variables filled in.
pub(super) fn settings(written: Json, variables: &Variables<'_>) -> Result<Json> {
    let entry = match written.kind() {
        Kind::String => object! { "url": written },
        Kind::Object => written,
        _ => return Err(Error::config("The entry must be an object or a URL.")),
    };
    let mut reader = Reader { entry, variables, settings: Object::new() };
    reader.read()?;
    Ok(reader.settings.into())
}

struct Reader<'a> {
    entry: Json,
    variables: &'a Variables<'a>,
    settings: Object,
}

impl Reader<'_> {
    fn read(&mut self) -> Result<()> {
        // A switch that is misspelled must not leave its server on.
        setting(&self.entry, "disabled", Kind::Bool, "true or false")?;
        setting(&self.entry, "enabled", Kind::Bool, "true or false")?;
        if !self.entry.get("transport").is_object() {
            self.address()?;
        }
        self.tool_filters()?;
        for key in OWN_KEYS {
            self.settings.set(key, self.entry.get(key).present());
        }
        self.settings.set("connectTimeoutMs", number_setting(&self.entry, "connectTimeoutMs", 0)?);
        // `timeout` is in seconds for some apps and in milliseconds for others. Only a large one is unambiguous.
        if !self.entry.has("timeoutMs") {
            self.settings.set("timeoutMs", self.entry.count("timeout").filter(|ms| *ms >= TIMEOUT_MS));
        }
        Ok(())
    }

    fn address(&mut self) -> Result<()> {
        let url_key = URL_KEYS.iter().find(|key| self.entry.has(key));
        let declared = TYPE_KEYS.iter().find_map(|key| self.entry.text(key)).unwrap_or_default().excerpt(40);
        let kind = declared.lowercase().replacing(&"-".into(), "").replacing(&"_".into(), "");
        if kind.is_one_of("stdio local") || (kind.is_empty() && url_key.is_none() && self.entry.has("command")) {
            return self.command();
        }
        if kind.is_one_of("http streamablehttp") {
            self.settings.set("transport", "http");
        } else if kind.is("sse") {
            self.settings.set("transport", "sse");
        } else if !kind.is_empty() && !kind.is_one_of("auto remote") {
            return Err(Error::config(text!("The type \"{}\" is not supported. Use http, sse or stdio.", declared)));
        } else if self.entry.has("httpUrl") {
            self.settings.set("transport", "http");
        }
        self.remote(url_key.ok_or_else(|| Error::config("The entry needs a `url` or a `command`."))?)
    }

    fn remote(&mut self, url_key: &str) -> Result<()> {
        if self.entry.has("headersHelper") {
            return Err(Error::config("`headersHelper` is not supported. Use `headers` with a variable."));
        }
        let url = self.string(url_key)?;
        self.settings.set("url", &url);
        self.settings.set("hidden", hidden_segments(&self.entry.text_or_empty(url_key), url.to_text()));
        self.settings.set("headers", self.strings_by_name("headers")?);
        self.settings.set("auth", self.auth()?);
        Ok(())
    }

    fn command(&mut self) -> Result<()> {
        if !self.entry.has("command") {
            return Err(Error::config("A stdio entry needs a `command`."));
        }
        if !CAN_RUN_COMMANDS {
            return Err(Error::config("A `command` needs the native build, with its `stdio` feature."));
        }
        for key in ["command", "cwd", "envFile"] {
            self.settings.set(key, self.string(key)?);
        }
        if let Some(arguments) = setting(&self.entry, "args", Kind::Array, "an array")? {
            let filled: Result<Json> = arguments.items().map(|argument| self.filled(argument, "args")).collect();
            self.settings.set("args", filled?);
        }
        self.settings.set("env", self.strings_by_name("env")?);
        Ok(())
    }

    /// Ours is a token or OAuth settings. Cursor has its own spelling under the same key, and other apps have `oauth`.
    fn auth(&self) -> Result<Json> {
        let (own, theirs) = (self.entry.get("auth"), self.entry.get("oauth"));
        let is_theirs = own.is_null() && theirs.get("enabled").as_bool() != Some(false);
        let source = if is_theirs { &theirs } else { &own };
        if !source.is_object() {
            return self.string("auth");
        }
        let mut auth = Object::new();
        for (key, value) in own.entries() {
            auth.set_member(&key, if value.kind() == Kind::String { self.filled(value, "auth")? } else { value });
        }
        for [key, cursors] in &[["clientId", "CLIENT_ID"], ["clientSecret", "CLIENT_SECRET"]] {
            auth.set(key, self.filled(source.get(key).or(source.get(cursors)).present().into(), key)?);
            auth.remove(cursors);
        }
        if let Some(scopes) = names_under(source, "scopes")?.present() {
            auth.set("scope", scopes.joined(" "));
            auth.remove("scopes");
        }
        Ok(auth.into())
    }

    fn tool_filters(&mut self) -> Result<()> {
        let names = |key| names_under(&self.entry, key);
        let mut excluded = Array::new();
        excluded.append(&names("excludeTools")?);
        excluded.append(&names("disabledTools")?);
        self.settings.set("includeTools", names("includeTools")?);
        self.settings.set("excludeTools", (!excluded.is_empty()).then_some(excluded));
        Ok(())
    }

    fn string(&self, key: &str) -> Result<Json> {
        self.filled(setting(&self.entry, key, Kind::String, "a string")?.into(), key)
    }

    fn strings_by_name(&self, key: &str) -> Result<Json> {
        let Some(written) = setting(&self.entry, key, Kind::Object, "an object")? else { return Ok(Json::default()) };
        let mut filled = Object::new();
        for (name, value) in written.without_nulls().entries() {
            filled.set_member(&name, self.filled(value, key)?);
        }
        Ok(filled.into())
    }

    /// A value under `key` as a string, with its variables filled in. A missing one stays so.
    fn filled(&self, value: Json, key: &str) -> Result<Json> {
        match value.kind() {
            Kind::Missing => Ok(value),
            Kind::Null | Kind::Array | Kind::Object => Err(invalid(key, "made of strings")),
            _ => self.variables.expand(&value.to_text(), key == "headers").map(Json::from),
        }
    }
}

/// An array of strings, or a missing value. Any other item is refused, since it would match nothing and go unnoticed.
fn names_under(holder: &Json, key: &str) -> Result<Json> {
    const EXPECTED: &str = "an array of names";
    let names = Json::from(setting(holder, key, Kind::Array, EXPECTED)?);
    if names.items().all(|name| name.kind() == Kind::String) { Ok(names) } else { Err(invalid(key, EXPECTED)) }
}

/// Messages show a URL's path, where a variable may have put a key. These are the segments that were not written so.
fn hidden_segments(written: &Text, filled: Text) -> Option<Object> {
    // A variable that holds the whole URL says nothing about which part is secret.
    let path = Some(written.tail(written.find("/", 0)?)).filter(|path| path.has("$"))?;
    let (address, mut hidden) = (Url::parse(filled).ok()?.href(), None);
    for segment in address.replacing(&"?".into(), "/").pieces("/").skip(3).take(MAX_DEPTH) {
        if !path.has(&String::from(&segment)) {
            hidden.get_or_insert_with(Object::new).set_member(&segment, (&segment).into());
        }
    }
    hidden
}
