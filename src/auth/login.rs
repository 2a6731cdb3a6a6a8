//! One client's credentials: signing its requests, and choosing what to do when one is refused.

use futures::TryFutureExt;

use super::challenge::Challenge;
use super::records::LEASE_MS;
use super::{MemoryStore, OAuth, Store, crypto, scope, unauthorized};
use crate::host::{BoxFuture, Clock, Gate, Http, HttpRequest, Listener, Lock, Shared, Signal, Url, unless};
use crate::limits::{LOGIN_TIMEOUT_MS, MAX_RETRIES, OAUTH_TIMEOUT_MS};
use crate::transport::authorizer::{Authorizer, Refusal};
use crate::transport::remote::Remote;
use crate::{Code, Error, Json, Options, Result};

/// One request may need a stored token, a refresh, a login, a DPoP nonce and then further scopes.
const MAX_REFUSALS: u32 = 2 * MAX_RETRIES;

pub(crate) struct Login {
    pub(super) settings: OAuth,
    pub(super) server: Url,
    pub(super) http: Shared<dyn Http>,
    pub(super) clock: Clock,
    pub(super) store: Shared<dyn Store>,
    /// The user and the server, which together name the records.
    pub(super) owner: String,
    pub(super) client_name: Json,
    /// The stored session as last seen; `None` before the first look.
    pub(super) session: Lock<Option<Json>>,
    /// The last DPoP nonce of the `resource` and of the `issuer`.
    pub(super) nonces: Lock<Json>,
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

/// What to do about `refusal`, given the session as it is now.
fn remedy(refusal: &Refusal, challenge: &Challenge, session: &Json, now: u64) -> Remedy {
    // Whether the token was got for this very request, so that getting another in the same way would loop.
    let is_new = refusal.earlier > 0 && session.count("obtainedAt").is_some_and(|at| now < at + OAUTH_TIMEOUT_MS);
    let lacks_scope = challenge.is("insufficient_scope");
    if refusal.earlier >= MAX_REFUSALS || (refusal.status == 403 && !lacks_scope) {
        Remedy::None
    } else if is_replaced(session, refusal.authorization.as_ref().map(String::from).as_deref()) {
        Remedy::SendAgain
    } else if lacks_scope {
        let was_asked = scope::covers(&session.get("scope"), &challenge.get("scope"));
        if is_new && was_asked { Remedy::None } else { Remedy::Authorize }
    } else if is_new {
        if session.flag("isRefreshed") { Remedy::Authorize } else { Remedy::None }
    } else if session.has("refresh_token") {
        Remedy::Refresh
    } else {
        Remedy::Authorize
    }
}

/// Whether `session` has a token other than the one that was refused.
pub(super) fn is_replaced(session: &Json, refused: Option<&str>) -> bool {
    session.has("authorization") && !refused.is_some_and(|refused| session.get("authorization").is(refused))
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
            owner: Json::from([user, remote.url.href().into()]).to_text().into(),
            settings,
            server: remote.url.clone(),
            http: remote.http.clone(),
            clock: clock.clone(),
            store,
            client_name: options.client_info.get("title").or(options.client_info.get("name")),
            session: Lock::default(),
            nonces: Lock::default(),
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

    /// Gives `work` a deadline of its own, since the call's stands still meanwhile.
    pub(super) fn within<'a>(
        &self,
        ms: u64,
        who: &'static str,
        work: BoxFuture<'a, Result<Json>>,
    ) -> BoxFuture<'a, Result<Json>> {
        Box::pin(futures::FutureExt::map(unless(self.clock.sleep(ms), work), move |outcome| {
            outcome.unwrap_or_else(|| Err(Error::new(Code::Timeout, format!("{who} gave no answer in {ms} ms."))))
        }))
    }

    /// Runs `work` to its end even if the caller gives up, so that what a single-use token or code buys is saved.
    pub(super) fn detached(&self, work: BoxFuture<'static, Result<Json>>) -> BoxFuture<'static, Result<Json>> {
        let (done, outcome) = (Signal::new(), Shared::new(Lock::new(Ok(Json::default()))));
        let (finished, result) = (done.fired(), outcome.clone());
        self.clock.spawn(Box::pin(futures::FutureExt::map(work, move |value| {
            outcome.set(value);
            done.fire();
        })));
        Box::pin(futures::FutureExt::map(finished, move |()| result.get()))
    }

    /// Logs in, unless the store holds a login already.
    pub(super) async fn ensure(self: &Shared<Self>) -> Result<()> {
        self.authorize(&Challenge::parse(""), None).await.map(drop)
    }

    /// Gets a session afresh, once for all the requests that are waiting.
    fn authorize<'a>(
        self: &'a Shared<Self>,
        challenge: &'a Challenge,
        refused: Option<&'a str>,
    ) -> BoxFuture<'a, Result<Json>> {
        Box::pin(async move {
            let lease_ms = LEASE_MS + self.settings.login.as_ref().map_or(0, |_| LOGIN_TIMEOUT_MS);
            let turn = self.authorizing.enter(&self.clock, lease_ms).await?;
            let obtain = async {
                let session = self.load_session().await?;
                if is_replaced(&session, refused) {
                    return Ok(session);
                }
                let provider = self.discover(challenge).await?;
                let scope = scope::choose(&self.settings, challenge, &provider, &session).into();
                if self.settings.needs_person() {
                    self.ask_consent(provider, scope, refused).await
                } else {
                    self.grant(provider, scope).await
                }
            };
            obtain.await.map_err(|error| turn.fail(error))
        })
    }

    fn remember_nonce(&self, refusal: &Refusal) {
        if let Some(nonce) = &refusal.dpop_nonce {
            self.nonces.with(|nonces| *nonces = nonces.with("resource", nonce));
        }
    }
}

