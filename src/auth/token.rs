//! Requests to the token and revocation endpoints.
//!
//! A *party* is an object with the `provider` to ask and the `client` that asks, such as a session or a pending login.

use super::fetch::{is_passing, status_of};
use super::members::{number, picked};
use super::{Login, crypto, form, unauthorized};
use crate::error::sample;
use crate::host::{Url, Work, boxed, checked_headers, platform};
use crate::{Code, Error, Json, Object, Result, Text, object, text};

pub(super) const TOKEN_ENDPOINT: &str = "token_endpoint";
const SECRET_FIELDS: &str = "code code_verifier refresh_token token assertion subject_token client_assertion";
const LONGEST_LIFETIME_S: u64 = 1 << 32;

/// An OAuth error as ours, without any of `secrets` that it echoes.
pub(super) fn refusal(what: Text, body: &Json, secrets: &Json) -> Error {
    let code = sample(body.text_or_empty("error"), secrets);
    let reason = sample(body.text_or_empty("error_description"), secrets);
    unauthorized(text!("{} was refused: {} {}", what, &code, reason).trimmed()).with("data", object! { "error": code })
}

/// The body of `reply` if it has the member `needed`. An error is `unauthorized` only if trying again would not help.
pub(super) fn accepted(url: &Url, reply: &Json, needed: Option<&str>, secrets: &Json) -> Result<Json> {
    let (status, body) = (status_of(reply), reply.get("body"));
    if (200..300).contains(&status) && needed.is_none_or(|needed| body.given(needed).is_some()) {
        return Ok(body);
    }
    let is_final = body.text("error").is_some_and(|code| !code.is_one_of("temporarily_unavailable server_error"));
    if is_final && !is_passing(status) {
        return Err(refusal(text!("The request to {}", url), &body, secrets));
    }
    let error = Error::new(Code::Http, text!("{} answered HTTP {}, which is no usable OAuth reply.", url, status));
    Err(match status {
        0 | 300..400 => error.with_code(Code::Unauthorized).and("Credentials never follow a redirect."),
        404 | 405 | 410 => error.with_code(Code::Unauthorized),
        _ if is_passing(status) => error.with("status", status).with("retryAfterMs", reply.get("retryAfterMs")),
        _ => error,
    })
}

/// A form that says who the client is.
struct Submission {
    headers: Json,
    body: Text,
    /// What no error may quote.
    secrets: Json,
}

impl Login {
    /// Sends a grant, and saves the session that results.
    pub(super) fn obtain_session(&self, mut party: Json, fields: Json) -> Work<'_> {
        let provider = party.get("provider");
        let needs_key = provider.flag("usesDpop") && !party.has("dpopKey");
        let fields = self.settings.get("tokenParams").merged(&fields.with("resource", provider.get("resource")));
        boxed(async move {
            if needs_key {
                let key = crypto::generate_key().await?;
                party = party.with("dpopKey", key);
            }
            let reply = self.post_form(party.clone(), TOKEN_ENDPOINT, fields).await?;
            let mut token_hash = Json::default();
            if party.has("dpopKey") && reply.text_or_empty("token_type").lowercase().is("dpop") {
                token_hash = crypto::sha256(&reply.text_or_empty("access_token")).await?;
            }
            self.save_session(self.session_from(&reply, &party, token_hash)?).await
        })
    }

    /// Whatever the reply leaves out is kept from `party`. Only a token that is bound to a key has a `token_hash`.
    fn session_from(&self, reply: &Json, party: &Json, token_hash: Json) -> Result<Json> {
        let (token, now) = (reply.get("access_token"), self.now());
        let authorization = text!("{} {}", if token_hash.is_null() { "Bearer" } else { "DPoP" }, &token);
        let mut session = picked(party, "provider client scope dpopKey state")
            .merge(&checked_headers(&object! { "authorization": authorization })?)
            .with("access_token", token)
            .with("tokenHash", token_hash)
            .with("granted", Json::from(reply.given("scope")).or(party.get("granted")).or(party.get("scope")))
            .with("isRefreshed", party.has("refresh_token"))
            .with("obtainedAt", now);
        // Without a person, a new grant is as good as a refresh.
        if self.settings.needs_person() {
            session.set("refresh_token", Json::from(reply.given("refresh_token")).or(party.get("refresh_token")));
        }
        if let seconds @ 1.. = number(reply, "expires_in") {
            session.set("expiresAt", now + seconds.min(LONGEST_LIFETIME_S) * 1000);
        }
        Ok(session.into())
    }

    /// Posts `fields` to the provider's `endpoint` as the party's client, and gives the reply's body.
    pub(super) fn post_form(&self, party: Json, endpoint: &'static str, fields: Json) -> Work<'_> {
        let needed = (endpoint == TOKEN_ENDPOINT).then_some("access_token");
        let needs_proof = needed.is_some() && party.has("dpopKey");
        boxed(async move {
            let url = self.endpoint(&party.get("provider"), endpoint)?;
            let mut may_repeat = needs_proof;
            loop {
                let mut proof = Json::default();
                if needs_proof {
                    proof = self.proof(&party, "POST", &url, self.issuer_nonce.get(), Json::default()).await?;
                }
                let assertion = self.client_assertion(&party).await?;
                let Submission { headers, body, secrets } = self.submission(&party, &fields, assertion, &proof);
                let reply = self.send(&url, &headers, Some(body)).await?;
                self.issuer_nonce.set(reply.get("nonce").or(self.issuer_nonce.get()));
                if !(may_repeat && reply.get("body").get("error").is("use_dpop_nonce")) {
                    return accepted(&url, &reply, needed, &secrets);
                }
                may_repeat = false;
            }
        })
    }

    fn submission(&self, party: &Json, fields: &Json, assertion: Json, proof: &Json) -> Submission {
        let client = party.get("client");
        let (secret, method) = if client.flag("isGiven") {
            (self.settings.get("clientSecret"), self.settings.get("clientMetadata").get("token_endpoint_auth_method"))
        } else {
            (client.get("client_secret"), client.get("method"))
        };
        let supported = party.get("provider").get("token_endpoint_auth_methods_supported");
        let only_takes_post = supported.includes("client_secret_post") && !supported.includes("client_secret_basic");
        let mut fields = Object::from(fields).with("client_id", client.get("client_id"));
        let mut basic = Json::default();
        if !assertion.is_null() {
            fields.set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer");
            fields.set("client_assertion", assertion);
        } else if method.is("client_secret_post") || (method.is_null() && only_takes_post) {
            fields.set("client_secret", &secret);
        } else if !secret.is_null() && !method.is("none") {
            basic = basic_authorization(&client.text_or_empty("client_id"), &secret).into();
        }
        let fields = Json::from(fields);
        Submission {
            secrets: picked(&fields, SECRET_FIELDS).with("secret", secret).with("basic", &basic).into(),
            headers: object! { "content-type": "application/x-www-form-urlencoded", "authorization": basic, "dpop": proof },
            body: form::encode(&fields),
        }
    }
}

fn basic_authorization(id: &Text, secret: &Json) -> Text {
    let mut pair = Object::new();
    pair.set_member(id, secret.clone());
    // Both halves are form-encoded, so the only `=` is the one between them.
    text!("Basic {}", platform::base64(&form::encode(&pair.into()).replacing(&"=".into(), ":")))
}
