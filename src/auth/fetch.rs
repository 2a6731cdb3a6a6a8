//! Every request that OAuth makes. None carries the caller's headers, which are for the MCP server alone.

use super::address::{absolute, has_origin, is_private};
use super::members::number;
use super::{Login, form, unauthorized};
use crate::host::{HttpRequest, Url, Work, boxed};
use crate::limits::{MAX_DOCUMENT_BYTES, OAUTH_TIMEOUT_MS};
use crate::{Code, Error, Json, Result, Text, object, text};

/// The status of a reply that [`Login::send`] gave.
pub(super) fn status_of(reply: &Json) -> u16 {
    number(reply, "status") as u16
}

/// Whether a later try may fare better.
pub(super) fn is_passing(status: u16) -> bool {
    matches!(status, 408 | 429 | 500..)
}

impl Login {
    /// Whether the caller named this origin, so that it may be a private one.
    fn is_callers(&self, url: &Url) -> bool {
        url.origin() == self.server.origin()
            || has_origin(&self.settings.get("issuer"), url)
            || has_origin(&self.settings.get("enterprise").get("tokenEndpoint"), url)
            || self.settings.get("serverMetadata").entries().any(|(_, address)| has_origin(&address, url))
    }

    /// `address`, which `source` gave as its `what`, if it is safe to request or to open.
    pub(super) fn checked(&self, address: &Json, what: &str, source: &Url) -> Result<Url> {
        let message = match absolute(address) {
            Some(url) if url.is_secure() => {
                if !is_private(&url) || (is_private(source) && is_private(&self.server)) || self.is_callers(&url) {
                    return Ok(url);
                }
                text!(
                    "The {} is {}, a private address that a public server may not name. If you trust it, set `issuer`.",
                    what,
                    &url
                )
            }
            _ => text!("The {} must be an HTTPS address, or a loopback one.", what),
        };
        Err(unauthorized(message))
    }

    pub(super) fn endpoint(&self, provider: &Json, name: &str) -> Result<Url> {
        let issuer = absolute(&provider.get("issuer"));
        self.checked(&provider.get(name), name, issuer.as_ref().unwrap_or(&self.server))
    }

    /// Posts `body`, or gets `url` if there is none, and follows no redirect.
    /// It gives the reply's `status`, `body`, `location`, `nonce` and `retryAfterMs`.
    pub(super) fn send(&self, url: &Url, headers: &Json, body: Option<Text>) -> Work<'_> {
        let method = if body.is_some() { "POST" } else { "GET" };
        let mut request = HttpRequest::new(method, url, headers.with("accept", "application/json"), body);
        request.named_by = (!self.is_callers(url)).then(|| self.server.clone());
        let (url, sending) = (url.clone(), self.http.send(request));
        let exchange = boxed(async move {
            let mut response = sending.await?;
            let text = match response.text(MAX_DOCUMENT_BYTES).await {
                Err(error) if error.code() == Code::TooLarge => {
                    return Err(Error::new(Code::TooLarge, text!("{} sent over {} bytes.", &url, MAX_DOCUMENT_BYTES)));
                }
                text => text?.to_text(),
            };
            Ok(object! {
                "status": response.status,
                // GitHub, for one, may answer with a form.
                "body": Json::parse(&text).unwrap_or_else(|_| form::decode(&text)),
                "location": response.body.header("location"),
                "nonce": response.body.header("dpop-nonce"),
                "retryAfterMs": response.retry_after_ms(self.now()),
            })
        });
        self.within(OAUTH_TIMEOUT_MS, "The authorization server", exchange)
    }
}
