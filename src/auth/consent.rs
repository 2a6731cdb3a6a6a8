//! The authorization code flow. It is two halves joined only by the store, so each can run in its own page or request.

use super::login::is_replaced;
use super::records::{PENDING, SESSION};
use super::token::refusal;
use super::{Login, crypto, form, scope, unauthorized};
use crate::host::{BoxFuture, Shared};
use crate::json::fingerprint;
use crate::limits::{LOGIN_TIMEOUT_MS, OAUTH_TIMEOUT_MS};
use crate::{Code, Error, Json, Object, Result, object};

/// Nothing listens there: the person copies the address that they end up at.
const DEFAULT_REDIRECT_URI: &str = "http://127.0.0.1/callback";

/// Checks who sent `reply` before anything else in it is believed, and gives its code.
fn code_in(reply: &Json, provider: &Json) -> Result<Json> {
    let is_named = reply.has("iss") || provider.flag("authorization_response_iss_parameter_supported");
    if is_named && reply.get("iss") != provider.get("issuer") {
        let issuer = provider.string_or_empty("issuer");
        return Err(unauthorized(format!(
            "The login's callback does not name {issuer} as its `iss`, so it was not used."
        )));
    }
    reply
        .get("code")
        .present()
        .filter(|_| !reply.has("error"))
        .ok_or_else(|| refusal("The login", reply, &Json::default()))
}

fn query_of(callback: &Json) -> Json {
    let callback = String::from(callback.to_text());
    form::decode(callback.split('#').next().and_then(|address| address.split_once('?')).map_or("", |(_, query)| query))
}

fn stray_callback() -> Error {
    unauthorized("The callback belongs to no login that is under way for this user. It may have expired; log in again.")
}

impl Login {
    pub(super) fn redirect_uri(&self) -> Json {
        self.settings.get("redirectUri").or(DEFAULT_REDIRECT_URI.into())
    }

    /// How this server's `state` values start, which tells its callbacks from any others.
    fn state_prefix(&self) -> String {
        format!(
            "mcp-{}-",
            fingerprint(&String::from(self.server.origin())) ^ fingerprint(&String::from(self.server.path()))
        )
    }

    fn own_reply(&self, callback: &Json) -> Option<Json> {
        Some(query_of(callback)).filter(|reply| reply.string_or_empty("state").starts_with(&self.state_prefix()))
    }

