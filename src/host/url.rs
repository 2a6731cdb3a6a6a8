//! Addresses. The parsing is the platform's: `URL` in wasm, the `url` crate natively.

use std::fmt;

use super::platform;
use crate::{Error, Json, Object, Result, Text};

/// A parsed HTTP or HTTPS address.
///
/// It displays without its query or any path segment long enough to be a key, so that it is safe in a message.
#[derive(Clone)]
pub struct Url(Json);

const KEY_LIKE_LENGTH: usize = 28;

impl Url {
    /// Parses an address. In a page it may be relative.
    pub fn parse(address: impl Into<Text>) -> Result<Url> {
        Self::resolve(address.into(), None)
    }

    /// Resolves `reference` against this address.
    pub fn join(&self, reference: impl Into<Text>) -> Result<Url> {
        Self::resolve(reference.into(), Some(self.href()))
    }

    fn resolve(address: Text, base: Option<Text>) -> Result<Url> {
        let url = Url(platform::parse_url(&address, base.as_ref()));
        let href = url.href();
        if !href.starts_with("https://") && !href.starts_with("http://") {
            return Err(Error::config("The address is not a URL that starts with https:// or http://."));
        }
        if url.0.flag("hasLogin") {
            return Err(Error::config("A URL must not hold a user name or password. Pass them in `headers`."));
        }
        Ok(url)
    }

    /// The whole address.
    pub fn href(&self) -> Text {
        self.0.text_or_empty("href")
    }

    /// The scheme, host and port.
    pub fn origin(&self) -> Text {
        self.0.text_or_empty("origin")
    }

    /// The host, with brackets around an IPv6 address.
    pub fn host(&self) -> Text {
        self.0.text_or_empty("hostname")
    }

    /// The path, which starts with a slash.
    pub fn path(&self) -> Text {
        self.0.text_or_empty("pathname")
    }

    /// `credentials`, and the parts that the address doesn't display, since they may be keys.
    pub(crate) fn secrets(&self, credentials: &Json) -> Json {
        let mut secrets = Object::from(credentials);
        for segment in self.path().pieces("/").filter(|segment| segment.len() >= KEY_LIKE_LENGTH) {
            secrets.set_member(&segment, (&segment).into());
        }
        let href = self.href().replacing(&"?".into(), "&").replacing(&"#".into(), "&");
        for pair in href.tail(href.find("&", 0).unwrap_or(usize::MAX)).pieces("&") {
            secrets.set_member(&pair, pair.tail(pair.find("=", 0).map_or(0, |equals| equals + 1)).into());
        }
        secrets.into()
    }

    pub(crate) fn is_ipv4(&self) -> bool {
        self.host().is_all(|byte| byte == b'.' || byte.is_ascii_digit())
    }

    /// Whether it names this machine.
    pub fn is_loopback(&self) -> bool {
        let host = self.host();
        host.is("localhost")
            || host.is("[::1]")
            || host.has_suffix(".localhost")
            || (host.starts_with("127.") && self.is_ipv4())
    }

    /// Whether it is HTTPS, or stays on this machine.
    pub fn is_secure(&self) -> bool {
        self.origin().starts_with("https:") || self.is_loopback()
    }
}

/// The address as it displays.
impl From<&Url> for Json {
    fn from(url: &Url) -> Json {
        let mut shown = url.origin();
        for segment in url.path().tail(1).pieces("/") {
            shown.append(&"/".into());
            shown.append(&if segment.len() < KEY_LIKE_LENGTH { segment } else { "…".into() });
        }
        shown.into()
    }
}

impl fmt::Display for Url {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        Json::from(self).to_text().fmt(formatter)
    }
}
