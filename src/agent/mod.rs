//! The tool loop: a model chooses tools, they run, and their results go back to it until it answers.
//!
//! `runner` drives the steps and `calls` one step's tool calls. `offer` and `schema` decide what a model sees of a
//! tool, `content` what it sees of a result, and `providers` how all that is written for each API.

mod arguments;
mod calls;
mod content;
mod history;
pub(crate) mod limits;
mod model;
mod names;
mod offer;
mod options;
mod outcome;
mod pointer;
mod providers;
mod raw;
mod runner;
mod sampling;
mod schema;
pub(crate) mod shape;

use std::collections::VecDeque;
use std::task::Poll;

use futures::{FutureExt, Stream};
pub use history::user;
pub use model::{End, Model, ModelRequest, Turn};
pub use offer::{Offer, result_content, result_messages};
pub use options::{Approval, RunOptions};
pub use outcome::{Call, Event, Outcome, StopReason, Usage};
pub use providers::{Api, Provider, anthropic, gemini, openai};
pub(crate) use runner::run;

use crate::host::{BoxFuture, Listener, Lock, Shared, Signal, boxed};
use crate::toolbox::Toolbox;
use crate::{Client, Json, Result};

impl Client {
    /// Lets a model use this server's tools until it answers. `input` is a prompt, or the messages so far.
    ///
    /// Dropping the future cancels the run. [`RunOptions::signal`] does so too, and keeps the history.
    pub fn run<'a>(&'a self, input: impl Into<Json>, options: &'a RunOptions) -> BoxFuture<'a, Result<Outcome>> {
        run(self, &self.state().closing, input.into(), options)
    }

    /// As [`Client::run`], as a stream of events. The last item is [`Event::Done`] or an error.
    pub fn stream(&self, input: impl Into<Json>, options: &RunOptions) -> impl Stream<Item = Result<Event>> + Unpin {
        stream(self, &self.state().closing, input.into(), options)
    }
}

pub(crate) fn stream<'a>(
    toolbox: &'a dyn Toolbox,
    closing: &Signal,
    input: Json,
    options: &RunOptions,
) -> impl Stream<Item = Result<Event>> + Unpin + use<'a> {
    // Events can come from a transport's own task, so the queue has to wake its reader.
    let inbox = Shared::new((Lock::new(VecDeque::new()), futures::task::AtomicWaker::new()));
    let (mut options, closing, sender) = (options.clone(), closing.clone(), inbox.clone());
    let listener = options.on_event.take();
    options.on_event = Some(Listener::new(move |event: Json| {
        listener.iter().for_each(|listener| listener.tell(event.clone()));
        sender.0.with(|queue| queue.push_back(Ok(Event::from(event))));
        sender.1.wake();
    }));
    let mut running = Some(boxed(async move { run(toolbox, &closing, input, &options).await }));
    futures::stream::poll_fn(move |context| {
        let (queue, waker) = &*inbox;
        waker.register(context.waker());
        if queue.with(|queue| queue.is_empty())
            && let Some(Poll::Ready(ended)) = running.as_mut().map(|running| running.poll_unpin(context))
        {
            running = None;
            queue.with(|queue| queue.extend(ended.err().map(Err)));
        }
        match queue.with(VecDeque::pop_front) {
            None if running.is_some() => Poll::Pending,
            item => Poll::Ready(item),
        }
    })
}
