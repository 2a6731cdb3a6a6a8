//! Who the client is to an authorization server: pre-registered, a metadata document, or registered on the spot.

use super::members::{agree, number, picked};
use super::records::BINDING;
use super::token::accepted;
use super::{Login, scope, unauthorized};
use crate::host::{Url, Work, boxed};
use crate::{Array, Code, Error, Json, object, text};

/// The authorization server as far as credentials are concerned: they go to no other issuer, and no other endpoint.
fn identity(party: &Json) -> Json {
    let provider = party.get("provider");
    Array::new().with(provider.get("issuer")).with(provider.get("token_endpoint")).into()
}

/// A failure to register, with what can be done about it.
fn with_advice(mut error: Error, provider: &Json) -> Error {
    if error.code() == Code::Unauthorized {
        error = error.and("Register a client there yourself, and pass its `clientId`.");
    }
    match provider.text("guessedAfter") {
        Some(search) => error.and(search),
        None => error,
    }
}

impl Login {
    /// `party` with the client to use. One that was registered for the `earlier` session is kept if it still fits.
    pub(super) fn with_client(&self, party: Json, earlier: Json) -> Work<'_> {
        boxed(async move {
            let mut client = self.given_client(&party);
            // A metadata document is good anywhere, but what else the caller gave is meant for one server.
            if (self.settings.has("clientId") || !self.settings.needs_person()) && !self.settings.has("issuer") {
                let bound = self.read(BINDING).await?.get("to");
                if bound.is_null() {
                    self.write(BINDING, object! { "client": &client, "to": identity(&party) }).await?;
                } else if bound != identity(&party) {
                    return Err(unauthorized(text!(
                        "The credentials are for {}, but the server now names {}. If that is right, set `issuer`.",
                        bound,
                        identity(&party)
                    )));
                }
            }
            if !client.has("client_id") && self.settings.needs_person() {
                client = earlier.get("client");
                if !self.still_fits(&earlier, &party) {
                    let provider = party.get("provider");
                    let registered = self.register(&provider, party.get("scope")).await;
                    client = registered.map_err(|error| with_advice(error, &provider))?;
                }
            }
            Ok(party.with("client", client))
        })
    }

    /// The caller's own secret and key are not part of it, so that they are never stored.
    fn given_client(&self, party: &Json) -> Json {
        let mut id = self.settings.get("clientId");
        if party.get("provider").flag("client_id_metadata_document_supported") {
            id = id.or(self.settings.get("clientMetadataUrl"));
        }
        object! { "client_id": id, "isGiven": true }
    }

    fn still_fits(&self, earlier: &Json, party: &Json) -> bool {
        let client = earlier.get("client");
        let expires = number(&client, "expires");
        identity(earlier) == identity(party)
            && !earlier.flag("isClientGone")
            && agree(&client, party, "redirect_uri")
            && (expires == 0 || expires > self.now() / 1000)
            && (!client.has("scope") || scope::covers(&client, party))
    }

    fn register<'a>(&'a self, provider: &'a Json, mut scope: Json) -> Work<'a> {
        boxed(async move {
            if !provider.has("registration_endpoint") {
                return Err(unauthorized(text!("{} does not let clients register.", provider.get("issuer"))));
            }
            let url = self.endpoint(provider, "registration_endpoint")?;
            loop {
                let metadata = self.metadata(provider, &scope);
                let sending =
                    self.send(&url, &object! { "content-type": "application/json" }, Some(metadata.to_text()));
                match accepted(&url, &sending.await?, Some("client_id"), &Json::default()) {
                    // Some servers give a client only the scopes that it registers, and others refuse to hear of any.
                    Err(error) if error.data().is_some() && !scope.is_null() => scope = Json::default(),
                    reply => return Ok(self.registered_client(&reply?, &metadata)),
                }
            }
        })
    }

    fn metadata(&self, provider: &Json, scope: &Json) -> Json {
        let methods = provider.get("token_endpoint_auth_methods_supported");
        let method = ["none", "client_secret_basic", "client_secret_post"].iter().find(|name| methods.includes(**name));
        let grants = provider.get("grant_types_supported");
        let mut grant_types = Array::new().with("authorization_code");
        if grants.is_empty() || grants.includes("refresh_token") {
            grant_types.push("refresh_token");
        }
        let is_web = Url::parse(self.redirect_uri().to_text()).is_ok_and(|url| !url.is_loopback());
        let defaults = object! {
            "client_name": &self.client_name,
            "redirect_uris": self.redirect_uri().listed(),
            "application_type": if is_web { "web" } else { "native" },
            "grant_types": grant_types,
            "response_types": Json::from("code").listed(),
            "token_endpoint_auth_method": *method.unwrap_or(&"none"),
            "scope": scope,
        };
        defaults.merged(&self.settings.get("clientMetadata")).without_nulls()
    }

    fn registered_client(&self, reply: &Json, metadata: &Json) -> Json {
        picked(reply, "client_id")
            .with("client_secret", reply.given("client_secret"))
            .with("expires", reply.get("client_secret_expires_at"))
            .with("method", reply.get("token_endpoint_auth_method").or(metadata.get("token_endpoint_auth_method")))
            .with("scope", reply.text("scope"))
            .with("redirect_uri", self.redirect_uri())
            .into()
    }
}
