//! From a server's URL to its *provider*: the authorization server's metadata, and the `resource` to ask it for.

use super::address::{absolute, bare_path, has_origin, is_private, is_same_issuer, is_within, without_query};
use super::challenge::Challenge;
use super::fetch::{is_passing, status_of};
use super::members::picked;
use super::token::TOKEN_ENDPOINT;
use super::{Login, scope, unauthorized};
use crate::client::invalid;
use crate::host::{Url, Work, boxed, platform};
use crate::limits::MAX_REDIRECTS;
use crate::{Code, Json, Object, Result, Text, object, text};

/// The metadata that is used, and so stored.
const KEPT: &str = "issuer authorization_endpoint token_endpoint registration_endpoint revocation_endpoint \
                    token_endpoint_auth_methods_supported grant_types_supported code_challenge_methods_supported \
                    client_id_metadata_document_supported authorization_response_iss_parameter_supported guessedAfter";

/// A search for the resource's metadata, and then for its authorization server's.
struct Search<'a> {
    login: &'a Login,
    /// The addresses to look at next, as keys.
    places: Object,
    /// The issuer whose metadata is sought, once that is known.
    issuer: Option<Text>,
    /// The places that were looked at in vain, as a message.
    report: Text,
    /// Whether any of them may yet hold a document, or held a wrong one. Then nothing is guessed.
    is_in_doubt: bool,
}

impl Login {
    pub(super) fn discover<'a>(&'a self, challenge: &'a Challenge) -> Work<'a> {
        boxed(async move {
            let report = "No usable OAuth metadata was found at:".into();
            let mut search = Search { login: self, places: Object::new(), issuer: None, report, is_in_doubt: false };
            search.aim_at_resource(&challenge.get("resource_metadata"))?;
            let resource = search.first_document().await?;
            search.aim_at_issuer(&resource)?;
            let metadata = search.first_document().await?;
            self.provider(&search.completed(metadata, &resource)?, &resource, challenge)
        })
    }

    fn provider(&self, metadata: &Json, resource: &Json, challenge: &Challenge) -> Result<Json> {
        let needs_dpop = challenge.needs_dpop || resource.flag("dpop_bound_access_tokens_required");
        let provider: Json = picked(metadata, KEPT)
            .with("resource", self.resource_indicator(resource.get("resource"))?.into_text())
            .with("scopes", resource.get("scopes_supported"))
            .with("allowsOffline", metadata.get("scopes_supported").includes(scope::OFFLINE))
            .with("usesDpop", self.settings.get("dpop").or(needs_dpop.into()))
            .into();
        self.endpoint(&provider, TOKEN_ENDPOINT)?;
        if self.settings.needs_person() {
            self.endpoint(&provider, "authorization_endpoint")?;
            if !provider.get("code_challenge_methods_supported").includes("S256") {
                return Err(unauthorized(
                    "The authorization server does not say that it supports PKCE. If it does, set `serverMetadata` to \
                     { code_challenge_methods_supported: ['S256'] }.",
                ));
            }
        }
        Ok(provider)
    }

    /// What to ask a token for, given what the resource's metadata `named`.
    fn resource_indicator(&self, named: Json) -> Result<Json> {
        let (server, wanted) = (&self.server, self.settings.get("resource"));
        if !named.is_null() && named != wanted && !absolute(&named).is_some_and(|named| is_within(server, &named)) {
            return Err(unauthorized(text!(
                "{} asks for a token that is meant for {}. If that is right, set `resource` to it.",
                server,
                named.to_text().excerpt(300)
            )));
        }
        // The server's own spelling, since a parsed URL gains a slash that some providers refuse.
        let own = if server.path().is("/") { server.origin() } else { without_query(server) };
        Ok(wanted.or(named).or(own.into()))
    }
}

