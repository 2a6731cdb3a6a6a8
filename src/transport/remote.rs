//! Requests to one MCP server over HTTP: the caller's headers, authorization, redirects and error statuses.

use crate::error::sample;
use crate::host::{
    BoxFuture, Handler, Http, HttpRequest, Response, Runtime, Shareable, Shared, Url, checked_headers, unless,
};
use crate::limits::{FAREWELL_MS, MAX_DOCUMENT_BYTES, MAX_REDIRECTS};
use crate::{Code, Error, Fate, Json, Object, Result, Text, object};

/// Proves to the server who is calling.
pub trait Authorizer: Shareable + 'static {
    /// The value of `Authorization` for `request`, if there is one yet. It may add other headers itself.
    fn sign<'a>(&'a self, request: &'a mut HttpRequest) -> BoxFuture<'a, Result<Option<String>>>;

    /// Gets better credentials after a 401 or a 403. `true` if the request should go again.
    fn recover<'a>(&'a self, refusal: &'a Refusal) -> BoxFuture<'a, Result<bool>>;
}

#[cfg_attr(not(feature = "oauth"), expect(dead_code))]
pub struct Refusal {
    pub status: u16,
    pub challenge: String,
    pub dpop_nonce: Option<String>,
    /// The `Authorization` that was refused.
    pub authorization: Option<String>,
    /// How many times this request was refused before.
    pub earlier: u32,
}

/// A function of the caller's that gives a bearer token. After a 401 it is asked once more, and told so.
pub struct TokenSource {
    ask: Handler,
}

impl TokenSource {
    pub fn new(ask: Handler) -> Self {
        TokenSource { ask }
    }

    async fn authorization(&self, rejected: bool) -> Result<Option<String>> {
        let token =
            (self.ask)(object! { "rejected": rejected }).await.map_err(|error| error.with_code(Code::Unauthorized))?;
        Ok(bearer(token)?.string("authorization"))
    }
}

/// The header for a bearer token.
pub fn bearer(token: Json) -> Result<Json> {
    let value = token.present().map(|token| match token.into_text().map(String::from) {
        Some(token) => format!("Bearer {}", token.strip_prefix("Bearer ").unwrap_or(&token)).into(),
        None => Json::from(false),
    });
    checked_headers(&object! { "authorization": value })
}

impl Authorizer for TokenSource {
    fn sign<'a>(&'a self, _: &'a mut HttpRequest) -> BoxFuture<'a, Result<Option<String>>> {
        Box::pin(self.authorization(false))
    }

    fn recover<'a>(&'a self, refusal: &'a Refusal) -> BoxFuture<'a, Result<bool>> {
        Box::pin(async move {
            Ok(refusal.status == 401
                && refusal.earlier == 0
                && self.authorization(true).await? != refusal.authorization)
        })
    }
}

pub struct Remote {
    pub url: Url,
    pub http: Shared<dyn Http>,
    pub runtime: Shared<dyn Runtime>,
    pub headers: Json,
    pub header_source: Option<Handler>,
    pub authorizer: Option<Shared<dyn Authorizer>>,
    pub max_message_bytes: usize,
}

impl Remote {
    /// Adds the caller's headers and authorization to `request`, and gives them back.
    async fn sign(&self, request: &mut HttpRequest) -> Result<Json> {
        let mut credentials = self.headers.clone();
        if let Some(source) = &self.header_source {
            let fresh = checked_headers(&source(Json::default()).await?)?;
            credentials = Object::from(&credentials).merge(&fresh).into();
        }
        if let Some(authorizer) = &self.authorizer
            && let Some(authorization) = authorizer.sign(request).await?
        {
            credentials = credentials.with("authorization", authorization);
        }
        if credentials.is_object() {
            request.headers = Object::from(&credentials).merge(&request.headers).into();
        }
        Ok(credentials)
    }

    /// The credentials that a request would carry now.
    pub async fn credentials(&self) -> Result<Json> {
        self.sign(&mut HttpRequest::new("POST", &self.url, Json::default(), None)).await
    }

