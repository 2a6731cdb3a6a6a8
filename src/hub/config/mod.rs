//! Lists of servers, as the apps that people use write them. `docs/config.md` describes the formats.

mod dialects;
mod jsonc;
#[cfg(not(target_arch = "wasm32"))]
mod local;
mod variables;

use dialects::Path;
use variables::Variables;

use crate::host::{Shareable, Shared};
use crate::{Json, Object, Options, Result, Server};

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
    paths: Vec<Path>,
    /// An object whose keys are the servers to leave out.
    dropped: Json,
    lookup: Option<Shared<dyn Lookup>>,
    /// What `${workspaceFolder}` stands for.
    #[cfg(not(target_arch = "wasm32"))]
    workspace: Option<std::path::PathBuf>,
}

impl Config {
    /// Reads the text of a config file, which may have a BOM, comments and trailing commas.
    pub fn parse(text: &str) -> Result<Config> {
        Self::from_json(jsonc::parse(text)?)
    }

    /// Takes an object in the shape of any config file.
    pub fn from_json(root: Json) -> Result<Config> {
        Ok(Config {
            paths: dialects::find_servers(&root)?,
            root,
            dropped: Json::default(),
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
        let mut dropped = Object::from(&self.dropped);
        for (name, _) in self.paths.iter().flat_map(|path| dialects::follow(&self.root, path).entries()) {
            if !keep(&String::from(name.clone())) {
                dropped.set_member(&name, true.into());
            }
        }
        Config { dropped: dropped.into(), ..self }
    }

    /// Every server, in the order written. A bad entry is there too, with its error.
    pub fn entries(&self) -> Vec<Entry> {
        let inputs = self.root.get("inputs").or(self.root.get("mcp").get("inputs"));
        let variables = Variables { lookup: &|name| self.variable(name), inputs };
        let (mut entries, mut seen) = (Vec::new(), Object::from(&self.dropped));
        for &path in &self.paths {
            for (key, written) in dialects::follow(&self.root, path).entries() {
                if key.is("$schema") || !seen.member(&key).is_null() {
                    continue;
                }
                seen.set_member(&key, true.into());
                let name = String::from(key);
                let is_disabled = dialects::is_disabled(&self.root, &name, &written);
                let settings = if is_disabled { Err(disabled()) } else { dialects::settings(&written, &variables) };
                entries.push(Entry { name, path, is_disabled, settings });
            }
        }
        entries
    }

    #[cfg(target_arch = "wasm32")]
    fn variable(&self, name: &str) -> Option<String> {
        self.lookup.as_ref()?(name)
    }
}

fn disabled() -> crate::Error {
    crate::Error::config("It is disabled in the config.")
}

/// One server of a [`Config`].
#[derive(Clone)]
pub struct Entry {
    pub(crate) name: String,
    #[cfg_attr(not(all(target_arch = "wasm32", feature = "js")), expect(dead_code))]
    pub(crate) path: Path,
    pub(crate) is_disabled: bool,
    pub(crate) settings: Result<Json>,
}

impl Entry {
    /// Its name in the config.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the config switches it off. Its variables are then never looked up.
    pub fn is_disabled(&self) -> bool {
        self.is_disabled
    }

    /// Its settings under our own names (`url`, `transport`, `headers`, `auth`, `command`, `args`, `env`, `cwd`…), with
    /// variables filled in, or why it is unusable. They may hold secrets.
    pub fn settings(&self) -> Result<Json> {
        self.settings.clone()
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
