//! Logins that need no person: client credentials, the JWT bearer grant, and enterprise-managed authorization.

use super::members::picked;
use super::token::TOKEN_ENDPOINT;
use super::{Login, as_unauthorized};
use crate::client::invalid;
use crate::host::{Work, done};
use crate::limits::OAUTH_TIMEOUT_MS;
use crate::{Json, Kind, object};

/// The company's identity provider, as a party.
fn identity_provider(company: &Json) -> Json {
    object! {
        "provider": object! { TOKEN_ENDPOINT: company.get("tokenEndpoint") },
        "client": object! { "client_id": company.get("clientId"), "client_secret": company.get("clientSecret") },
    }
}

/// What asks the identity provider for a JWT that `party` can log in with.
fn exchange_fields(party: &Json, id_token: Json) -> Json {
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

impl Login {
    pub(super) fn grant(&self, mut party: Json) -> Work<'_> {
        Box::pin(async move {
            party = self.with_client(party, Json::default()).await?;
            let (mut grant_type, mut jwt) = ("client_credentials", Json::default());
            if !self.settings.has("grant") {
                grant_type = "urn:ietf:params:oauth:grant-type:jwt-bearer";
                let is_enterprise = self.settings.has("enterprise");
                jwt = self.callers_jwt(&party, is_enterprise).await.map_err(as_unauthorized)?;
                if jwt.kind() != Kind::String {
                    let name = if is_enterprise { "enterprise.idToken" } else { "assertion" };
                    return Err(invalid(name, "a JWT, or a function that gives one"));
                }
                if is_enterprise {
                    let company = identity_provider(&self.settings.get("enterprise"));
                    jwt = self
                        .post_form(company, TOKEN_ENDPOINT, exchange_fields(&party, jwt))
                        .await?
                        .get("access_token");
                }
            }
            let fields = object! { "grant_type": grant_type, "scope": party.get("scope"), "assertion": jwt };
            self.obtain_session(party, fields).await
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
