//! From a server's URL to its *provider*: the authorization server's metadata, and the `resource` to ask it for.

use super::address::{absolute, bare_path, is_private, is_same_issuer, is_within};
use super::challenge::Challenge;
use super::{Login, unauthorized};
use crate::client::invalid;
use crate::host::{BoxFuture, HttpRequest, Url, platform};
use crate::limits::MAX_REDIRECTS;
use crate::{Code, Json, Object, Result, object};

/// The metadata that is used, and so stored.
const KEPT: &str = "issuer authorization_endpoint token_endpoint registration_endpoint revocation_endpoint \
                    token_endpoint_auth_methods_supported grant_types_supported code_challenge_methods_supported \
                    client_id_metadata_document_supported authorization_response_iss_parameter_supported guessedAfter";

/// The places that were looked at in vain.
#[derive(Default)]
struct Search {
    tried: String,
    /// Whether any of them may yet hold a document, or held a wrong one. Then nothing is guessed.
    is_in_doubt: bool,
}

impl Search {
    fn miss(&mut self, url: &Url, why: &str, is_in_doubt: bool) {
        self.tried.push_str(&format!("\n- {url}: {why}"));
        self.is_in_doubt |= is_in_doubt;
    }

    fn report(&self) -> String {
        format!("No usable OAuth metadata was found at:{}", self.tried)
    }
}

/// Adds the place of the well-known document `name`, between the paths `before` and `after`.
fn add_place(places: &mut Vec<Url>, url: &Url, before: &str, name: &str, after: &str) {
    let place = Url::parse(&format!("{}{before}/.well-known/{name}{after}", url.origin()));
    places.extend(place.ok().filter(|place| !places.iter().any(|known| known.href() == place.href())));
}

impl Login {
    pub(super) fn discover<'a>(&'a self, challenge: &'a Challenge) -> BoxFuture<'a, Result<Json>> {
        Box::pin(async move {
            let mut search = Search::default();
            let resource = self.first_document(self.resource_places(challenge)?, None, &mut search).await?;
            let (places, issuer) = self.issuer_places(&resource, &search)?;
            let metadata = self.first_document(places, Some(&issuer), &mut search).await?;
            self.provider(self.complete(metadata, &resource, &issuer, &search)?, &resource, challenge)
        })
    }

    fn resource_places(&self, challenge: &Challenge) -> Result<Vec<Url>> {
        let server = &self.server;
        if !server.is_secure() && !is_private(&String::from(server.host())) {
            return Err(unauthorized(format!(
                "{server} needs a login, but its token would travel in the clear. Use HTTPS."
            )));
        }
        let mut places = Vec::new();
        if let Some(named) = challenge.get("resource_metadata").present() {
            let own = server.join(&String::from(named.to_text())).ok().filter(|url| url.origin() == server.origin());
            // Behind a proxy, a server often names itself with `http:`. Its well-known places still work.
            if own.is_some() || absolute(&named).is_some_and(|url| url.is_secure()) {
                places.push(own.map_or_else(|| self.checked(&named, "resource_metadata", server), Ok)?);
            }
        }
        for path in [&*bare_path(server), ""] {
            add_place(&mut places, server, "", "oauth-protected-resource", path);
        }
        Ok(places)
    }

    /// Where the authorization server's metadata may be, and the issuer that it must name.
    fn issuer_places(&self, resource: &Json, search: &Search) -> Result<(Vec<Url>, String)> {
        let (listed, wanted) = (resource.get("authorization_servers"), self.settings.get("issuer"));
        let mut issuers = vec![listed.at(0).or(self.server.origin().into())];
        if wanted.is_null() {
            if resource.is_null() && search.is_in_doubt {
                return Err(unauthorized(search.report()));
            }
        } else {
            let url = absolute(&wanted).ok_or_else(|| invalid("issuer", "a URL"))?;
            // Only the issuer's own origin can say that another of its paths stands for it.
            let near = listed.items().find(|issuer| absolute(issuer).is_some_and(|near| near.origin() == url.origin()));
            if near.is_none() && !resource.is_null() {
                return Err(unauthorized(format!(
                    "`issuer` is {url}, but the server names {}.",
                    listed.to_text().excerpt(300)
                )));
            }
            issuers = [Some(wanted), near].into_iter().flatten().collect();
        }
        let mut places = Vec::new();
        for issuer in &issuers {
            let url = self.checked(issuer, "authorization server", &self.server)?;
            let path = &bare_path(&url);
            add_place(&mut places, &url, "", "oauth-authorization-server", path);
            add_place(&mut places, &url, "", "openid-configuration", path);
            add_place(&mut places, &url, path, "openid-configuration", "");
        }
        Ok((places, issuers.first().map(Json::to_text).unwrap_or_default().into()))
    }

