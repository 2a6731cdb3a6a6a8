//! Requests to the token and revocation endpoints.
//!
//! A *party* is an object with the `provider` to ask and the `client` that asks, such as a session or a pending login.

use super::{Login, crypto, form, unauthorized};
use crate::error::sample;
use crate::host::{BoxFuture, HttpRequest, Url, checked_headers};
use crate::{Code, Error, Json, Object, Result, object};

const SECRET_FIELDS: &str = "code code_verifier refresh_token token assertion subject_token client_assertion";

/// An OAuth error as ours, without any of `secrets` that it echoes.
pub(super) fn refusal(what: &str, body: &Json, secrets: &Json) -> Error {
    let [code, reason] = ["error", "error_description"].map(|key| sample(body.text(key).unwrap_or_default(), secrets));
    unauthorized(format!("{what} was refused: {code} {reason}").trim_ascii_end())
        .with("data", object! { "error": code })
}

/// The body of `reply` if it has the member `needed`. An error is `unauthorized` only if trying again would not help.
pub(super) fn accepted(url: &Url, reply: &Json, needed: &str, secrets: &Json) -> Result<Json> {
    let (status, body) = (reply.count("status").unwrap_or(0), reply.get("body"));
    let is_complete = needed.is_empty() || body.text(needed).is_some_and(|value| !value.is_empty());
    if (200..300).contains(&status) && is_complete {
        return Ok(body);
    }
    let code = body.get("error");
    let is_passing =
        matches!(status, 408 | 429 | 500..) || code.is("temporarily_unavailable") || code.is("server_error");
    if body.text("error").is_some() && !is_passing {
        return Err(refusal(&format!("The request to {url}"), &body, secrets));
    }
    let error = Error::new(Code::Http, format!("{url} answered HTTP {status}, which is no usable OAuth reply."));
    Err(match status {
        0 | 300..400 => error.with_code(Code::Unauthorized).and("Credentials never follow a redirect."),
        404 | 405 | 410 => error.with_code(Code::Unauthorized),
        408 | 429 | 500.. => error.with("status", status).with("retryAfterMs", reply.get("retryAfterMs")),
        _ => error,
    })
}

impl Login {
    /// Sends a grant, and gives the session that results. Whatever the reply leaves out is kept from `party`.
    pub(super) fn request_tokens<'a>(&'a self, party: &'a Json, fields: Json) -> BoxFuture<'a, Result<Json>> {
        Box::pin(async move {
            let mut party = party.clone();
            let provider = party.get("provider");
            if provider.flag("usesDpop") && !party.has("dpopKey") {
                party = party.with("dpopKey", crypto::generate_key().await?);
            }
            let fields = Object::from(&self.settings.get("tokenParams"))
                .merge(&fields.with("resource", provider.get("resource")));
            let reply = self.post_form(&party, "token_endpoint", fields.into()).await?;
            self.session_from(&reply, &party)
        })
    }

    fn session_from(&self, reply: &Json, party: &Json) -> Result<Json> {
        let is_bound = party.has("dpopKey") && reply.string_or_empty("token_type").eq_ignore_ascii_case("dpop");
        let authorization =
            format!("{} {}", if is_bound { "DPoP" } else { "Bearer" }, reply.string_or_empty("access_token"));
        let given = |key| Json::from(reply.text(key).filter(|value| !value.is_empty()));
        let lifetime_ms =
            reply.count("expires_in").filter(|seconds| *seconds > 0).map(|seconds| seconds.min(1 << 32) * 1000);
        Ok(object! {
            "provider": party.get("provider"),
            "client": party.get("client"),
            "scope": party.get("scope"),
            "dpopKey": party.get("dpopKey"),
            "granted": given("scope").or(party.get("granted")).or(party.get("scope")),
            "authorization": checked_headers(&object! { "authorization": authorization })?.get("authorization"),
            "access_token": reply.get("access_token"),
            // Without a person, a new grant is as good as a refresh.
            "refresh_token": self.settings.needs_person().then(|| given("refresh_token").or(party.get("refresh_token"))),
            "obtainedAt": self.now(),
            "expiresAt": lifetime_ms.map(|ms| self.now() + ms),
        })
    }

    /// Posts `fields` to the provider's `endpoint` as the party's client, and gives the reply's body.
    pub(super) fn post_form<'a>(
        &'a self,
        party: &'a Json,
        endpoint: &'a str,
        fields: Json,
    ) -> BoxFuture<'a, Result<Json>> {
        Box::pin(async move {
            let url = self.endpoint(&party.get("provider"), endpoint)?;
            let is_for_token = endpoint == "token_endpoint";
            let mut may_repeat = is_for_token && party.has("dpopKey");
            loop {
                let assertion = self.client_assertion(party).await?;
                let (mut request, secrets) = self.form_request(&url, party, &fields, assertion);
                if is_for_token && party.has("dpopKey") {
                    let proof = self.proof(party, &request, "issuer").await?;
                    request.headers = request.headers.with("dpop", proof);
                }
                let reply = self.send(request).await?;
                if let Some(nonce) = reply.get("nonce").present() {
                    self.nonces.with(|nonces| *nonces = nonces.with("issuer", nonce));
                }
                if !(std::mem::take(&mut may_repeat) && reply.get("body").get("error").is("use_dpop_nonce")) {
                    return accepted(&url, &reply, if is_for_token { "access_token" } else { "" }, &secrets);
                }
            }
        })
    }

    /// The request with the client's proof of who it is, and the secrets in it.
    fn form_request(&self, url: &Url, party: &Json, fields: &Json, assertion: Json) -> (HttpRequest, Json) {
        let client = party.get("client");
        let (mut secret, mut method) = (client.get("client_secret"), client.get("method"));
        if client.flag("isGiven") {
            secret = self.settings.get("clientSecret");
            method = self.settings.get("clientMetadata").get("token_endpoint_auth_method");
        }
        let supported = party.get("provider").get("token_endpoint_auth_methods_supported");
        if method.is_null() && supported.includes("client_secret_post") && !supported.includes("client_secret_basic") {
            method = "client_secret_post".into();
        }
        let mut fields = Object::from(fields).with("client_id", client.get("client_id"));
        let mut basic = None;
        if !assertion.is_null() {
            fields.set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer");
            fields.set("client_assertion", assertion);
        } else if method.is("client_secret_post") {
            fields.set("client_secret", &secret);
        } else if !secret.is_null() && !method.is("none") {
            // Both halves are form-encoded, so the only `=` is the one between them.
            let pair = form::encode(&Object::new().with(&client.string_or_empty("client_id"), &secret).into());
            let pair: String = pair.chars().map(|letter| if letter == '=' { ':' } else { letter }).collect();
            basic = Some(format!("Basic {}", crate::host::platform::base64(&pair.into())));
        }
        let mut secrets = object! { "secret": secret, "basic": basic.clone() };
        for name in SECRET_FIELDS.split(' ') {
            secrets = secrets.with(name, fields.get(name));
        }
        let headers = object! { "content-type": "application/x-www-form-urlencoded", "authorization": basic };
        (HttpRequest::new("POST", url, headers, Some(form::encode(&fields.into()).into())), secrets)
    }
}