impl Authorizer for Shared<Login> {
    fn sign<'a>(&'a self, request: &'a mut HttpRequest) -> BoxFuture<'a, Result<Json>> {
        Box::pin(async move {
            let mut session = match self.session.get() {
                Some(session) => session,
                None => self.load_session().await?,
            };
            let has_expired = session.count("expiresAt").is_some_and(|at| at <= self.now());
            if has_expired && session.has("refresh_token") && request.method != "DELETE" {
                let _pause = self.clock.pause();
                session = self.refresh(&session).await?;
            }
            let authorization = session.string("authorization");
            if authorization.as_ref().is_some_and(|value| value.starts_with("DPoP")) {
                let proof = self.proof(&session, request, "resource").await?;
                request.headers = request.headers.with("dpop", proof);
            }
            Ok(authorization.into())
        })
    }

    fn recover<'a>(&'a self, refusal: &'a Refusal) -> BoxFuture<'a, Result<Json>> {
        crate::host::mapped(
            Box::pin(async move {
                let _pause = self.clock.pause();
                let refused = refusal.authorization.as_ref().map(String::from);
                let (challenge, refused) = (Challenge::parse(&String::from(&refusal.challenge)), refused.as_deref());
                self.remember_nonce(refusal);
                if challenge.is("use_dpop_nonce") {
                    let hidden = "The server wants a DPoP nonce, but sent none. For a page, it must expose DPoP-Nonce.";
                    return refusal
                        .dpop_nonce
                        .as_ref()
                        .map(|_| refusal.earlier < MAX_REFUSALS)
                        .ok_or_else(|| unauthorized(hidden));
                }
                let session = self.session.get().unwrap_or_default();
                match remedy(refusal, &challenge, &session, self.now()) {
                    Remedy::None if refusal.status == 401 || challenge.is("insufficient_scope") => {
                        Err(challenge.refusal(&self.server, &session).with("status", refusal.status))
                    }
                    Remedy::None => Ok(false),
                    Remedy::SendAgain => Ok(true),
                    Remedy::Refresh if is_replaced(&self.refresh(&session).await?, refused) => Ok(true),
                    Remedy::Refresh | Remedy::Authorize => self.authorize(&challenge, refused).map_ok(|_| true).await,
                }
            }),
            |again| again.map(Json::from),
        )
    }
}
