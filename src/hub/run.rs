//! The tool loop over a hub.

use futures::Stream;

use super::Hub;
use crate::agent::{self, Event, Outcome, RunOptions};
use crate::host::BoxFuture;
use crate::{Json, Result};

impl Hub {
    /// As [`Client::run`](crate::Client::run), with the tools of every server that is up.
    pub fn run<'a>(&'a self, input: impl Into<Json>, options: &'a RunOptions) -> BoxFuture<'a, Result<Outcome>> {
        agent::run(self, self.closing(), input.into(), options)
    }

    /// As [`Hub::run`], as a stream of events. The last item is [`Event::Done`] or an error.
    pub fn stream(&self, input: impl Into<Json>, options: &RunOptions) -> impl Stream<Item = Result<Event>> + Unpin {
        agent::stream(self, self.closing(), input.into(), options)
    }
}
