//! The native side of `host::platform`.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::host::{Http, Runtime, Shared, Validator};
use crate::{Json, Text, object};

pub fn runtime() -> Shared<dyn Runtime> {
    Shared::new(super::runtime::Background)
}

pub fn http() -> Option<Shared<dyn Http>> {
    #[cfg(feature = "http")]
    return Some(Shared::new(super::http::Sockets::default()));
    #[cfg(not(feature = "http"))]
    None
}

pub fn validator() -> Option<Shared<dyn Validator>> {
    #[cfg(feature = "validate")]
    return Some(Shared::new(super::validator::JsonSchema::default()));
    #[cfg(not(feature = "validate"))]
    None
}

pub fn warn(message: Json) {
    // A warning may quote a server, which must not reach the terminal's controls.
    eprintln!("mcp-wasm-client: {}", message.to_text().replace(char::is_control, " "));
}

/// The text of an error's cause.
pub fn describe(cause: &Json) -> Text {
    cause.to_text()
}

/// The parts of an address, as JavaScript's `URL` names them; a missing value if it is none.
pub fn parse_url(address: &Text, base: Option<&Text>) -> Json {
    let base = base.and_then(|base| url::Url::parse(base).ok());
    let parts = url::Url::options().base_url(base.as_ref()).parse(address).ok().map(|url| {
        object! {
            "href": url.as_str(),
            "origin": url.origin().ascii_serialization(),
            "hostname": url.host_str(),
            "pathname": url.path(),
            "hasLogin": !url.username().is_empty() || url.password().is_some(),
        }
    });
    parts.into()
}

pub(super) fn unix_ms(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}

/// The UTF-8 of `text` in base64.
pub fn base64(text: &Text) -> Text {
    base64::Engine::encode(&base64::engine::general_purpose::STANDARD, &**text).into()
}

/// The text with each `%XX` decoded; `None` if that is not UTF-8.
#[cfg(feature = "agent")]
pub fn percent_decoded(text: &Text) -> Option<Text> {
    percent_encoding::percent_decode_str(text).decode_utf8().ok().map(|decoded| (&*decoded).into())
}

/// An HTTP date as milliseconds since 1970.
pub fn parse_date(date: &Text) -> Option<u64> {
    httpdate::parse_http_date(date).ok().map(unix_ms)
}

/// For jitter, not for secrets.
pub fn random_fraction() -> f64 {
    fastrand::f64()
}

/// Whether a browser's rules apply.
pub fn is_page() -> bool {
    false
}