    /// A 2xx response and the credentials that got it, or the error that any other outcome stands for.
    pub fn fetch(&self, mut unsigned: HttpRequest) -> BoxFuture<'_, Result<(Response, Json)>> {
        Box::pin(async move {
            let (mut redirects, mut refusals) = (0, 0);
            loop {
                let mut request = unsigned.clone();
                let credentials = self.sign(&mut request).await.map_err(not_run)?;
                let mut response =
                    self.http.send(request).await.map_err(|error| error.hiding(&unsigned.url.secrets()))?;
                if response.is_ok() {
                    return Ok((response, credentials));
                }
                if matches!(response.status, 0 | 301..=303 | 307 | 308) {
                    unsigned.url = redirect_target(&unsigned, &response, redirects)?;
                    redirects += 1;
                    continue;
                }
                let error = status_error(&unsigned.url, &mut response, &credentials, &*self.runtime).await;
                let can_recover = matches!(response.status, 401 | 403) && unsigned.method != "DELETE";
                let Some(authorizer) = self.authorizer.as_ref().filter(|_| can_recover) else { return Err(error) };
                let refusal = Refusal {
                    status: response.status,
                    challenge: response.body.header("www-authenticate").unwrap_or_default(),
                    dpop_nonce: response.body.header("dpop-nonce"),
                    authorization: credentials.string("authorization"),
                    earlier: refusals,
                };
                if !authorizer.recover(&refusal).await.map_err(not_run)? {
                    return Err(error);
                }
                refusals += 1;
            }
        })
    }
}

fn not_run(error: Error) -> Error {
    error.with_fate(Fate::NotRun)
}

/// Where to send `request` next. Only its own origin will do, since credentials go along.
fn redirect_target(request: &HttpRequest, response: &Response, earlier: usize) -> Result<Url> {
    let (url, status) = (&request.url, response.status);
    let target = response.body.header("location").and_then(|location| url.join(&location).ok());
    let keeps_method = status >= 307 || request.method == "GET";
    let message = match target {
        Some(target) if target.origin() == url.origin() && keeps_method && earlier < MAX_REDIRECTS => {
            return Ok(target);
        }
        Some(target) => {
            format!("{url} redirects to {target}, which is not safe to follow. If you trust it, connect to that URL.")
        }
        None => format!("{url} redirects to a hidden address. Use the final URL; often only a trailing slash differs."),
    };
    Err(Error::new(Code::Http, message).with("status", status).with("redirected", true).with_fate(Fate::NotRun))
}

async fn status_error(url: &Url, response: &mut Response, credentials: &Json, runtime: &dyn Runtime) -> Error {
    // An error page often quotes the address.
    let (status, credentials) = (response.status, &Object::from(credentials).merge(&url.secrets()).into());
    let body = unless(runtime.sleep(FAREWELL_MS), Box::pin(response.text(MAX_DOCUMENT_BYTES))).await;
    let body = body.and_then(Result::ok).unwrap_or_default();
    let reply = Json::parse(&body).unwrap_or_default();
    let rpc_error = reply.get("error");
    let mut error = if rpc_error.get("code").as_f64().is_some() {
        Error::rpc(&rpc_error, credentials)
    } else {
        Error::new(Code::Http, format!("{url} answered HTTP {status}: {}", sample(body, credentials)))
    };
    // An error that names the request may come from its handler.
    if status < 500 && status != 408 && !(error.fate() == Fate::Answered && reply.has("id")) {
        error = not_run(error);
    }
    let challenge = response.body.header("www-authenticate").unwrap_or_default();
    if status == 401 || (status == 403 && Text::from(challenge).has_any(&["insufficient_scope"])) {
        error = not_run(error).with_code(Code::Unauthorized).and("Pass a valid token or OAuth settings as `auth`.");
    }
    error.with("status", status).with("retryAfterMs", response.retry_after_ms(runtime.now()))
}