    pub(super) fn ask_consent<'a>(
        self: &'a Shared<Self>,
        provider: Json,
        scope: Json,
        refused: Option<&'a str>,
    ) -> BoxFuture<'a, Result<Json>> {
        Box::pin(async move {
            let pending = self.locked(self.begin(provider, scope, refused)).await?;
            let Some(address) = pending.get("address").present() else { return Ok(pending) };
            let mut callback = Ok(Json::default());
            if let Some(visit) = self.settings.login.as_ref().filter(|_| !self.would_loop(&pending)) {
                callback = self.within(LOGIN_TIMEOUT_MS, "The person logging in", visit.ask(address.clone())).await;
            }
            let outcome = match callback {
                Ok(callback) if callback.is_null() => {
                    let error =
                        unauthorized(format!("{} needs a login. Send the person to `authorizationUrl`.", self.server));
                    Err(error.with("authorizationUrl", address).with("status", 401))
                }
                Ok(callback) => {
                    let login = self.clone();
                    self.detached(Box::pin(async move { login.locked(login.finish(query_of(&callback))).await })).await
                }
                Err(error) => Err(error.with("authorizationUrl", address)),
            };
            // With any other code the request might be tried again, and the person asked twice.
            outcome.map_err(|error| error.with_code(Code::Unauthorized))
        })
    }

    /// Whether a page has only just come back from the same login, so that leaving for it again would never end.
    fn would_loop(&self, pending: &Json) -> bool {
        let last = self.returned_from.get();
        last.count("obtainedAt").is_some_and(|at| self.now() < at + OAUTH_TIMEOUT_MS)
            && scope::covers(&last.get("scope"), &pending.get("scope"))
    }

    /// The pending login, which is started unless a fitting one is under way; or the session, if one has just ended.
    fn begin<'a>(&'a self, provider: Json, scope: Json, refused: Option<&'a str>) -> BoxFuture<'a, Result<Json>> {
        Box::pin(async move {
            let session = self.load_session().await?;
            if is_replaced(&session, refused) {
                return Ok(session);
            }
            let pending = self.read(PENDING).await?;
            if pending.count("expiresAt") > Some(self.now() + LOGIN_TIMEOUT_MS / 2)
                && pending.get("provider") == provider
                && pending.get("redirect_uri") == self.redirect_uri()
                && scope::covers(&pending.get("scope"), &scope)
            {
                return Ok(pending);
            }
            // A server that has forgotten a client shows an error and never calls back. So after a login that was left
            // unfinished, the client registers again.
            let earlier = if pending.is_null() { session } else { Json::default() };
            let client = self.client(&provider, &scope, &earlier).await?;
            let verifier = crypto::random()?;
            let challenge = crypto::sha256(&String::from(verifier.to_text())).await?;
            self.write(PENDING, self.pending(provider, client, scope, verifier, challenge)?).await
        })
    }

    fn pending(&self, provider: Json, client: Json, scope: Json, verifier: Json, challenge: Json) -> Result<Json> {
        let state = format!("{}{}", self.state_prefix(), crypto::random()?.to_text());
        // OpenID Connect ignores `offline_access` without this.
        let defaults = object! { "prompt": scope::covers(&scope, &scope::OFFLINE.into()).then_some("consent") };
        let own = object! {
            "response_type": "code",
            "client_id": client.get("client_id"),
            "redirect_uri": self.redirect_uri(),
            "scope": &scope,
            "resource": provider.get("resource"),
            "state": &state,
            "code_challenge": challenge,
            "code_challenge_method": "S256",
        };
        let query = form::encode(&Object::from(&defaults).merge(&self.settings.get("params")).merge(&own).into());
        let endpoint = String::from(self.endpoint(&provider, "authorization_endpoint")?.href().clone());
        let endpoint = endpoint.split('#').next().unwrap_or_default();
        Ok(object! {
            "address": format!("{endpoint}{}{query}", if endpoint.contains('?') { "&" } else { "?" }),
            "provider": provider,
            "client": client,
            "scope": scope,
            "state": state,
            "verifier": verifier,
            "redirect_uri": self.redirect_uri(),
            "expiresAt": self.now() + LOGIN_TIMEOUT_MS,
        })
    }

    /// Finishes the login whose callback the caller has, if it is one for this server.
    pub async fn finish_pending(self: &Shared<Self>) -> Result<()> {
        if self.settings.callback.is_none() && self.own_reply(&self.settings.get("callback")).is_none() {
            return Ok(());
        }
        let login = self.clone();
        let task = async move {
            // The callback is taken under the lock, so that a second client waits for its tokens.
            let finish = Box::pin(async {
                let callback = match &login.settings.callback {
                    Some(take) => take.ask(login.state_prefix().into()).await?,
                    None => login.settings.get("callback"),
                };
                if let Some(reply) = login.own_reply(&callback) {
                    login.returned_from.set(login.finish(reply).await?);
                }
                Ok(Json::default())
            });
            login.locked(finish).await
        };
        self.detached(Box::pin(task)).await.map(drop)
    }

    fn finish(&self, reply: Json) -> BoxFuture<'_, Result<Json>> {
        Box::pin(async move {
            let (pending, state) = (self.read(PENDING).await?, reply.get("state"));
            if pending.count("expiresAt") <= Some(self.now()) || pending.get("state") != state {
                // Another tab that waited for the same login, or a reload, has finished it.
                let session = self.read(SESSION).await?;
                if state.is_null() || session.get("state") != state {
                    return Err(stray_callback());
                }
                return self.load_session().await;
            }
            let exchange = async {
                let fields = object! {
                    "grant_type": "authorization_code",
                    "code": code_in(&reply, &pending.get("provider"))?,
                    "code_verifier": pending.get("verifier"),
                    "redirect_uri": pending.get("redirect_uri"),
                };
                let session = self.request_tokens(&pending, fields).await?;
                self.save_session(session.with("state", state)).await
            };
            let outcome = exchange.await;
            // After a passing failure the same callback can be tried again.
            if outcome.as_ref().err().is_none_or(|error| error.code() == Code::Unauthorized)
                && let Err(error) = self.write(PENDING, Json::default()).await
            {
                self.warn(error);
            }
            outcome
        })
    }
}
