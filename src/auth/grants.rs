//! Logins that need no person: client credentials, the JWT bearer grant, and enterprise-managed authorization.

use super::Login;
use crate::client::invalid;
use crate::host::{BoxFuture, Handler};
use crate::limits::OAUTH_TIMEOUT_MS;
use crate::{Code, Json, Kind, Result, object};

impl Login {
    pub(super) fn grant(&self, provider: Json, scope: Json) -> BoxFuture<'_, Result<Json>> {
        Box::pin(async move {
            let client = self.client(&provider, &scope, &Json::default()).await?;
            let mut fields = object! { "grant_type": "client_credentials", "scope": &scope };
            if !self.settings.data.has("grant") {
                let assertion = self.assertion(&provider, &scope).await?;
                fields = fields
                    .with("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer")
                    .with("assertion", assertion);
            }
            let session = self
                .request_tokens(&object! { "provider": provider, "client": client, "scope": scope }, fields)
                .await?;
            self.save_session(session).await
        })
    }

    /// The caller's JWT, or one that their identity provider gives in exchange for an ID token.
    async fn assertion(&self, provider: &Json, scope: &Json) -> Result<Json> {
        let (settings, company) = (&self.settings, self.settings.get("enterprise"));
        if company.is_null() {
            return self.callers_token("assertion", &settings.assertion, settings.get("assertion"), provider).await;
        }
        let id_token =
            self.callers_token("enterprise.idToken", &settings.id_token, company.get("idToken"), provider).await?;
        let party = object! {
            "provider": object! { "token_endpoint": company.get("tokenEndpoint") },
            "client": object! { "client_id": company.get("clientId"), "client_secret": company.get("clientSecret") },
        };
        let fields = object! {
            "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
            "requested_token_type": "urn:ietf:params:oauth:token-type:id-jag",
            "subject_token_type": "urn:ietf:params:oauth:token-type:id_token",
            "subject_token": id_token,
            "audience": provider.get("issuer"),
            "resource": provider.get("resource"),
            "scope": scope,
        };
        Ok(self.post_form(&party, "token_endpoint", fields).await?.get("access_token"))
    }

    /// A token that the caller gave, as a function or as it is.
    async fn callers_token(
        &self,
        name: &str,
        source: &Option<Handler>,
        mut token: Json,
        provider: &Json,
    ) -> Result<Json> {
        if let Some(source) = source {
            let asking = source.ask(object! { "issuer": provider.get("issuer"), "resource": provider.get("resource") });
            let answer = self.within(OAUTH_TIMEOUT_MS, "The function that gives the JWT", asking).await;
            token = answer.map_err(|error| error.with_code(Code::Unauthorized))?;
        }
        if token.kind() == Kind::String { Ok(token) } else { Err(invalid(name, "a JWT, or a function that gives one")) }
    }
}
