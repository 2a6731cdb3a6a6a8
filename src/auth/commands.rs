//! Logging in and out on request, rather than when a server asks.

use super::challenge::Challenge;
use super::members::agree;
use super::records::{BINDING, SESSION};
use super::{Login, Store, StoreLock};
use crate::client::State;
use crate::host::{BoxFuture, Lock, Shared, Work, boxed, done};
use crate::{Client, Error, Json, Object, Options, Result, Text};

impl Client {
    /// Revokes the OAuth tokens and forgets them. The next request that needs a login asks for one.
    pub async fn sign_out(&self) -> Result<()> {
        self.clone().signing_out().await.map(drop)
    }

    pub(crate) fn signing_out(self) -> Work<'static> {
        boxed(async move {
            if let Some(login) = &self.state().oauth {
                self.state().end_session().await;
                let session = login.forget().await?;
                login.revoke(session).await?;
            }
            Ok(Json::default())
        })
    }
}

/// Makes sure that the store holds a login for `url`, even if the server lets a client connect without one.
pub async fn log_in(url: &str, options: Options) -> Result<()> {
    let client = Client::connect_with(url, options).await?;
    let outcome = async { login_of(client.state())?.authorize(&Challenge::default()).await }.await;
    client.close().await;
    outcome.map(drop)
}

/// Logs in as if the store held no login for `url`. One that it holds stays until the new one has succeeded.
pub async fn log_in_again(url: &str, mut options: Options) -> Result<()> {
    let login = login_of(&*State::new(url.into(), options.clone())?)?;
    let old = login.read(SESSION).await?;
    if let Some(store) = options.oauth.as_mut().and_then(|settings| settings.store.as_mut()) {
        *store = Shared::new(FreshStart { store: store.clone(), written: Lock::default() });
    }
    log_in(url, options).await?;
    // Two logins of one client may share a grant, which revoking the old tokens would end.
    if !agree(&old.get("client"), &login.read(SESSION).await?.get("client"), "client_id") {
        login.revoke(old).await?;
    }
    Ok(())
}

/// Revokes and forgets the stored tokens for `url`, without connecting to it. `false` if there were none.
pub async fn log_out(url: &str, options: Options) -> Result<bool> {
    let login = login_of(&*State::new(url.into(), options)?)?;
    Ok(login.revoke(login.forget().await?).await?.is_true())
}

fn login_of(state: &State) -> Result<Shared<Login>> {
    state.oauth.clone().ok_or_else(|| Error::config("The options hold no OAuth settings."))
}

/// A view of a store that hides each record until it is written anew, but for the binding, which guards credentials.
struct FreshStart {
    store: Shared<dyn Store>,
    written: Lock<Object>,
}

impl Store for FreshStart {
    fn get(&self, key: Text) -> Work<'_> {
        let is_shown = key.has_suffix(BINDING) || self.written.with(|written| written.member(&key).is_true());
        if is_shown { self.store.get(key) } else { done(Ok(Json::default())) }
    }

    fn set(&self, key: Text, value: Option<Text>) -> Work<'_> {
        self.written.with(|written| written.set_member(&key, true.into()));
        self.store.set(key, value)
    }

    fn lock(&self, key: Text) -> BoxFuture<'_, Result<Option<Box<dyn StoreLock>>>> {
        self.store.lock(key)
    }
}
