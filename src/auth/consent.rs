//! The authorization code flow. It is two halves joined only by the store, so each can run in its own page or request.

use super::address::{without_fragment, without_query};
use super::members::{agree, number, picked};
use super::records::PENDING;
use super::session::is_replaced;
use super::token::refusal;
use super::{Login, as_unauthorized, crypto, form, scope, unauthorized};
use crate::host::{Shared, Work, boxed, done};
use crate::json::fingerprint;
use crate::limits::LOGIN_TIMEOUT_MS;
use crate::{Code, Json, Result, Text, object, text};

/// Nothing listens there: the person copies the address that they end up at.
const DEFAULT_REDIRECT_URI: &str = "http://127.0.0.1/callback";
const STRAY_CALLBACK: &str =
    "The callback belongs to no login that is under way for this user. It may have expired; log in again.";

/// The parameters of a callback's address.
fn reply_in(callback: &Json) -> Json {
    let address = without_fragment(&callback.to_text());
    address.find("?", 0).map(|mark| form::decode(&address.tail(mark + 1))).unwrap_or_default()
}

/// Checks who sent `reply` before anything else in it is believed, and gives the grant that redeems its code.
fn grant_for(reply: &Json, pending: &Json) -> Result<Json> {
    let provider = pending.get("provider");
    let issuer = provider.get("issuer");
    let is_named = reply.has("iss") || provider.flag("authorization_response_iss_parameter_supported");
    if is_named && reply.get("iss") != issuer {
        return Err(unauthorized(text!(
            "The login's callback does not name {} as its `iss`, so it was not used.",
            issuer
        )));
    }
    if reply.has("error") || !reply.has("code") {
        return Err(refusal("The login".into(), reply, &Json::default()));
    }
    let grant = picked(pending, "code_verifier redirect_uri").with("grant_type", "authorization_code");
    Ok(grant.with("code", reply.get("code")).into())
}

impl Login {
    pub(super) fn redirect_uri(&self) -> Json {
        self.settings.get("redirectUri").or(DEFAULT_REDIRECT_URI.into())
    }

    /// How this server's `state` values start, which tells its callbacks from any others.
    fn state_prefix(&self) -> Text {
        text!("mcp-{}-", fingerprint(&String::from(without_query(&self.server))) >> 11)
    }

    fn is_own(&self, reply: &Json) -> bool {
        let prefix = self.state_prefix();
        reply.text_or_empty("state").slice(0, prefix.len()) == prefix
    }

    /// Whether `pending` is a login that can still be finished in `ms` from now.
    fn outlasts(&self, pending: &Json, ms: u64) -> bool {
        number(pending, "expiresAt") > self.now() + ms
    }

    /// Sends the person to log in, and gives the session that results.
    pub(super) fn ask_consent<'a>(self: &'a Shared<Self>, party: Json, refused: &'a Json) -> Work<'a> {
        let beginning = self.locked(self.begin(party.with("redirect_uri", self.redirect_uri()), refused));
        boxed(async move {
            let pending = beginning.await?;
            if !pending.has("address") {
                return Ok(pending);
            }
            let visited = self.visit(&pending).await;
            let reply =
                self.reply_after(visited).map_err(|error| error.with("authorizationUrl", pending.get("address")))?;
            self.detached(Login::finish, reply).await.map_err(as_unauthorized)
        })
    }

