//! Requests to one MCP server over HTTP: the caller's headers, authorization, redirects and error statuses.

use super::authorizer::{Authorizer, Refusal};
use crate::error::{Origin, sample};
use crate::host::{BoxFuture, Clock, Handler, Http, HttpRequest, Response, Shared, Url, Work, boxed, checked_headers};
use crate::limits::{FAREWELL_MS, MAX_DOCUMENT_BYTES, MAX_REDIRECTS};
use crate::{Code, Error, Fate, Json, Result, Text, text};

pub struct Remote {
    pub url: Url,
    pub http: Shared<dyn Http>,
    pub clock: Clock,
    pub headers: Json,
    pub header_source: Option<Handler>,
    pub authorizer: Option<Box<dyn Authorizer>>,
    pub max_message_bytes: usize,
}

/// A 2xx response, and the credentials that got it.
pub struct Fetched {
    pub response: Response,
    pub credentials: Json,
}

impl Remote {
    pub fn request(&self, method: &'static str, headers: impl Into<Json>) -> HttpRequest {
        HttpRequest::new(method, &self.url, headers.into(), None)
    }

    /// Adds the caller's headers and authorization to `request`, and gives them back.
    pub fn sign<'a>(&'a self, request: &'a mut HttpRequest) -> Work<'a> {
        boxed(async move {
            let mut credentials = self.headers.clone();
            if let Some(source) = &self.header_source {
                let fresh = checked_headers(&source.ask(Json::default()).await?)?;
                credentials = credentials.merged(&fresh);
            }
            if let Some(authorizer) = &self.authorizer
                && let Some(authorization) = authorizer.sign(request).await?.present()
            {
                credentials = credentials.with("authorization", authorization);
            }
            if credentials.is_object() {
                request.headers = credentials.merged(&request.headers);
            }
            Ok(credentials)
        })
    }

    /// Any outcome but a 2xx response is an error.
    pub fn fetch(&self, mut unsigned: HttpRequest) -> BoxFuture<'_, Result<Fetched>> {
        boxed(async move {
            let (mut redirects, mut refusals) = (0, 0);
            loop {
                let mut request = unsigned.clone();
                let credentials = self.sign(&mut request).await.map_err(not_run)?;
                let sent = self.http.send(request).await;
                let mut response = sent.map_err(|error| error.hiding(&unsigned.url.secrets(&credentials)))?;
                if response.is_ok() {
                    return Ok(Fetched { response, credentials });
                }
                if matches!(response.status, 0 | 301..=303 | 307 | 308) {
                    unsigned.url = redirect_target(&unsigned, &response, redirects)?;
                    redirects += 1;
                    continue;
                }
                let body = self.clock.within(FAREWELL_MS, response.text(MAX_DOCUMENT_BYTES)).await;
                let body = body.and_then(|body| body.ok()?.into_text()).unwrap_or_default();
                let error = self.status_error(&unsigned.url, &response, body, &credentials);
                let can_recover = matches!(response.status, 401 | 403) && unsigned.method != "DELETE";
                let Some(authorizer) = self.authorizer.as_ref().filter(|_| can_recover) else { return Err(error) };
                let refusal = Refusal {
                    status: response.status,
                    #[cfg(feature = "oauth")]
                    challenge: response.header("www-authenticate"),
                    #[cfg(feature = "oauth")]
                    dpop_nonce: response.body.header("dpop-nonce"),
                    authorization: credentials.text("authorization"),
                    earlier: refusals,
                };
                if !authorizer.recover(&refusal).await.map_err(not_run)?.is_true() {
                    return Err(error);
                }
                refusals += 1;
            }
        })
    }

    fn status_error(&self, url: &Url, response: &Response, body: Text, credentials: &Json) -> Error {
        // An error page often quotes the address.
        let (status, secrets) = (response.status, url.secrets(credentials));
        let reply = Json::parse(&body).unwrap_or_default();
        let rpc_error = reply.get("error");
        let mut error = if rpc_error.get("code").as_f64().is_some() {
            Error::rpc(&rpc_error, &secrets)
        } else {
            Error::new(Code::Http, text!("{} answered HTTP {}: {}", url, status, sample(body, &secrets)))
        };
        // An error that names the request may come from its handler.
        if status < 500 && status != 408 && !(error.fate() == Fate::Answered && reply.has("id")) {
            error = not_run(error);
        }
        if status == 401 || (status == 403 && response.header("www-authenticate").has("insufficient_scope")) {
            error = not_run(error).with_code(Code::Unauthorized).and("Pass a valid token or OAuth settings as `auth`.");
        }
        error.with("status", status).with("retryAfterMs", response.retry_after_ms(self.clock.wall_now()))
    }
}

fn not_run(error: Error) -> Error {
    error.with_fate(Fate::NotRun)
}

/// Where to send `request` next. Only its own origin will do, since credentials go along.
fn redirect_target(request: &HttpRequest, response: &Response, earlier: usize) -> Result<Url> {
    let (url, status) = (&request.url, response.status);
    let target = response.body.header("location").and_then(|location| url.join(location).ok());
    let keeps_method = status >= 307 || request.method == "GET";
    let message = match target {
        Some(target) if target.origin() == url.origin() && keeps_method && earlier < MAX_REDIRECTS => {
            return Ok(target);
        }
        Some(target) => {
            text!(
                "{} redirects to {}, which is not safe to follow. If you trust it, connect to that URL.",
                url,
                &target
            )
        }
        None => text!("{} redirects to a hidden address. Use the final URL; often only a trailing slash differs.", url),
    };
    Err(not_run(Error::new(Code::Http, message).with("status", status).with_origin(Origin::Redirect)))
}
