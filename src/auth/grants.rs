//! Logins that need no person: client credentials, the JWT bearer grant, and enterprise-managed authorization.

use super::members::picked;
use super::token::TOKEN_ENDPOINT;
use super::{Login, as_unauthorized};
use crate::client::invalid;
use crate::host::{Work, boxed, done};
use crate::limits::OAUTH_TIMEOUT_MS;
use crate::{Json, Kind, Result, object};

/// The company's identity provider, as a party.
fn identity_provider(company: &Json) -> Json {
    object! {
        "provider": object! { TOKEN_ENDPOINT: company.get("tokenEndpoint") },
        "client": object! { "client_id": company.get("clientId"), "client_secret": company.get("clientSecret") },
    }
}

/// What asks the identity provider for a JWT that `party` can log in with.
fn exchange_fields(party: &Json, id_token: &Json) -> Json {
    let provider = party.get("provider");
    object! {
        "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
        "requested_token_type": "urn:ietf:params:oauth:token-type:id-jag",
        "subject_token_type": "urn:ietf:params:oauth:token-type:id_token",
        "subject_token": id_token,
        "audience": provider.get("issuer"),
        "resource": provider.get("resource"),
        "scope": party.get("scope"),
    }
}

fn checked_jwt(answer: Result<Json>, is_enterprise: bool) -> Result<Json> {
    let jwt = answer.map_err(as_unauthorized)?;
    let name = if is_enterprise { "enterprise.idToken" } else { "assertion" };
    if jwt.kind() == Kind::String { Ok(jwt) } else { Err(invalid(name, "a JWT, or a function that gives one")) }
}

impl Login {
    pub(super) fn grant(&self, party: Json) -> Work<'_> {
        let choosing = self.with_client(party, Json::default());
        boxed(async move {
            let party = choosing.await?;
            let mut fields = picked(&party, "scope").with("grant_type", "client_credentials");
            if !self.settings.has("grant") {
                let is_enterprise = self.settings.has("enterprise");
                fields.set("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer");
                let jwt = checked_jwt(self.callers_jwt(&party, is_enterprise).await, is_enterprise)?;
                fields.set("assertion", &jwt);
                if is_enterprise {
                    let company = identity_provider(&self.settings.get("enterprise"));
                    let reply = self.post_form(company, TOKEN_ENDPOINT, exchange_fields(&party, &jwt)).await?;
                    fields.set("assertion", reply.get("access_token"));
                }
            }
            self.obtain_session(party.clone(), fields.into()).await
        })
    }

    /// The ID token or the assertion, which the caller gave as a function or as it is.
    fn callers_jwt(&self, party: &Json, is_enterprise: bool) -> Work<'static> {
        let settings = &self.settings;
        let source = if is_enterprise { &settings.id_token } else { &settings.assertion };
        match source {
            Some(source) => {
                let asking = source.ask(picked(&party.get("provider"), "issuer resource").into());
                self.within(OAUTH_TIMEOUT_MS, "The function that gives the JWT", asking)
            }
            None if is_enterprise => done(Ok(settings.get("enterprise").get("idToken"))),
            None => done(Ok(settings.get("assertion"))),
        }
    }
}
