//! Who the client is to an authorization server: pre-registered, a metadata document, or registered on the spot.

use super::records::BINDING;
use super::token::accepted;
use super::{Login, scope, unauthorized};
use crate::host::{BoxFuture, HttpRequest, Url};
use crate::{Code, Json, Object, Result, object};

/// The authorization server as far as credentials are concerned: they go to no other issuer, and no other endpoint.
fn identity(provider: &Json) -> Json {
    [provider.get("issuer"), provider.get("token_endpoint")].into()
}

impl Login {
    /// The client to use with `provider`. One that was registered for the `earlier` session is kept if it still fits.
    pub(super) fn client<'a>(
        &'a self,
        provider: &'a Json,
        scope: &'a Json,
        earlier: &'a Json,
    ) -> BoxFuture<'a, Result<Json>> {
        Box::pin(async move {
            let settings = &self.settings;
            let document =
                provider.flag("client_id_metadata_document_supported").then(|| settings.get("clientMetadataUrl"));
            let id = settings.get("clientId").or(document.into());
            // The caller's own secret and key are never stored.
            let given = object! { "client_id": &id, "isGiven": true };
            // A metadata document is good anywhere, but what else the caller gave is meant for one server.
            if (settings.data.has("clientId") || !settings.needs_person()) && !settings.data.has("issuer") {
                let bound = self.read(BINDING).await?.get("to");
                if bound.is_null() {
                    self.write(BINDING, object! { "client": &given, "to": identity(provider) }).await?;
                } else if bound != identity(provider) {
                    return Err(unauthorized(format!(
                        "The credentials are for {bound}, but the server now names {}. If that is right, set `issuer`.",
                        identity(provider)
                    )));
                }
            }
            if !id.is_null() || !settings.needs_person() {
                return Ok(given);
            }
            if self.still_fits(earlier, provider, scope) {
                return Ok(earlier.get("client"));
            }
            match self.register(provider, scope).await {
                // Some servers give a client only the scopes that it registers, and others refuse to hear of any.
                Err(error) if error.data().is_some() && !scope.is_null() => {
                    self.register(provider, &Json::default()).await
                }
                outcome => outcome,
            }
            .map_err(|error| match error.code() {
                Code::Unauthorized => error.and("Register a client there yourself, and pass its `clientId`."),
                _ => error,
            })
            .map_err(|error| provider.string("guessedAfter").into_iter().fold(error, |error, tried| error.and(&tried)))
        })
    }

    fn still_fits(&self, earlier: &Json, provider: &Json, scope: &Json) -> bool {
        let client = earlier.get("client");
        identity(&earlier.get("provider")) == identity(provider)
            && !earlier.flag("isClientGone")
            && client.get("redirect_uri") == self.redirect_uri()
            && client.count("expires").is_none_or(|seconds| seconds == 0 || seconds > self.now() / 1000)
            && (!client.has("scope") || scope::covers(&client.get("scope"), scope))
    }

    fn register<'a>(&'a self, provider: &'a Json, scope: &'a Json) -> BoxFuture<'a, Result<Json>> {
        Box::pin(async move {
            if !provider.has("registration_endpoint") {
                return Err(unauthorized(format!(
                    "{} does not let clients register.",
                    provider.string_or_empty("issuer")
                )));
            }
            let (url, metadata) = (self.endpoint(provider, "registration_endpoint")?, self.metadata(provider, scope));
            let headers = object! { "content-type": "application/json" };
            let reply = self.send(HttpRequest::new("POST", &url, headers, Some(metadata.to_text()))).await?;
            let reply = accepted(&url, &reply, "client_id", &Json::default())?;
            Ok(object! {
                "client_id": reply.get("client_id"),
                "client_secret": reply.text("client_secret").filter(|secret| !secret.is_empty()),
                "expires": reply.count("client_secret_expires_at"),
                "method": reply.get("token_endpoint_auth_method").or(metadata.get("token_endpoint_auth_method")),
                "scope": reply.text("scope"),
                "redirect_uri": self.redirect_uri(),
            })
        })
    }

    fn metadata(&self, provider: &Json, scope: &Json) -> Json {
        let (methods, grants) =
            (provider.get("token_endpoint_auth_methods_supported"), provider.get("grant_types_supported"));
        let method =
            ["none", "client_secret_basic", "client_secret_post"].into_iter().find(|name| methods.includes(*name));
        let mut grant_types = vec![Json::from("authorization_code")];
        if grants.is_empty() || grants.includes("refresh_token") {
            grant_types.push("refresh_token".into());
        }
        let is_web = Url::parse(&String::from(self.redirect_uri().to_text())).is_ok_and(|url| !url.is_loopback());
        let defaults = object! {
            "client_name": &self.client_name,
            "redirect_uris": [self.redirect_uri()],
            "application_type": if is_web { "web" } else { "native" },
            "grant_types": grant_types,
            "response_types": [Json::from("code")],
            "token_endpoint_auth_method": method.unwrap_or("none"),
            "scope": scope,
        };
        Json::from(Object::from(&defaults).merge(&self.settings.get("clientMetadata"))).without_nulls()
    }
}
