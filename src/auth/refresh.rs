//! Keeping a session alive, and ending it.

use super::Login;
use super::login::is_replaced;
use super::records::{LEASE_MS, PENDING, SESSION};
use crate::host::{BoxFuture, Shared};
use crate::{Code, Error, Json, Result, object};

/// The errors which say that a refresh token, or the client that it belongs to, is no more. The last is GitHub's.
const DEAD: [&str; 4] = ["invalid_grant", "invalid_client", "unauthorized_client", "bad_refresh_token"];
/// How long the winner of a race for a refresh token is given to save what it got.
const WINNERS_GRACE_MS: u64 = 500;

fn is(error: &Error, code: &str) -> bool {
    error.data().unwrap_or_default().get("error").is(code)
}

impl Login {
    /// The session after one refresh of `stale`, shared with all who need it. It still has the same token if only a new
    /// login will help; an error is a passing failure.
    pub(super) fn refresh<'a>(self: &'a Shared<Self>, stale: &'a Json) -> BoxFuture<'a, Result<Json>> {
        Box::pin(async move {
            let refused = stale.string("authorization");
            let outcome = match self.refreshing.enter(&self.clock, LEASE_MS).await {
                Ok(turn) => {
                    let session = self.session.get().unwrap_or_default();
                    // A refresh may only prolong the same token.
                    let is_newer = session.count("obtainedAt") != stale.count("obtainedAt");
                    if is_newer || is_replaced(&session, refused.as_deref()) || !session.has("refresh_token") {
                        return Ok(session);
                    }
                    let login = self.clone();
                    let task = async move {
                        login.locked(login.spend_refresh_token(refused)).await.map_err(|error| turn.fail(error))
                    };
                    self.detached(Box::pin(task)).await
                }
                Err(error) => Err(error),
            };
            match outcome {
                Err(error) if error.code() == Code::Unauthorized => Ok(self.session.get().unwrap_or_default()),
                outcome => outcome,
            }
        })
    }

    fn spend_refresh_token(&self, refused: Option<String>) -> BoxFuture<'_, Result<Json>> {
        Box::pin(async move {
            let session = self.load_session().await?;
            let is_current = session.count("expiresAt").is_none_or(|at| at > self.now());
            let token = session.get("refresh_token");
            if token.is_null() || (is_current && is_replaced(&session, refused.as_deref())) {
                return Ok(session);
            }
            let fields =
                object! { "grant_type": "refresh_token", "refresh_token": &token, "scope": session.get("granted") };
            let renewed = match self.request_tokens(&session, fields).await {
                Ok(renewed) => renewed.with("isRefreshed", true),
                // The caller's secret is wrong or missing, which says nothing against the token.
                Err(error) if is(&error, "invalid_client") && session.get("client").flag("isGiven") => {
                    return Err(error
                        .with_code(Code::Config)
                        .and("Pass the `clientSecret` or key that the login used."));
                }
                Err(error) if DEAD.iter().any(|code| is(&error, code)) => {
                    // Where the store has no lock, another process may have spent it, and its tokens must stay.
                    if self.settings.store.is_some() {
                        self.clock.sleep(WINNERS_GRACE_MS).await;
                    }
                    let stored = self.load_session().await?;
                    if stored.get("refresh_token") != token {
                        return Ok(stored);
                    }
                    stored.with("refresh_token", Json::default()).with("isClientGone", !is(&error, "invalid_grant"))
                }
                Err(error) => return Err(error),
            };
            self.save_session(renewed).await
        })
    }

    /// Forgets the tokens, and then asks for them to be revoked. `false` if there were none.
    pub(super) async fn sign_out(&self) -> Result<bool> {
        let forget = Box::pin(async {
            let session = self.load_session().await?;
            self.session.set(Some(Json::default()));
            self.write(SESSION, Json::default()).await?;
            self.write(PENDING, Json::default()).await?;
            Ok(session)
        });
        let session = self.locked(forget).await?;
        for kind in ["refresh_token", "access_token"] {
            if session.has(kind) && session.get("provider").has("revocation_endpoint") {
                let fields = object! { "token": session.get(kind), "token_type_hint": kind };
                if let Err(error) = self.post_form(&session, "revocation_endpoint", fields).await {
                    self.warn(error.and("The token is forgotten, but was not revoked."));
                }
            }
        }
        Ok(session.has("access_token"))
    }
}
