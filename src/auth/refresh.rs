//! Keeping a session alive, and ending it.

use super::Login;
use super::members::agree;
use super::records::{LEASE_MS, PENDING, SESSION};
use super::session::is_replaced;
use crate::host::{Shared, Work, boxed, mapped};
use crate::{Code, Json, object};

/// The errors which say that a refresh token, or the client that it belongs to, is no more. The last is GitHub's.
const DEAD: &str = "invalid_grant invalid_client unauthorized_client bad_refresh_token";
/// How long the winner of a race for a refresh token is given to save what it got.
const WINNERS_GRACE_MS: u64 = 500;

impl Login {
    /// The session after one refresh of `stale`, shared with all who need it. It still has the same token if only a new
    /// login will help; an error is a passing failure.
    pub(super) fn refresh<'a>(self: &'a Shared<Self>, stale: Json) -> Work<'a> {
        mapped(self.detached(Login::refresh_in_turn, stale), |outcome| match outcome {
            Err(error) if error.code() == Code::Unauthorized => Ok(self.session()),
            outcome => outcome,
        })
    }

    fn refresh_in_turn(&self, stale: Json) -> Work<'_> {
        let refresh = boxed(async move {
            let (session, refused) = (self.session(), stale.get("authorization"));
            // A refresh may only prolong the same token.
            let is_newer = !agree(&session, &stale, "obtainedAt") || is_replaced(&session, &refused);
            if is_newer || !session.has("refresh_token") {
                return Ok(session);
            }
            self.locked(self.spend_refresh_token(refused)).await
        });
        self.refreshing.run(&self.clock, LEASE_MS, refresh)
    }

    fn spend_refresh_token(&self, refused: Json) -> Work<'_> {
        boxed(async move {
            let session = self.load_session().await?;
            if !session.has("refresh_token") || (is_replaced(&session, &refused) && !self.has_expired(&session)) {
                return Ok(session);
            }
            let fields = object! {
                "grant_type": "refresh_token",
                "refresh_token": session.get("refresh_token"),
                "scope": session.get("granted"),
            };
            let error = match self.obtain_session(session.clone(), fields).await {
                Err(error) => error,
                renewed => return renewed,
            };
            let reason = error.field("data").text_or_empty("error");
            // The caller's secret is wrong or missing, which says nothing against the token.
            if reason.is("invalid_client") && session.get("client").flag("isGiven") {
                return Err(error.with_code(Code::Config).and("Pass the `clientSecret` or key that the login used."));
            }
            if !reason.is_one_of(DEAD) {
                return Err(error);
            }
            // Where the store has no lock, another process may have spent it, and its tokens must stay.
            if self.settings.store.is_some() {
                self.clock.sleep(WINNERS_GRACE_MS).await;
            }
            let stored = self.load_session().await?;
            if !agree(&stored, &session, "refresh_token") {
                return Ok(stored);
            }
            let ended = stored.without("refresh_token").with("isClientGone", !reason.is("invalid_grant"));
            self.save_session(ended).await
        })
    }

    /// Forgets the tokens, and gives the session that had them.
    pub(super) fn forget(&self) -> Work<'_> {
        self.locked(boxed(async move {
            let session = self.load_session().await?;
            self.hold(Json::default());
            self.write(SESSION, Json::default()).await?;
            self.write(PENDING, Json::default()).await?;
            Ok(session)
        }))
    }

    /// Asks for the tokens of a forgotten `session` to be revoked, and gives whether it had any.
    pub(super) fn revoke(&self, session: Json) -> Work<'_> {
        boxed(async move {
            for kind in &["refresh_token", "access_token"] {
                if session.has(kind) && session.get("provider").has("revocation_endpoint") {
                    let fields = object! { "token": session.get(kind), "token_type_hint": *kind };
                    if let Err(error) = self.post_form(session.clone(), "revocation_endpoint", fields).await {
                        self.warn(error.and("The token is forgotten, but was not revoked."));
                    }
                }
            }
            Ok(session.has("access_token").into())
        })
    }
}
