//! What only a native program has: files, an environment and commands.

use std::io::Read;
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};

use super::{Config, jsonc};
use crate::limits::MAX_DOCUMENT_BYTES;
use crate::{Error, Result};

/// Folders that hold an app's settings for the project around them.
const SETTINGS_FOLDERS: [&str; 3] = [".vscode", ".cursor", ".gemini"];

impl Config {
    /// Reads the file at `path`. No file is ever looked for, since a config names commands to run.
    pub fn read(path: impl AsRef<Path>) -> Result<Config> {
        let path = path.as_ref();
        let config = read_text(path).and_then(|text| Config::parse(&text));
        let config = config.map_err(|error| Error::new(error.code(), format!("{}: {error}", path.display())))?;
        Ok(Config { workspace: workspace_of(path), ..config })
    }

    pub(super) fn variable(&self, name: &str) -> Option<String> {
        let given = self.lookup.as_ref().map_or_else(|| std::env::var(name).ok(), |lookup| lookup(name));
        let workspace = || self.workspace.clone().or_else(|| std::env::current_dir().ok());
        given.or_else(|| {
            let path: PathBuf = match name {
                "workspaceFolder" => workspace()?,
                "workspaceFolderBasename" => workspace()?.file_name()?.into(),
                "userHome" => std::env::home_dir()?,
                "pathSeparator" | "/" => MAIN_SEPARATOR_STR.into(),
                _ => return None,
            };
            path.into_os_string().into_string().ok()
        })
    }
}

fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_DOCUMENT_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::config(format!("The config can't be read: {cause}.")))?;
    if bytes.len() > MAX_DOCUMENT_BYTES {
        return Err(jsonc::too_large());
    }
    String::from_utf8(bytes).map_err(|_| Error::config("The config is not UTF-8. Save it in that encoding."))
}

fn workspace_of(file: &Path) -> Option<PathBuf> {
    let file = std::path::absolute(file).ok()?;
    let folder = file.parent()?;
    let holds_settings = SETTINGS_FOLDERS.iter().any(|name| folder.ends_with(name));
    Some(if holds_settings { folder.parent()? } else { folder }.into())
}

#[cfg(feature = "stdio")]
pub(super) fn command(settings: &crate::Json) -> Result<crate::native::Command> {
    let arguments = settings.get("args").items().map(|argument| String::from(argument.to_text()));
    let mut command = crate::native::Command::new(settings.string_or_empty("command")).args(arguments);
    if let Some(file) = settings.string("envFile") {
        // The library's own message would quote the line, and so perhaps a key.
        let unreadable = |_| Error::config(format!("The envFile {file} is missing, or is not lines of NAME=value."));
        let text = read_text(file.as_ref()).map_err(|_| unreadable(()))?;
        for pair in dotenvy::from_read_iter(text.trim_start_matches('\u{feff}').as_bytes()) {
            let (name, value) = pair.map_err(|_| unreadable(()))?;
            command = command.env(name, value);
        }
    }
    for (name, value) in settings.get("env").entries() {
        command = command.env(String::from(name), String::from(value.to_text()));
    }
    Ok(match settings.string("cwd") {
        Some(folder) => command.current_dir(folder),
        None => command,
    })
}
