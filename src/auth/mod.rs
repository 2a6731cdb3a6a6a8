//! OAuth, as a layer over HTTP. `docs/oauth.md` is its manual.
//!
//! `login` decides what a refused request needs: a `refresh`, a person's `consent`, or one of the `grants` that need no
//! person. Those find the authorization server through `discovery`, and talk to it through `token`. The
//! `session` that results is one of the `records` in a `store`.

mod address;
mod challenge;
mod commands;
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

pub use commands::{log_in, log_in_again, log_out};
#[cfg(not(target_arch = "wasm32"))]
pub use file_store::FileStore;
pub(crate) use login::Login;
pub use settings::OAuth;
pub use store::{MemoryStore, Store, StoreLock};

#[cfg(not(target_arch = "wasm32"))]
use crate::native::crypto;
#[cfg(target_arch = "wasm32")]
use crate::web::crypto;
use crate::{Code, Error, Text};

#[cfg(doctest)]
#[doc = include_str!("../../docs/oauth.md")]
struct Manual;

fn unauthorized(message: impl Into<Text>) -> Error {
    Error::new(Code::Unauthorized, message)
}

/// With any other code the request might be tried again, and the person or the caller asked twice.
fn as_unauthorized(error: Error) -> Error {
    error.with_code(Code::Unauthorized)
}