    /// The callback of `pending`; a missing value if nobody can be asked now.
    fn visit(&self, pending: &Json) -> Work<'static> {
        // If a page has only just come back from the same login, leaving for it again would never end.
        let last = self.returned_from.get();
        let would_loop = self.is_recent(&last) && scope::covers(&last, pending);
        match &self.settings.login {
            Some(login) if !would_loop => {
                self.within(LOGIN_TIMEOUT_MS, "The person logging in", login.ask(pending.get("address")))
            }
            _ => done(Ok(Json::default())),
        }
    }

    /// The parameters of the callback that a visit ended with.
    fn reply_after(&self, visited: Result<Json>) -> Result<Json> {
        let callback = visited.map_err(as_unauthorized)?;
        if callback.is_null() {
            let message = text!("{} needs a login. Send the person to `authorizationUrl`.", &self.server);
            return Err(unauthorized(message).with("status", 401));
        }
        Ok(reply_in(&callback))
    }

    /// The pending login, which is started unless a fitting one is under way; or the session, if one has just ended.
    fn begin<'a>(&'a self, mut party: Json, refused: &'a Json) -> Work<'a> {
        boxed(async move {
            let session = self.load_session().await?;
            if is_replaced(&session, refused) {
                return Ok(session);
            }
            let pending = self.read(PENDING).await?;
            if self.outlasts(&pending, LOGIN_TIMEOUT_MS / 2)
                && agree(&pending, &party, "provider")
                && agree(&pending, &party, "redirect_uri")
                && scope::covers(&pending, &party)
            {
                return Ok(pending);
            }
            // A server that has forgotten a client shows an error and never calls back. So after a login that was left
            // unfinished, the client registers again.
            let earlier = if pending.is_null() { session } else { Json::default() };
            party = self.with_client(party, earlier).await?.with("code_verifier", crypto::random()?);
            let challenge = crypto::sha256(&party.text_or_empty("code_verifier")).await?;
            self.write(PENDING, self.pending(&party, challenge)?).await
        })
    }

    /// `party` as a pending login, with the address to visit.
    fn pending(&self, party: &Json, challenge: Json) -> Result<Json> {
        let provider = party.get("provider");
        let endpoint = without_fragment(&self.endpoint(&provider, "authorization_endpoint")?.href());
        let pending = party.with("state", text!("{}{}", self.state_prefix(), crypto::random()?));
        // OpenID Connect ignores `offline_access` without this.
        let prompt = scope::covers(party, &object! { "scope": scope::OFFLINE }).then_some("consent");
        let own = picked(&pending, "redirect_uri scope state")
            .with("response_type", "code")
            .with("client_id", party.get("client").get("client_id"))
            .with("resource", provider.get("resource"))
            .with("code_challenge", challenge)
            .with("code_challenge_method", "S256");
        let query = object! { "prompt": prompt }.merged(&self.settings.get("params")).merged(&own.into());
        let address = text!("{}{}{}", &endpoint, if endpoint.has("?") { "&" } else { "?" }, form::encode(&query));
        Ok(pending.with("address", address).with("expiresAt", self.now() + LOGIN_TIMEOUT_MS))
    }

    /// Finishes the login whose callback the caller has, if it is one for this server.
    pub fn finish_pending(self: &Shared<Self>) -> Work<'static> {
        let reply = reply_in(&self.settings.get("callback"));
        if self.settings.callback.is_none() && !self.is_own(&reply) {
            return done(Ok(Json::default()));
        }
        self.detached(Login::finish_on_return, reply)
    }

    fn finish_on_return(&self, mut reply: Json) -> Work<'_> {
        self.locked(boxed(async move {
            // The callback is taken under the lock, so that a second client waits for its tokens.
            if let Some(take) = &self.settings.callback {
                reply = reply_in(&take.ask(self.state_prefix().into()).await?);
            }
            if self.is_own(&reply) {
                self.returned_from.set(self.redeem(reply).await?);
            }
            Ok(Json::default())
        }))
    }

    fn finish(&self, reply: Json) -> Work<'_> {
        self.locked(self.redeem(reply))
    }

    /// Trades the code in `reply` for a session.
    fn redeem(&self, reply: Json) -> Work<'_> {
        boxed(async move {
            let pending = self.read(PENDING).await?;
            if !self.outlasts(&pending, 0) || !agree(&pending, &reply, "state") {
                // Another tab that waited for the same login, or a reload, may have finished it.
                let session = self.load_session().await?;
                let is_finished = reply.has("state") && agree(&session, &reply, "state");
                return if is_finished { Ok(session) } else { Err(unauthorized(STRAY_CALLBACK)) };
            }
            let outcome = match grant_for(&reply, &pending) {
                Ok(grant) => self.obtain_session(pending, grant).await,
                refused => refused,
            };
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
