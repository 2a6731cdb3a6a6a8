//! OAuth, as a layer over HTTP. `docs/oauth.md` is its manual.
//!
//! `login` decides what a refused request needs: a `refresh`, a person's `consent`, or one of the `grants` that need no
//! person. Those find the authorization server through `discovery`, and talk to it through `token`.

mod address;
mod challenge;
mod consent;
mod discovery;
mod fetch;
#[cfg(not(target_arch = "wasm32"))]
mod file_store;
mod form;
mod grants;
mod jwt;
mod login;
mod members;
mod records;
mod refresh;
mod registration;
mod scope;
mod session;
mod settings;
mod store;
mod token;
mod waiting;

#[cfg(not(target_arch = "wasm32"))]
pub use file_store::FileStore;
pub(crate) use login::Login;
pub use settings::OAuth;
pub use store::{MemoryStore, Store, StoreLock};

use crate::client::State;
use crate::host::{Shared, Work};
#[cfg(not(target_arch = "wasm32"))]
use crate::native::crypto;
#[cfg(target_arch = "wasm32")]
use crate::web::crypto;
use crate::{Client, Code, Error, Json, Options, Result, Text};

impl Client {
    /// Revokes the OAuth tokens and forgets them. The next request that needs a login asks for one.
    pub async fn sign_out(&self) -> Result<()> {
        self.clone().signing_out().await.map(drop)
    }

    pub(crate) fn signing_out(self) -> Work<'static> {
        Box::pin(async move {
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
    let outcome = async { login_of(client.state())?.authorize(&Default::default()).await }.await;
    client.close().await;
    outcome.map(drop)
}

/// Revokes and forgets the stored tokens for `url`, without connecting to it. `false` if there were none.
pub async fn log_out(url: &str, options: Options) -> Result<bool> {
    let login = login_of(&*State::new(url.into(), options)?)?;
    Ok(login.revoke(login.forget().await?).await?.is_true())
}

#[cfg(doctest)]
#[doc = include_str!("../../docs/oauth.md")]
struct Manual;

fn login_of(state: &State) -> Result<Shared<Login>> {
    state.oauth.clone().ok_or_else(|| Error::config("The options hold no OAuth settings."))
}

fn unauthorized(message: impl Into<Text>) -> Error {
    Error::new(Code::Unauthorized, message)
}

/// With any other code the request might be tried again, and the person or the caller asked twice.
fn as_unauthorized(error: Error) -> Error {
    error.with_code(Code::Unauthorized)
}
