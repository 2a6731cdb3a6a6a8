//! One client's credentials: signing its requests, and choosing what to do when one is refused.

use super::challenge::Challenge;
use super::records::LEASE_MS;
use super::session::{Held, is_replaced};
use super::{MemoryStore, OAuth, Store, crypto, scope, unauthorized};
use crate::host::{Clock, Gate, Http, HttpRequest, Listener, Lock, Shared, Url, Work, boxed, done};
use crate::limits::{LOGIN_TIMEOUT_MS, MAX_RETRIES};
use crate::transport::authorizer::{Authorizer, Refusal};
use crate::transport::remote::Remote;
use crate::{Array, Error, Json, Options, Result, Text, object};

/// One request may need a stored token, a refresh, a login, a DPoP nonce and then further scopes.
const MAX_REFUSALS: u32 = 2 * MAX_RETRIES;

/// The other files of this module add what a login can do.
pub(crate) struct Login {
    pub(super) settings: OAuth,
    pub(super) server: Url,
    pub(super) http: Shared<dyn Http>,
    pub(super) clock: Clock,
    pub(super) store: Shared<dyn Store>,
    /// The user and the server, which together name the records.
    pub(super) owner: Text,
    pub(super) client_name: Json,
    pub(super) held: Lock<Held>,
    /// The last DPoP nonce of the MCP server.
    resource_nonce: Lock<Json>,
    /// The last DPoP nonce of the authorization server.
    pub(super) issuer_nonce: Lock<Json>,
    /// The login that this client finished on connecting.
    pub(super) returned_from: Lock<Json>,
    pub(super) refreshing: Gate,
    authorizing: Gate,
    on_warning: Listener,
}

enum Remedy {
    None,
    SendAgain,
    Refresh,
    Authorize,
}

impl Login {
    pub fn new(settings: OAuth, remote: &Remote, clock: &Clock, options: &Options) -> Result<Shared<Self>> {
        settings.check()?;
        let (store, user) = match &settings.store {
            Some(store) => (store.clone(), settings.get("user")),
            // A user of its own, so that it never waits for another client's lock.
            None => (Shared::new(MemoryStore::default()) as _, crypto::random()?),
        };
        Ok(Shared::new(Login {
            owner: Json::from(Array::new().with(user).with(remote.url.href())).to_text(),
            settings,
            server: remote.url.clone(),
            http: remote.http.clone(),
            clock: clock.clone(),
            store,
            client_name: options.client_info.get("title").or(options.client_info.get("name")),
            held: Lock::default(),
            resource_nonce: Lock::default(),
            issuer_nonce: Lock::default(),
            returned_from: Lock::default(),
            refreshing: Gate::default(),
            authorizing: Gate::default(),
            on_warning: options.on_warning.clone(),
        }))
    }

    pub(super) fn now(&self) -> u64 {
        self.clock.wall_now()
    }

    pub(super) fn warn(&self, error: Error) {
        self.on_warning.tell(error.message());
    }

    /// Signs a request for which the session must first be read or refreshed, or that needs a proof.
    fn prepare_and_sign<'a>(self: &'a Shared<Self>, request: &'a mut HttpRequest) -> Work<'a> {
        boxed(async move {
            let mut session = match self.seen_session() {
                Some(session) => session,
                None => self.load_session().await?,
            };
            if self.has_expired(&session) && session.has("refresh_token") && request.method != "DELETE" {
                let _pause = self.clock.pause();
                session = self.refresh(session).await?;
            }
            if let Some(token_hash) = session.get("tokenHash").present() {
                let nonce = self.resource_nonce.get();
                let proof = self.proof(&session, request.method, &request.url, nonce, token_hash).await?;
                request.headers = request.headers.with("dpop", proof);
            }
            Ok(session.text("authorization").into())
        })
    }

    /// What to do about `refusal`, given the session as it is now. An error says why no token will do.
    fn remedy(&self, refusal: &Refusal, challenge: &Challenge) -> Result<Remedy> {
        let (session, may_repeat) = (self.session(), refusal.earlier < MAX_REFUSALS);
        if let Some(nonce) = &refusal.dpop_nonce {
            self.resource_nonce.set(nonce.into());
        }
        if challenge.get("error").is("use_dpop_nonce") {
            return match refusal.dpop_nonce {
                Some(_) => Ok(if may_repeat { Remedy::SendAgain } else { Remedy::None }),
                None => Err(unauthorized(
                    "The server wants a DPoP nonce, but sent none. For a page, it must expose DPoP-Nonce.",
                )),
            };
        }
        let lacks_scope = challenge.lacks_scope();
        if refusal.status == 403 && !lacks_scope {
            return Ok(Remedy::None);
        }
        // Whether the token was got for this very request, so that getting another in the same way would loop.
        let is_new = refusal.earlier > 0 && self.is_recent(&session);
        let remedy = if is_replaced(&session, &challenge.refused) {
            Some(Remedy::SendAgain)
        } else if lacks_scope {
            (!is_new || !scope::covers(&session, &challenge.params)).then_some(Remedy::Authorize)
        } else if is_new {
            session.flag("isRefreshed").then_some(Remedy::Authorize)
        } else {
            Some(if session.has("refresh_token") { Remedy::Refresh } else { Remedy::Authorize })
        };
        remedy
            .filter(|_| may_repeat)
            .ok_or_else(|| challenge.refusal(&self.server, &session).with("status", refusal.status))
    }

    /// Gets a session that meets `challenge`, once for all the requests that are waiting.
    pub(super) fn authorize<'a>(self: &'a Shared<Self>, challenge: &'a Challenge) -> Work<'a> {
        let obtain = boxed(async move {
            let session = self.load_session().await?;
            if is_replaced(&session, &challenge.refused) {
                return Ok(session);
            }
            let provider = self.discover(challenge).await?;
            let scope = scope::choose(&self.settings, challenge, &provider, &session);
            let party = object! { "provider": provider, "scope": scope };
            if self.settings.needs_person() { self.ask_consent(party, &challenge.refused) } else { self.grant(party) }
                .await
        });
        let lease_ms = LEASE_MS + if self.settings.login.is_some() { LOGIN_TIMEOUT_MS } else { 0 };
        self.authorizing.run(&self.clock, lease_ms, obtain)
    }
}

impl Authorizer for Shared<Login> {
    fn sign<'a>(&'a self, request: &'a mut HttpRequest) -> Work<'a> {
        match self.ready_authorization() {
            Some(authorization) => done(Ok(authorization)),
            None => self.prepare_and_sign(request),
        }
    }

    fn recover<'a>(&'a self, refusal: &'a Refusal) -> Work<'a> {
        boxed(async move {
            let _pause = self.clock.pause();
            let challenge = Challenge::parse(&refusal.challenge, refusal.authorization.as_ref().into());
            match self.remedy(refusal, &challenge)? {
                Remedy::None => return Ok(false.into()),
                Remedy::SendAgain => {}
                Remedy::Refresh if is_replaced(&self.refresh(self.session()).await?, &challenge.refused) => {}
                Remedy::Refresh | Remedy::Authorize => drop(self.authorize(&challenge).await?),
            }
            Ok(true.into())
        })
    }
}
