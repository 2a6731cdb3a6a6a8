//! Saves images and other binary content. A server chooses no part of the path but one of a few extensions.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::failure::{Failure, Outcome};

/// Types besides pictures, sound and film that keep their extension. None is run when it is opened.
const DOCUMENTS: [(&str, &str); 9] = [
    ("image/jpeg", "jpg"),
    ("audio/mpeg", "mp3"),
    ("application/pdf", "pdf"),
    ("application/zip", "zip"),
    ("application/gzip", "gz"),
    ("application/json", "json"),
    ("text/plain", "txt"),
    ("text/markdown", "md"),
    ("text/csv", "csv"),
];

fn extension(mime_type: &str) -> &'static str {
    let essence = mime_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    if let Some((_, extension)) = DOCUMENTS.iter().find(|(name, _)| *name == essence) {
        return extension;
    }
    let Some(("image" | "audio" | "video", subtype)) = essence.split_once('/') else { return "bin" };
    let known = mime_guess::get_mime_extensions_str(&essence).filter(|_| subtype != "*").unwrap_or_default();
    known.iter().find(|extension| **extension == subtype).or(known.first()).unwrap_or(&"bin")
}

/// Writes `bytes` under the first free name of the form `mcp-image-1.png`.
pub fn save(folder: &Path, kind: &str, mime_type: &str, bytes: &[u8]) -> Outcome<PathBuf> {
    let failed = |cause| Failure::Failed(format!("The {kind} can't be saved in {}: {cause}", folder.display()));
    fs::create_dir_all(folder).map_err(failed)?;
    let mut number = 0;
    loop {
        number += 1;
        let path = folder.join(format!("mcp-{kind}-{number}.{}", extension(mime_type)));
        match File::create_new(&path) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
            file => return file.and_then(|mut file| file.write_all(bytes)).map(|()| path).map_err(failed),
        }
    }
}

/// A file in the folder where this program keeps things between runs.
pub fn own(name: &str) -> Outcome<PathBuf> {
    use etcetera::BaseStrategy;
    let base = etcetera::choose_base_strategy().map_err(|cause| Failure::Failed(cause.to_string()))?;
    Ok(base.state_dir().unwrap_or_else(|| base.data_dir()).join("mcp-client").join(name))
}

/// Where the lines typed at `command` are kept; `None` if there is no such place.
pub fn history(command: &str) -> Option<PathBuf> {
    let file = own(&format!("{command}-history")).ok()?;
    fs::create_dir_all(file.parent()?).ok().map(|()| file)
}
