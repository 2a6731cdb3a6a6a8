//! From the command line to servers and their options. Nothing is started before [`Plan::connect`].

use std::path::Path;

use mcp_wasm_client::hub::{Config, Entry, HubOptions};
use mcp_wasm_client::native::Command;
use mcp_wasm_client::{Client, Code, Error, Hub, Json, OAuth, Object, Options, Server, object};

use crate::cli::Target;
use crate::failure::{Failure, Outcome, misuse};
use crate::servers::Servers;
use crate::terminal::{self, input};
use crate::{login, questions, suggest};

pub struct Plan {
    source: Source,
    options: Options,
    oauth: Outcome<OAuth>,
}

enum Source {
    /// `settings` has the headers and the token, in the shape of a config's entry.
    Url {
        url: String,
        settings: Json,
    },
    Command(Server),
    Config {
        config: Config,
        is_verbose: bool,
    },
}

/// A server to log in to or out of. `entry` has the settings that go on top of the options.
pub struct Remote {
    pub url: String,
    pub options: Options,
    pub oauth: OAuth,
    pub entry: Json,
}

impl Plan {
    pub fn new(target: &Target) -> Outcome<Plan> {
        let source = match (&target.server, &target.config) {
            (Some(server), None) => one(server, target)?,
            (None, Some(path)) => many(path, target)?,
            _ => misuse!("Give either --server or --config."),
        };
        Ok(Plan { source, options: options(target), oauth: login::settings(target.client_id.as_deref()) })
    }

    pub async fn connect(self) -> Outcome<Servers> {
        let Plan { source, options, oauth } = self;
        // With no home folder there is no stored login, and all else still works.
        let oauth = oauth.ok();
        let with_login = move |options: Options, settings: &Json, flags: String| match oauth.clone() {
            Some(oauth) if !login::has_credentials(settings) => options.oauth(login::stored_only(oauth, flags)),
            _ => options,
        };
        let _busy = terminal::busy("Connecting");
        match source {
            Source::Url { url, settings } => {
                let options = with_login(options, &settings, "--server URL".into()).apply(&settings)?;
                Ok(Servers::One(Client::connect_with(url, options).await?))
            }
            Source::Command(server) => Ok(Servers::One(Client::connect_with(server, options).await?)),
            Source::Config { config, is_verbose } => {
                let adjust = move |entry: &Entry, server, options| match server {
                    Server::Url(_) => {
                        let flags =
                            format!("--config FILE --only {}", shlex::try_quote(entry.name()).unwrap_or_default());
                        (server, with_login(options, &entry.settings().unwrap_or_default(), flags))
                    }
                    _ => (if is_verbose { with_log(server, entry.name()) } else { server }, options),
                };
                Servers::from_hub(Hub::connect_with(config, HubOptions::from(options).per_server(adjust)).await?).await
            }
        }
    }

    pub fn remote(self) -> Outcome<Remote> {
        let (url, entry) = match self.source {
            Source::Url { url, settings } => (Some(url), settings),
            Source::Command(_) => (None, Json::default()),
            Source::Config { config, .. } => match config.entries().as_slice() {
                [entry] => entry.settings().map(|settings| (settings.string("url"), settings))?,
                _ => misuse!("The config has several servers. Pick one with --only."),
            },
        };
        let Some(url) = url else { misuse!("Only a server at a URL has a login.") };
        if login::has_credentials(&entry) {
            misuse!("MCP_TOKEN or an Authorization header is set for this server, so it uses no login.");
        }
        Ok(Remote { url, options: self.options, oauth: self.oauth?, entry })
    }
}

fn one(address: &str, target: &Target) -> Outcome<Source> {
    if target.only.is_some() {
        misuse!("--only picks a server of a --config file.");
    }
    if address.split_once("://").is_some_and(|(scheme, _)| scheme.chars().all(char::is_alphanumeric)) {
        if !target.variables.is_empty() {
            misuse!("--env is for a server that is started here, not for a URL.");
        }
        return Ok(Source::Url { url: address.into(), settings: credentials(&target.headers)? });
    }
    if url::Url::parse(&format!("http://{address}")).is_ok_and(|url| url.port().is_some()) {
        misuse!("A URL in --server starts with http:// or https://.");
    }
    if !target.headers.is_empty() {
        misuse!("--header is for a URL. A server that is started here takes --env.");
    }
    let server =
        target.variables.iter().try_fold(command(address)?, |command, text| with_variable(command, text))?.into();
    Ok(Source::Command(if target.verbose { with_log(server, "server") } else { server }))
}

