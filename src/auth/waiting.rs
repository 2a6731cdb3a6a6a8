//! How a login's work is run: to a deadline, or apart from its caller.

use super::Login;
use crate::host::{Lock, Shared, Signal, Work, boxed, mapped};
use crate::{Code, Error, Json, text};

impl Login {
    /// Gives `work` a deadline of its own, since the call's stands still meanwhile.
    pub(super) fn within<'a>(&self, ms: u64, who: &'static str, work: Work<'a>) -> Work<'a> {
        mapped(self.clock.within(ms, work), move |outcome| {
            outcome.unwrap_or_else(|| Err(Error::new(Code::Timeout, text!("{} gave no answer in {} ms.", who, ms))))
        })
    }

    /// Runs `job` to its end even if the caller gives up, so that what a single-use token or code buys is saved.
    pub(super) fn detached(self: &Shared<Self>, job: fn(&Login, Json) -> Work<'_>, input: Json) -> Work<'static> {
        let (login, ended, outcome) = (self.clone(), Signal::new(), Shared::new(Lock::new(Ok(Json::default()))));
        let (ending, result) = (ended.fired(), outcome.clone());
        self.clock.spawn(boxed(async move {
            outcome.set(job(&login, input).await);
            ended.fire();
        }));
        mapped(ending, move |()| result.replace(Ok(Json::default())))
    }
}
