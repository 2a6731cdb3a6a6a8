//! OAuth.

use crate::host::{BoxFuture, Clock, HttpRequest, Shared};
use crate::transport::remote::{Authorizer, Refusal, Remote};
use crate::{Error, Json, Options, Result};

/// OAuth settings.
#[derive(Clone, Default)]
pub struct OAuth;

impl OAuth {
    /// Takes the settings that are plain data from an object, under their JavaScript names.
    pub fn apply(self, _settings: &Json) -> Result<Self> {
        Ok(self)
    }
}

pub(crate) struct Login;

impl Login {
    pub fn new(_: OAuth, _: &Remote, _: &Clock, _: &Options) -> Result<Shared<Self>> {
        Err(Error::config("OAuth is not built yet."))
    }

    pub async fn finish_pending(self: &Shared<Self>) -> Result<()> {
        Ok(())
    }
}

impl Authorizer for Shared<Login> {
    fn sign<'a>(&'a self, _: &'a mut HttpRequest) -> BoxFuture<'a, Result<Option<String>>> {
        Box::pin(async { Ok(None) })
    }

    fn recover<'a>(&'a self, _: &'a Refusal) -> BoxFuture<'a, Result<bool>> {
        Box::pin(async { Ok(false) })
    }
}
