//! Addresses. The parsing is the platform's: `URL` in wasm, the `url` crate natively.

use std::fmt;

use super::{Shared, platform};
use crate::{Error, Json, Object, Result, Text};

/// A parsed HTTP or HTTPS address.
///
/// It displays without its query or any path segment long enough to be a key, so that it is safe in a message.
#[derive(Clone)]
pub struct Url(Shared<Parts>);

struct Parts {
    href: Text,
    origin: String,
    host: String,
    path: String,
}

const KEY_LIKE_LENGTH: usize = 28;

impl Url {
    /// Parses an address. In a page it may be relative.
    pub fn parse(address: &str) -> Result<Url> {
        Self::from_parts(platform::parse_url(address, None))
    }

    /// Resolves `reference` against this address.
    pub fn join(&self, reference: &str) -> Result<Url> {
        Self::from_parts(platform::parse_url(reference, Some(self.href())))
    }

    fn from_parts(parts: Json) -> Result<Url> {
        let origin = parts.string_or_empty("origin");
        let href = parts.text("href").filter(|href| href.starts_with("https://") || href.starts_with("http://"));
        let Some(href) = href else {
            return Err(Error::config("The address is not a URL that starts with https:// or http://."));
        };
        if parts.flag("hasLogin") {
            return Err(Error::config("A URL must not hold a user name or password. Pass them in `headers`."));
        }
        let (host, path) = (parts.string_or_empty("hostname"), parts.string_or_empty("pathname"));
        Ok(Url(Shared::new(Parts { href, origin, host, path })))
    }

    /// The whole address.
    pub fn href(&self) -> &Text {
        &self.0.href
    }

    /// The scheme, host and port.
    pub fn origin(&self) -> &str {
        &self.0.origin
    }

    /// The host, with brackets around an IPv6 address.
    pub fn host(&self) -> &str {
        &self.0.host
    }

    /// The path, which starts with a slash.
    pub fn path(&self) -> &str {
        &self.0.path
    }

    /// An object of the parts that it doesn't display, since they may be keys.
    pub(crate) fn secrets(&self) -> Json {
        let href = String::from(self.href().clone());
        let values = href.split(['?', '&', '#']).skip(1).filter_map(|pair| pair.splitn(2, ['=']).last());
        let mut secrets = Object::new();
        for part in self.path().split('/').filter(|segment| segment.len() >= KEY_LIKE_LENGTH).chain(values) {
            secrets.set(part, part);
        }
        secrets.into()
    }

    /// Whether it names this machine.
    pub fn is_loopback(&self) -> bool {
        let host = self.host();
        let is_ipv4 = host.bytes().all(|byte| byte == b'.' || byte.is_ascii_digit());
        host == "localhost" || host == "[::1]" || host.ends_with(".localhost") || (is_ipv4 && host.starts_with("127."))
    }

    /// Whether it is HTTPS, or stays on this machine.
    pub fn is_secure(&self) -> bool {
        self.origin().starts_with("https:") || self.is_loopback()
    }
}

impl fmt::Display for Url {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.origin())?;
        for segment in self.path().split('/').skip(1) {
            formatter.write_str("/")?;
            formatter.write_str(if segment.len() < KEY_LIKE_LENGTH { segment } else { "…" })?;
        }
        Ok(())
    }
}
