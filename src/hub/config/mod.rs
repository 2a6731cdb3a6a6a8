//! Lists of servers, as the apps that people use write them. `docs/config.md` describes the formats.

mod dialects;
mod jsonc;
#[cfg(not(target_arch = "wasm32"))]
mod local;
mod servers;
mod variables;

pub(crate) use jsonc::parse;
pub(crate) use servers::{find_servers, read_entries};

use crate::host::{Shareable, Shared};
use crate::{Error, Json, Options, Result, Server, Text};

trait Lookup: Fn(&str) -> Option<String> + Shareable + 'static {}
impl<F: Fn(&str) -> Option<String> + Shareable + 'static> Lookup for F {}

/// Servers by name. Making one starts nothing.
///
/// ```
/// use mcp_wasm_client::hub::Config;
///
/// let config = Config::parse(r#"{ "mcpServers": { "docs": { "url": "https://${HOST}/mcp" } } }"#)?
///     .variables(|name| (name == "HOST").then(|| "example.com".into()));
/// assert!(config.entries()[0].settings()?.get("url").is("https://example.com/mcp"));
/// # Ok::<(), mcp_wasm_client::Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct Config {
    root: Json,
    servers: Json,
    lookup: Option<Shared<dyn Lookup>>,
    /// What `${workspaceFolder}` stands for.
    #[cfg(not(target_arch = "wasm32"))]
    workspace: Option<std::path::PathBuf>,
}

impl Config {
    /// Reads the text of a config file, which may have a BOM, comments and trailing commas.
    pub fn parse(text: &str) -> Result<Config> {
        Self::from_json(parse(text)?)
    }

    /// Takes an object in the shape of any config file.
    pub fn from_json(root: Json) -> Result<Config> {
        Ok(Config {
            servers: find_servers(&root)?,
            root,
            lookup: None,
            #[cfg(not(target_arch = "wasm32"))]
            workspace: None,
        })
    }

    /// Takes the values of variables from `lookup`. Without it they come from the environment, where there is one.
    pub fn variables(self, lookup: impl Fn(&str) -> Option<String> + Shareable + 'static) -> Self {
        Config { lookup: Some(Shared::new(lookup)), ..self }
    }

    /// Keeps only the servers whose names pass `keep`.
    pub fn retain(self, keep: impl Fn(&str) -> bool) -> Self {
        let servers = self.servers.items().filter(|server| keep(&server.string_or_empty("name"))).collect();
        Config { servers, ..self }
    }

    /// Every server, in the order written. A bad entry is there too, with its error.
    pub fn entries(&self) -> Vec<Entry> {
        self.read_entries().items().map(Entry::new).collect()
    }

    pub(super) fn read_entries(&self) -> Json {
        read_entries(&self.root, &self.servers, &|name| self.variable(&String::from(name)).map(Text::from))
    }

    #[cfg(target_arch = "wasm32")]
    fn variable(&self, name: &str) -> Option<String> {
        self.lookup.as_ref()?(name)
    }
}

/// One server of a [`Config`].
#[derive(Clone)]
pub struct Entry {
    name: String,
    read: Json,
}

impl Entry {
    pub(super) fn new(read: Json) -> Self {
        Entry { name: read.string_or_empty("name"), read }
    }

    /// Its name in the config.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the config switches it off. Its variables are then never looked up.
    pub fn is_disabled(&self) -> bool {
        self.read.flag("disabled")
    }

    /// Its settings under our own names (`url`, `transport`, `headers`, `auth`, `command`, `args`, `env`, `cwd`…), with
    /// variables filled in, or why it is unusable. They may hold secrets.
    pub fn settings(&self) -> Result<Json> {
        self.read.get("settings").present().ok_or_else(|| Error::config(self.read.text_or_empty("error")))
    }

    /// What to connect to.
    pub fn server(&self) -> Result<Server> {
        let settings = self.settings()?;
        #[cfg(all(feature = "stdio", not(target_arch = "wasm32")))]
        if settings.has("command") {
            return local::command(&settings).map(Server::Command);
        }
        settings.text("url").map(Server::Url).ok_or_else(|| crate::client::invalid("transport", "a string"))
    }

    /// `base`, with this entry's settings on top.
    pub fn options(&self, base: Options) -> Result<Options> {
        base.apply(&self.settings()?)
    }
}
