//! What to start, and with which environment.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::{env, fmt, process};

use crate::host::Shared;
use crate::transport::Channel;
use crate::{Error, Json, Object, Options, Result, Server};

/// The variables that a child gets unasked: what programs need to find files, text, a screen and the network.
const BASE_VARIABLES: &str = "\
    PATH HOME USER LOGNAME SHELL TERM TZ LANG LANGUAGE TMPDIR TEMP TMP DISPLAY WAYLAND_DISPLAY XAUTHORITY \
    LD_LIBRARY_PATH HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS \
    REQUESTS_CA_BUNDLE CURL_CA_BUNDLE VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT NVM_DIR VOLTA_HOME ASDF_DIR ASDF_DATA_DIR \
    JAVA_HOME DOTNET_ROOT GOPATH GOROOT CARGO_HOME RUSTUP_HOME DOCKER_HOST DOCKER_CONTEXT \
    PATHEXT COMSPEC SYSTEMROOT SYSTEMDRIVE WINDIR APPDATA LOCALAPPDATA PROGRAMDATA PROGRAMFILES PROGRAMFILES(X86) \
    PROGRAMW6432 HOMEDRIVE HOMEPATH USERNAME USERPROFILE OS PROCESSOR_ARCHITECTURE NUMBER_OF_PROCESSORS";
const BASE_PREFIXES: [&str; 2] = ["LC_", "XDG_"];

const PYTHONS: &[&str] = if cfg!(windows) { &["python", "py"] } else { &["python3", "python"] };

pub(super) type StderrListener = Shared<dyn Fn(&str) + Send + Sync>;

/// A server that runs as a child process and speaks over its standard input and output.
///
/// It is started on connecting, and again on the next use after a crash. It runs in a process group of its own (a job
/// on Windows), so a terminal's Ctrl-C doesn't reach it; the group ends with the client or with this process.
///
/// ```
/// use mcp_wasm_client::native::Command;
///
/// let files = Command::new("npx").args(["-y", "@modelcontextprotocol/server-filesystem", "."]);
/// let weather = Command::script("weather.py").env("WEATHER_KEY", "…");
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Command {
    program: OsString,
    is_script: bool,
    args: Vec<OsString>,
    variables: Vec<(OsString, OsString)>,
    folder: Option<PathBuf>,
    inherits_env: bool,
    pub(super) on_stderr: Option<StderrListener>,
}

impl Command {
    /// A program, which is looked for in the child's `PATH`, with `PATHEXT` on Windows. No shell is involved.
    pub fn new(program: impl AsRef<OsStr>) -> Self {
        Command { program: program.as_ref().into(), ..Self::default() }
    }

    /// A `.py` file, which Python runs, or a `.js`, `.mjs`, `.cjs` or `.ts` file, which Node runs.
    pub fn script(path: impl AsRef<Path>) -> Self {
        Command { is_script: true, ..Self::new(path.as_ref()) }
    }

    /// Whether [`Command::script`] knows what runs `path`, going by its extension.
    pub fn is_script(path: impl AsRef<Path>) -> bool {
        interpreters(path.as_ref()).is_some()
    }

