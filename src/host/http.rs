//! HTTP as the core sees it: text out, a stream of text back.

use super::sync::Sendable;
use super::{BoxFuture, Shareable, Url, platform};
use crate::{Error, Json, Object, Result, Text};

/// Sends HTTP requests. It follows no redirect and retries nothing.
pub trait Http: Shareable + 'static {
    /// Completes when the response's headers are in. Dropping the future or the response ends the exchange.
    fn send(&self, request: HttpRequest) -> BoxFuture<'_, Result<Response>>;
}

/// One HTTP request.
#[derive(Clone)]
pub struct HttpRequest {
    /// `GET`, `POST` or `DELETE`.
    pub method: &'static str,
    /// Where it goes.
    pub url: Url,
    /// An object of lower-case names and valid values.
    pub headers: Json,
    /// The body, if there is one.
    pub body: Option<Text>,
    /// How long the response will be held open.
    pub lifetime: Lifetime,
    /// The server whose metadata named `url`. Unless that one is private too, `url` must resolve to a public address.
    pub named_by: Option<Url>,
}

/// How long a response is held open. A browser has only six connections to each origin.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lifetime {
    /// Until the answer comes.
    Exchange,
    /// Until the answer comes, and the server may first ask a question, whose answer needs a connection of its own.
    Dialogue,
    /// Indefinitely, and the client can do without it.
    Spare,
    /// Indefinitely.
    Standing,
}

impl HttpRequest {
    pub(crate) fn new(method: &'static str, url: &Url, headers: Json, body: Option<Text>) -> Self {
        HttpRequest { method, url: url.clone(), headers, body, lifetime: Lifetime::Exchange, named_by: None }
    }
}

/// A piece of a body, decoded from UTF-8.
pub struct Chunk {
    /// The text.
    pub text: Text,
    /// How many bytes it took.
    pub bytes: usize,
}

/// The headers and the body of a response.
pub trait Body: Sendable {
    /// The value of a header, whose name is given in lower case.
    fn header(&self, name: &str) -> Option<String>;

    /// The next piece; `None` at the end.
    fn chunk(&mut self) -> BoxFuture<'_, Result<Option<Chunk>>>;

    /// Says that the rest is unwanted but about to end, so that the drop can spare the connection.
    fn expect_end(&mut self) {}
}

/// A response whose body is yet to be read.
pub struct Response {
    /// The status; 0 for a redirect whose target the browser hides.
    pub status: u16,
    /// The rest.
    pub body: Box<dyn Body>,
}

impl Response {
    pub(crate) fn is_ok(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub(crate) fn content_type(&self) -> String {
        self.body.header("content-type").unwrap_or_default().to_ascii_lowercase()
    }

    pub(crate) fn is_event_stream(&self) -> bool {
        self.content_type().starts_with("text/event-stream")
    }

    /// The wait that `Retry-After` asks for, as seconds or as a date.
    pub(crate) fn retry_after_ms(&self, now: u64) -> Option<u64> {
        let value = self.body.header("retry-after")?;
        match value.parse::<Json>().ok().and_then(|seconds| seconds.as_f64()) {
            Some(seconds) => Some((seconds * 1000.0) as u64),
            None => Some(platform::parse_date(&value)?.saturating_sub(now)),
        }
    }

    /// The whole body, or a `too_large` error as soon as it passes `limit`.
    pub(crate) async fn text(&mut self, limit: usize) -> Result<Text> {
        let (mut text, mut bytes) = (Text::default(), 0);
        while let Some(chunk) = self.body.chunk().await? {
            bytes += chunk.bytes;
            if bytes > limit {
                return Err(Error::too_large(limit));
            }
            text.append(&chunk.text);
        }
        Ok(text)
    }
}

/// Whether `name` may be the name of a header.
pub(crate) fn is_token(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte))
}

/// The caller's headers with lower-case names, or an error that names one that can't be sent (never its value).
pub(crate) fn checked_headers(headers: &Json) -> Result<Json> {
    let mut checked = Object::new();
    for (name, value) in headers.without_nulls().entries() {
        let (name, value) = (String::from(name), value.into_text().map(String::from));
        // A key read from a file often ends in a newline, which `fetch` would trim too.
        let value = value.as_deref().map(str::trim_ascii);
        match value {
            Some(value) if is_token(&name) && value.bytes().all(|byte| matches!(byte, b'\t' | b' '..=b'~')) => {
                checked.set(&name.to_ascii_lowercase(), value);
            }
            _ => {
                return Err(Error::config(format!(
                    "The header \"{name}\" needs a plain name and a string of printable ASCII."
                )));
            }
        }
    }
    Ok(checked.into())
}