    /// The first of `places` that holds the metadata of `issuer`, or else of a resource; a missing value if none does.
    fn first_document<'a>(
        &'a self,
        places: Vec<Url>,
        issuer: Option<&'a str>,
        search: &'a mut Search,
    ) -> BoxFuture<'a, Result<Json>> {
        Box::pin(async move {
            for mut url in places {
                for redirects in 0..=MAX_REDIRECTS {
                    let reply = match self.send(HttpRequest::new("GET", &url, Json::default(), None)).await {
                        Ok(reply) => reply,
                        Err(error) => {
                            // To a page, a 404 without CORS headers looks like any other failure.
                            search.miss(
                                &url,
                                &error.to_string(),
                                !platform::is_page() || error.code() == Code::Timeout,
                            );
                            break;
                        }
                    };
                    let status = reply.count("status").unwrap_or(0);
                    let target = reply.string("location").and_then(|location| url.join(&location).ok());
                    match target.filter(|_| (300..400).contains(&status) && redirects < MAX_REDIRECTS) {
                        Some(target) => url = self.checked(&target.href().into(), "metadata's redirect", &url)?,
                        None if is_wanted(&url, status, &reply.get("body"), issuer, search) => {
                            return Ok(reply.get("body"));
                        }
                        None => break,
                    }
                }
            }
            Ok(Json::default())
        })
    }

    /// The metadata with the caller's overrides, which may also stand in for it.
    fn complete(&self, mut metadata: Json, resource: &Json, issuer: &str, search: &Search) -> Result<Json> {
        let overrides = self.settings.get("serverMetadata");
        if metadata.is_null() {
            metadata = object! { "issuer": issuer, "code_challenge_methods_supported": [Json::from("S256")] };
            if !overrides.has("token_endpoint") {
                if !resource.is_null() || search.is_in_doubt || self.settings.data.has("issuer") {
                    return Err(unauthorized(search.report()));
                }
                // Revision 2025-03-26 has default paths for a server without any metadata.
                for (name, path) in [("authorization", "authorize"), ("token", "token"), ("registration", "register")] {
                    metadata = metadata.with(&format!("{name}_endpoint"), format!("{issuer}/{path}"));
                }
                metadata = metadata.with("guessedAfter", search.report());
            }
        }
        Ok(Object::from(&metadata).merge(&overrides).into())
    }

    fn provider(&self, metadata: Json, resource: &Json, challenge: &Challenge) -> Result<Json> {
        let (settings, server) = (&self.settings, &self.server);
        let (named, wanted) = (resource.get("resource"), settings.get("resource"));
        if !named.is_null() && named != wanted && !absolute(&named).is_some_and(|named| is_within(server, &named)) {
            return Err(unauthorized(format!(
                "{server} asks for a token that is meant for {}. If that is right, set `resource` to it.",
                named.to_text().excerpt(300)
            )));
        }
        // The server's own spelling, since a parsed URL gains a slash that some providers refuse.
        let own = format!("{}{}", server.origin(), if server.path().is("/") { "".into() } else { server.path() });
        let needs_dpop = challenge.needs_dpop || resource.flag("dpop_bound_access_tokens_required");
        let mut provider = object! {
            "resource": wanted.or(named).or(own.into()).into_text(),
            "scopes": resource.get("scopes_supported"),
            "allowsOffline": metadata.get("scopes_supported").includes(super::scope::OFFLINE),
            "usesDpop": settings.get("dpop").as_bool().unwrap_or(needs_dpop),
        };
        for key in KEPT.split(' ') {
            provider = provider.with(key, metadata.get(key).present().filter(|value| !value.is("")));
        }
        self.endpoint(&provider, "token_endpoint")?;
        if settings.needs_person() {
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
}

/// Whether `body` is the document that is sought. If not, `search` learns why.
fn is_wanted(url: &Url, status: u64, body: &Json, issuer: Option<&str>, search: &mut Search) -> bool {
    let named = body.text("issuer").filter(|_| body.has("token_endpoint"));
    match (issuer, named.map(|named| named.excerpt(2000))) {
        _ if !(200..300).contains(&status) => {
            search.miss(url, &format!("HTTP {status}"), matches!(status, 408 | 429 | 500..))
        }
        (None, _) if !body.get("authorization_servers").is_empty() => return true,
        (Some(issuer), Some(named)) if is_same_issuer(issuer, &String::from(&named)) => return true,
        (Some(issuer), Some(named)) => {
            search.miss(
                url,
                &format!("its issuer is {named}, not {issuer}. If that is right, set `issuer` to it"),
                true,
            );
        }
        _ => search.miss(url, "not metadata", false),
    }
    false
}
