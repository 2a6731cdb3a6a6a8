//! A provider's key and address, from the environment or from `.env`.
//!
//! The file is never loaded into the environment, so no server that we start sees it. It may have come with a folder
//! that someone else wrote, so it gets no say over a key from the environment.

use std::collections::HashMap;

use crate::failure::{Outcome, misuse};
use crate::terminal;

/// Stands in for `$` while the file is parsed. The parser would fill in `${NAME}` from the environment.
const DOLLAR: &str = "\u{e024}";

pub struct Access {
    pub key: Option<String>,
    pub base_url: Option<String>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

fn dotenv() -> HashMap<String, String> {
    // Python's virtual environments are often folders of this name.
    if !std::path::Path::new(".env").is_file() {
        return HashMap::new();
    }
    let text =
        std::fs::read_to_string(".env").inspect_err(|cause| terminal::warn(&format!(".env can't be read: {cause}")));
    let text = text.unwrap_or_default().trim_start_matches('\u{feff}').replace("\\$", DOLLAR).replace('$', DOLLAR);
    // The parser's errors quote the line, which may hold a key.
    let skip = |_| terminal::warn("A line of .env is not of the form NAME=value, and was skipped.");
    let settings = dotenvy::from_read_iter(text.as_bytes()).filter_map(|setting| setting.map_err(skip).ok());
    settings.filter(|(_, value)| !value.is_empty()).map(|(name, value)| (name, value.replace(DOLLAR, "$"))).collect()
}

/// `key_names` are tried in order. `base_url` is the command line's, which comes before `url_name`.
pub fn find(key_names: &[&str], url_name: &str, base_url: Option<String>) -> Outcome<Access> {
    let mut file = dotenv();
    let own_key = key_names.iter().find_map(|name| Some((name, variable(name)?)));
    let mut base_url = base_url.or_else(|| variable(url_name));
    if base_url.is_none()
        && let Some(url) = file.remove(url_name)
    {
        if let Some((key_name, _)) = own_key {
            misuse!(
                ".env sets {url_name}, which would send {key_name} from your environment there. \
                 If you mean that, give the address with --base-url."
            );
        }
        let host = url::Url::parse(&url).map(|url| url.origin().ascii_serialization()).unwrap_or_default();
        terminal::note(&format!("Talking to {host}, as {url_name} in .env says."));
        base_url = Some(url);
    }
    let key = own_key.map(|(_, key)| key).or_else(|| key_names.iter().find_map(|name| file.remove(*name)));
    Ok(Access { key: key.map(|key| key.trim().into()), base_url })
}
