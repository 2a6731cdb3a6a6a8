//! HTTP as the core sees it: text out, a stream of text back.

use super::sync::Sendable;
use super::{BoxFuture, Shareable, Url, Work, boxed, platform};
use crate::{Error, Json, Object, Result, Text, text};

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
#[derive(Default)]
pub struct Chunk {
    /// The text.
    pub text: Text,
    /// How many bytes it took.
    pub bytes: usize,
}

impl Chunk {
    /// Adds the next piece, unless together they are over `limit`.
    pub(crate) fn append(&mut self, next: Chunk, limit: usize) -> Result<()> {
        self.bytes = self.bytes.saturating_add(next.bytes);
        if self.bytes > limit {
            return Err(Error::too_large(limit));
        }
        self.text.append(&next.text);
        Ok(())
    }
}

/// The headers and the body of a response.
pub trait Body: Sendable {
    /// The value of a header, whose name is given in lower case.
    fn header(&self, name: &str) -> Option<Text>;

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

    /// The value of a header; empty if there is none.
    pub(crate) fn header(&self, name: &str) -> Text {
        self.body.header(name).unwrap_or_default()
    }

    pub(crate) fn content_type(&self) -> Text {
        self.header("content-type").lowercase()
    }

    pub(crate) fn is_event_stream(&self) -> bool {
        self.content_type().starts_with("text/event-stream")
    }

    /// The wait that `Retry-After` asks for, as seconds or as a date.
    pub(crate) fn retry_after_ms(&self, now: u64) -> Option<u64> {
        let value = self.body.header("retry-after")?;
        match Json::parse(&value).ok().and_then(|seconds| seconds.as_f64()) {
            Some(seconds) => Some((seconds * 1000.0) as u64),
            None => Some(platform::parse_date(&value)?.saturating_sub(now)),
        }
    }

    /// The whole body as a string, or a `too_large` error as soon as it passes `limit`.
    pub(crate) fn text(&mut self, limit: usize) -> Work<'_> {
        boxed(async move {
            let mut whole = Chunk::default();
            while let Some(chunk) = self.body.chunk().await? {
                whole.append(chunk, limit)?;
            }
            Ok(whole.text.into())
        })
    }
}

/// Whether `name` may be the name of a header.
pub(crate) fn is_token(name: &Text) -> bool {
    !name.is_empty()
        && name.is_all(|byte| {
            byte.is_ascii_alphanumeric()
                || matches!(byte, b'!' | b'#'..=b'\'' | b'*' | b'+' | b'-' | b'.' | b'^'..=b'`' | b'|' | b'~')
        })
}

/// The caller's headers with lower-case names, or an error that names one that can't be sent (never its value).
pub(crate) fn checked_headers(headers: &Json) -> Result<Json> {
    let mut checked = Object::new();
    for (name, value) in headers.without_nulls().entries() {
        // A key read from a file often ends in a newline, which `fetch` would trim too.
        match value.into_text().map(|value| value.trimmed()) {
            Some(value) if is_token(&name) && value.is_all(|byte| matches!(byte, b'\t' | b' '..=b'~')) => {
                checked.set_member(&name.lowercase(), value.into());
            }
            _ => {
                return Err(Error::config(text!(
                    "The header \"{}\" needs a plain name and a string of printable ASCII.",
                    name
                )));
            }
        }
    }
    Ok(checked.into())
}