impl Search<'_> {
    fn add_place(&mut self, address: Text) {
        self.places.set_member(&address, true.into());
    }

    /// `named` is where the challenge says that the metadata is.
    fn aim_at_resource(&mut self, named: &Json) -> Result<()> {
        let server = &self.login.server;
        if !server.is_secure() && !is_private(server) {
            let message = text!("{} needs a login, but its token would travel in the clear. Use HTTPS.", server);
            return Err(unauthorized(message));
        }
        if !named.is_null() {
            match server.join(named.to_text()) {
                Ok(url) if url.origin() == server.origin() => self.add_place(url.href()),
                // Behind a proxy, a server often names itself with `http:`. Its well-known places still work.
                _ if !absolute(named).is_some_and(|url| url.is_secure()) => {}
                _ => self.add_place(self.login.checked(named, "resource_metadata", server)?.href()),
            }
        }
        let root = text!("{}/.well-known/oauth-protected-resource", server.origin());
        self.add_place(text!("{}{}", &root, bare_path(server)));
        self.add_place(root);
        Ok(())
    }

    fn aim_at_issuer(&mut self, resource: &Json) -> Result<()> {
        let (listed, wanted) = (resource.get("authorization_servers"), self.login.settings.get("issuer"));
        if wanted.is_null() {
            if resource.is_null() && self.is_in_doubt {
                return Err(unauthorized(&self.report));
            }
            return self.add_issuer(&listed.at(0).or(self.login.server.origin().into()));
        }
        let url = absolute(&wanted).ok_or_else(|| invalid("issuer", "a URL"))?;
        // Only the issuer's own origin can say that another of its paths stands for it.
        let near = listed.items().find(|issuer| has_origin(issuer, &url));
        if near.is_none() && !resource.is_null() {
            let listed = listed.to_text().excerpt(300);
            return Err(unauthorized(text!("`issuer` is {}, but the server names {}.", &url, listed)));
        }
        self.add_issuer(&wanted)?;
        self.add_issuer(&near.unwrap_or(wanted))
    }

    /// Adds the places of an issuer's metadata. That must name the first issuer, wherever it is found.
    fn add_issuer(&mut self, issuer: &Json) -> Result<()> {
        let url = self.login.checked(issuer, "authorization server", &self.login.server)?;
        self.issuer.get_or_insert(issuer.to_text());
        let (origin, path) = (url.origin(), bare_path(&url));
        self.add_place(text!("{}/.well-known/oauth-authorization-server{}", &origin, &path));
        self.add_place(text!("{}/.well-known/openid-configuration{}", &origin, &path));
        self.add_place(text!("{}{}/.well-known/openid-configuration", origin, path));
        Ok(())
    }

    /// Empties `places`, and gives the first of their documents that is the one sought; a missing value if none is.
    fn first_document(&mut self) -> Work<'_> {
        let places = Json::from(std::mem::take(&mut self.places)).keys().items();
        boxed(async move {
            for place in places {
                let mut url = Url::parse(place.to_text())?;
                let mut redirects_left = MAX_REDIRECTS;
                loop {
                    let outcome = self.login.send(&url, &Json::default(), None).await;
                    if let Some(target) = redirect_target(&url, &outcome).filter(|_| redirects_left > 0) {
                        url = self.login.checked(&target.href().into(), "metadata's redirect", &url)?;
                        redirects_left -= 1;
                    } else if let Some(document) = self.sought_in(&url, outcome) {
                        return Ok(document);
                    } else {
                        break;
                    }
                }
            }
            Ok(Json::default())
        })
    }

    /// The document that `url` gave, if it is the one sought. If not, the report says why.
    fn sought_in(&mut self, url: &Url, outcome: Result<Json>) -> Option<Json> {
        let (why, is_in_doubt) = match outcome {
            // To a page, a 404 without CORS headers looks like any other failure.
            Err(error) => (error.message().clone(), !platform::is_page() || error.code() == Code::Timeout),
            Ok(reply) => {
                let (status, body) = (status_of(&reply), reply.get("body"));
                match (&self.issuer, body.text("issuer").filter(|_| body.has(TOKEN_ENDPOINT))) {
                    _ if !(200..300).contains(&status) => (text!("HTTP {}", status), is_passing(status)),
                    (None, _) if !body.get("authorization_servers").is_empty() => return Some(body),
                    (Some(issuer), Some(named)) if is_same_issuer(issuer, &named) => return Some(body),
                    (Some(issuer), Some(named)) => {
                        let named = named.excerpt(2000);
                        (text!("its issuer is {}, not {}. If that is right, set `issuer` to it", named, issuer), true)
                    }
                    _ => ("not metadata".into(), false),
                }
            }
        };
        self.report.append(&text!("\n- {}: {}", url, why));
        self.is_in_doubt |= is_in_doubt;
        None
    }

    /// The metadata with the caller's overrides, which may also stand in for it.
    fn completed(&self, mut metadata: Json, resource: &Json) -> Result<Json> {
        let (settings, issuer) = (&self.login.settings, self.issuer.as_ref());
        let overrides = settings.get("serverMetadata");
        if metadata.is_null() {
            metadata = object! { "issuer": issuer, "code_challenge_methods_supported": Json::from("S256").listed() };
            if !overrides.has(TOKEN_ENDPOINT) {
                if !resource.is_null() || self.is_in_doubt || settings.has("issuer") {
                    return Err(unauthorized(&self.report));
                }
                // Revision 2025-03-26 has default paths for a server without any metadata.
                metadata = metadata.merged(&object! {
                    "authorization_endpoint": text!("{}/authorize", issuer),
                    TOKEN_ENDPOINT: text!("{}/token", issuer),
                    "registration_endpoint": text!("{}/register", issuer),
                    "guessedAfter": &self.report,
                });
            }
        }
        Ok(metadata.merged(&overrides))
    }
}

fn redirect_target(url: &Url, outcome: &Result<Json>) -> Option<Url> {
    let reply = outcome.as_ref().ok().filter(|reply| (300..400).contains(&status_of(reply)))?;
    url.join(reply.text("location")?).ok()
}