    /// Adds an argument.
    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    /// Adds arguments.
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    /// Sets a variable. Its value is blanked in errors and warnings that quote the server.
    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.variables.push((name.as_ref().into(), value.as_ref().into()));
        self
    }

    /// Sets the folder that the server runs in. A relative program or script is found from there.
    pub fn current_dir(self, folder: impl AsRef<Path>) -> Self {
        Command { folder: Some(folder.as_ref().into()), ..self }
    }

    /// Passes on this process's whole environment, keys included, in place of the safe base.
    pub fn inherit_env(self, inherits_env: bool) -> Self {
        Command { inherits_env, ..self }
    }

    /// Receives each line of the server's standard error, with control characters replaced, on a thread of its own.
    ///
    /// The log is not read while `listener` runs, so a slow one slows the server.
    pub fn on_stderr(self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Command { on_stderr: Some(Shared::new(listener)), ..self }
    }

    pub(crate) fn into_channel(self, options: &Options) -> Box<dyn Channel> {
        Box::new(super::Stdio::new(self, options))
    }

    /// The name for messages. Arguments are left out, as they may hold keys.
    pub(super) fn name(&self) -> String {
        format!("`{}`", self.program.display())
    }

    /// The configured values that may be keys, as an object.
    pub(super) fn secrets(&self) -> Json {
        let secrets = self.variables.iter().filter(|(name, value)| !is_base(name) && !is_existing_path(value));
        let add = |all: Object, (name, value): &(OsString, OsString)| {
            all.with(&name.to_string_lossy(), value.to_string_lossy().trim())
        };
        secrets.fold(Object::new(), add).into()
    }

    /// The command to spawn, or an error that says what is missing.
    pub(super) fn prepare(&self) -> Result<process::Command> {
        let folder = std::path::absolute(self.folder.as_deref().unwrap_or(Path::new(".")));
        let folder = folder.ok().filter(|folder| folder.is_dir()).ok_or_else(|| {
            self.cannot_start(format!("there is no folder {}", self.folder.clone().unwrap_or_default().display()))
        })?;
        let mut command =
            if self.is_script { self.interpreter(&folder)? } else { self.find(&[&self.program], &folder)? };
        if !self.inherits_env {
            command.env_clear().envs(env::vars_os().filter(|(name, _)| is_base(name)));
        }
        command.args(&self.args).envs(self.variables.iter().cloned()).current_dir(folder);
        Ok(command)
    }

    fn interpreter(&self, folder: &Path) -> Result<process::Command> {
        let script = folder.join(&self.program);
        let names = interpreters(&script).ok_or_else(|| self.cannot_start("it is no .py, .js or .ts file"))?;
        if !script.is_file() {
            return Err(self.cannot_start(format!("there is no file {}", script.display())));
        }
        let mut command = self.find(names, folder)?;
        command.arg(script);
        Ok(command)
    }

    /// The first of `names` that is installed. The standard library quotes arguments safely if it is a batch file.
    fn find(&self, names: &[impl AsRef<OsStr>], folder: &Path) -> Result<process::Command> {
        let is_path = |name: &OsStr| name == "PATH" || (cfg!(windows) && name.eq_ignore_ascii_case("PATH"));
        let configured = self.variables.iter().rfind(|(name, _)| is_path(name)).map(|(_, value)| value.clone());
        let paths = configured.or_else(|| env::var_os("PATH")).unwrap_or_default();
        let found = names.iter().find_map(|name| which::which_in(name, Some(&paths), folder).ok());
        found.map(process::Command::new).ok_or_else(|| {
            let name = names.first().map(Path::new).unwrap_or(Path::new(""));
            self.cannot_start(if name.components().count() > 1 {
                format!("there is no executable file {}", folder.join(name).display())
            } else {
                format!("{} is not in PATH ({}). Install it, or give its full path", name.display(), paths.display())
            })
        })
    }

    pub(super) fn cannot_start(&self, reason: impl fmt::Display) -> Error {
        Error::connection(format!("Can't start {}: {reason}.", self.name()))
    }
}

fn interpreters(script: &Path) -> Option<&'static [&'static str]> {
    match script.extension()?.to_ascii_lowercase().to_str()? {
        "py" => Some(PYTHONS),
        "js" | "mjs" | "cjs" | "ts" => Some(&["node"]),
        _ => None,
    }
}

fn is_base(name: &OsStr) -> bool {
    let name = name.to_string_lossy().to_ascii_uppercase();
    BASE_VARIABLES.split(' ').any(|known| known == name) || BASE_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

fn is_existing_path(value: &OsStr) -> bool {
    Path::new(value).is_absolute() && Path::new(value).exists()
}

impl From<Command> for Server {
    fn from(command: Command) -> Self {
        Server::Command(command)
    }
}

/// Shows neither arguments nor variables, which may hold keys.
impl fmt::Debug for Command {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Command").field("program", &self.program).finish_non_exhaustive()
    }
}