fn many(path: &Path, target: &Target) -> Outcome<Source> {
    if !target.headers.is_empty() || !target.variables.is_empty() || target.client_id.is_some() {
        misuse!("--header, --env and --client-id would reach every server. Put them in the config file.");
    }
    let mut config = Config::read(path)?;
    if let Some(only) = &target.only {
        let names: Vec<_> = config.entries().iter().map(|entry| entry.name().to_owned()).collect();
        if !names.contains(only) {
            misuse!("The config has no server \"{only}\".{}", suggest::hint(only, &names));
        }
        config = config.retain(|name| name == only);
    }
    if config.entries().iter().all(Entry::is_disabled) {
        misuse!("{} has no server that is switched on.", path.display());
    }
    Ok(Source::Config { config, is_verbose: target.verbose })
}

/// Splits `line` into words as a shell would, but runs no shell and expands nothing.
fn command(line: &str) -> Outcome<Command> {
    let words = if Path::new(line).is_file() {
        Some(vec![line.to_owned()])
    } else if cfg!(windows) {
        shlex::split(&line.replace('\\', "\\\\"))
    } else {
        shlex::split(line)
    };
    let Some(words) = words else { misuse!("A quote in --server is not closed.") };
    let Some((program, args)) = words.split_first() else { misuse!("--server is empty.") };
    Ok(if Command::is_script(program) { Command::script(program) } else { Command::new(program) }.args(args))
}

fn with_variable(command: Command, setting: &str) -> Outcome<Command> {
    if let Some((name, value)) = setting.split_once('=') {
        return Ok(command.env(name, value));
    }
    let value = std::env::var_os(setting).ok_or_else(|| Failure::Usage(format!("--env: {setting} is not set.")))?;
    Ok(command.env(setting, value))
}

fn credentials(lines: &[String]) -> Outcome<Json> {
    let mut headers = Object::new();
    for line in lines {
        // The text is not quoted back, since it may be a bare secret.
        let Some((name, value)) = line.split_once(':') else { misuse!("A --header is written as \"Name: value\".") };
        headers.set(name.trim(), value.trim());
    }
    let settings = object! { "headers": headers };
    let token = std::env::var("MCP_TOKEN").unwrap_or_default();
    Ok(if token.trim().is_empty() || login::has_credentials(&settings) {
        settings
    } else {
        settings.with("auth", token.trim())
    })
}

fn with_log(server: Server, name: &str) -> Server {
    let (Server::Command(command), name) = (&server, name.to_owned()) else { return server };
    command.clone().on_stderr(move |line| terminal::note(&format!("[{name}] {line}"))).into()
}

fn options(target: &Target) -> Options {
    let mut options = Options::new().client_info("mcp-client", env!("CARGO_PKG_VERSION")).on_warning(terminal::warn);
    if let Some(timeout) = target.timeout {
        options = options.timeout(timeout);
        // One silence must fit in a call.
        if timeout.as_millis() > mcp_wasm_client::limits::MAX_TOTAL_MS.into() {
            options = options.max_total(timeout);
        }
    }
    if let Some(bytes) = target.max_message_bytes {
        options = options.max_message_bytes(bytes as usize);
    }
    if target.verbose {
        options = options.on_log("debug", |log| {
            let source = log.string("server").unwrap_or("server".into());
            terminal::note(&format!("[{source}] {}: {}", log.string_or_empty("level"), log.get("data").to_text()));
        });
    }
    // A hub names the server that asks. A lone server could write anything there.
    let is_hub = target.config.is_some();
    options.on_elicit(move |question: Json| {
        let name = question.string("server").filter(|_| is_hub).unwrap_or("The server".into());
        async move {
            if !input::can_ask() {
                let message = question.string_or_empty("message");
                return Err(Error::new(
                    Code::Server,
                    format!("{name} has a question, which needs a terminal: {message}"),
                ));
            }
            Ok(questions::answer(&name, question).await)
        }
    })
}
