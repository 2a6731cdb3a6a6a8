//! Proving to a server who is calling.

use crate::host::{Handler, HttpRequest, Shareable, Work, checked_headers, done, mapped};
use crate::{Code, Json, Result, Text, object, text};

pub trait Authorizer: Shareable + 'static {
    /// The value of `Authorization` for `request`, or a missing one if there is none yet. It may add other headers itself.
    fn sign<'a>(&'a self, request: &'a mut HttpRequest) -> Work<'a>;

    /// Gets better credentials after a 401 or a 403. It gives `true` if the request should go again.
    fn recover<'a>(&'a self, refusal: &'a Refusal) -> Work<'a>;
}

pub struct Refusal {
    pub status: u16,
    #[cfg(feature = "oauth")]
    pub challenge: Text,
    #[cfg(feature = "oauth")]
    pub dpop_nonce: Option<Text>,
    /// The `Authorization` that was refused.
    pub authorization: Option<Text>,
    /// How many times this request was refused before.
    pub earlier: u32,
}

/// A function of the caller's that gives a bearer token. After a 401 it is asked once more, and told so.
pub struct TokenSource(pub Handler);

impl TokenSource {
    fn authorization(&self, rejected: bool) -> Work<'static> {
        mapped(self.0.ask(object! { "rejected": rejected }), |token| {
            Ok(bearer(token.map_err(|error| error.with_code(Code::Unauthorized))?)?.get("authorization"))
        })
    }
}

impl Authorizer for TokenSource {
    fn sign<'a>(&'a self, _: &'a mut HttpRequest) -> Work<'a> {
        self.authorization(false)
    }

    fn recover<'a>(&'a self, refusal: &'a Refusal) -> Work<'a> {
        if refusal.status != 401 || refusal.earlier > 0 {
            return done(Ok(false.into()));
        }
        mapped(self.authorization(true), |fresh| Ok((fresh?.into_text() != refusal.authorization).into()))
    }
}

/// The header for a bearer token.
pub fn bearer(token: Json) -> Result<Json> {
    let value = match token.clone().into_text() {
        Some(token) if !token.starts_with("Bearer ") => text!("Bearer {}", token).into(),
        _ => token,
    };
    checked_headers(&object! { "authorization": value })
}
