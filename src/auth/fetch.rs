//! Every request that OAuth makes. None carries the caller's headers, which are for the MCP server alone.

use super::address::{absolute, is_private};
use super::{Login, form, unauthorized};
use crate::host::{BoxFuture, HttpRequest, Url};
use crate::limits::{MAX_DOCUMENT_BYTES, OAUTH_TIMEOUT_MS};
use crate::{Code, Error, Json, Result, object};

impl Login {
    /// Whether the caller named this origin, so that it may be a private one.
    fn is_callers(&self, url: &Url) -> bool {
        let settings = &self.settings;
        let overrides = settings.get("serverMetadata").entries().map(|(_, value)| value);
        let mut named =
            [settings.get("issuer"), settings.get("enterprise").get("tokenEndpoint")].into_iter().chain(overrides);
        url.origin() == self.server.origin()
            || named.any(|address| absolute(&address).is_some_and(|named| named.origin() == url.origin()))
    }

    /// `address`, which `source` gave as its `what`, if it is safe to request or to open.
    pub(super) fn checked(&self, address: &Json, what: &str, source: &Url) -> Result<Url> {
        let url = absolute(address).filter(Url::is_secure);
        let url =
            url.ok_or_else(|| unauthorized(format!("The {what} must be an HTTPS address, or a loopback one.")))?;
        if is_private(&String::from(url.host()))
            && !(is_private(&String::from(source.host())) && is_private(&String::from(self.server.host())))
            && !self.is_callers(&url)
        {
            return Err(unauthorized(format!(
                "The {what} is {url}, a private address that a public server may not name. If you trust it, set `issuer`."
            )));
        }
        Ok(url)
    }

    pub(super) fn endpoint(&self, provider: &Json, name: &str) -> Result<Url> {
        let issuer = absolute(&provider.get("issuer"));
        self.checked(&provider.get(name), name, issuer.as_ref().unwrap_or(&self.server))
    }

    /// The reply's `status`, `body`, `location`, `nonce` and `retryAfterMs`. No redirect is followed.
    pub(super) fn send(&self, mut request: HttpRequest) -> BoxFuture<'_, Result<Json>> {
        request.headers = request.headers.with("accept", "application/json");
        request.named_by = (!self.is_callers(&request.url)).then(|| self.server.clone());
        self.within(
            OAUTH_TIMEOUT_MS,
            "The authorization server",
            Box::pin(async move {
                let url = request.url.clone();
                let mut response = self.http.send(request).await?;
                let text = response.text(MAX_DOCUMENT_BYTES).await.map_err(|error| match error.code() {
                    Code::TooLarge => {
                        Error::new(Code::TooLarge, format!("{url} sent over {MAX_DOCUMENT_BYTES} bytes."))
                    }
                    _ => error,
                })?;
                Ok(object! {
                    "status": response.status,
                    // GitHub, for one, may answer with a form.
                    "body": Json::parse(&text.to_text()).unwrap_or_else(|_| form::decode(&String::from(text.to_text()))),
                    "location": response.body.header("location"),
                    "nonce": response.body.header("dpop-nonce"),
                    "retryAfterMs": response.retry_after_ms(self.now()),
                })
            }),
        )
    }
}
