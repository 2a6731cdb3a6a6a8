//! The calls of one turn: approval, order, and exactly one result each.

use std::future::poll_fn;
use std::task::{Poll, ready};

use super::arguments::written_arguments;
use super::content::{failure, text_block};
use super::history::{NOT_RUN, tool_message};
use super::runner::Run;
use super::shape::{Shape, concatenated};
use super::{Approval, Call};
use crate::host::{Listener, Work, done, mapped};
use crate::{Array, CallOptions, Error, Json, Result, Text, object, text};

/// A call that has no result yet.
struct Job<'a> {
    /// Its place among the open calls of the history.
    slot: usize,
    call: Call,
    /// The text to send, or why there is none.
    arguments: Result<Text>,
    running: Option<Work<'a>>,
}

impl<'a> Run<'a> {
    pub(super) fn run_calls(&mut self) -> Work<'_> {
        Box::pin(async move {
            let (mut slot, mut batch) = (0, Vec::new());
            loop {
                let job = self.job_from(slot);
                if !job.as_ref().is_some_and(|job| self.may_join(&batch, job)) {
                    self.run_together(&mut batch).await;
                    batch = Vec::new();
                }
                let Some(job) = job else { break };
                slot = job.slot + 1;
                self.emit("tool_call", "call", job.call.0.clone());
                let answer = self.seek_approval(&job).await?;
                self.dispatch(job, &answer, &mut batch)?;
            }
            if self.is_stopped() {
                self.pending = Array::new();
                while let Some(job) = self.job_from(0) {
                    self.record(&job, Ok(failure(NOT_RUN)));
                }
            }
            Ok(Json::default())
        })
    }

    /// The first call without a result, at `start` or after it.
    fn job_from(&self, start: usize) -> Option<Job<'a>> {
        let (slot, open) =
            self.history.open.iter().enumerate().find(|(slot, open)| *slot >= start && open.answer.is_null())?;
        let arguments = self.offer.arguments(&open.call);
        let call = self.offer.described(&open.call, arguments.as_ref().unwrap_or(&written_arguments(&open.call)));
        Some(Job { slot, call: Call(call), arguments, running: None })
    }

    fn may_join(&self, batch: &[Job], job: &Job) -> bool {
        self.options.parallel || batch.last().is_none_or(|last| last.call.is_read_only() && job.call.is_read_only())
    }

    /// Gives what `approve` answers, or what stands in for that.
    fn seek_approval(&self, job: &Job) -> Work<'static> {
        let approval = match &self.options.approve {
            // These get their result without running.
            _ if job.arguments.is_err() || self.is_stopped() => Approval::Allow,
            _ if !self.pending.is_empty() && !job.call.is_read_only() => Approval::Pause,
            Some(approve) => return self.wait(approve.ask(job.call.0.clone())),
            None if job.call.is_destructive() => {
                self.warn(text!(
                    "The run is paused, as \"{}\" is marked destructive. Pass `approve` to decide on it.",
                    job.call.get("name")
                ));
                Approval::Pause
            }
            None => Approval::Allow,
        };
        done(Ok(approval.into()))
    }

    fn dispatch(&mut self, job: Job<'a>, answer: &Json, batch: &mut Vec<Job<'a>>) -> Result<()> {
        if answer.is_true() || self.is_stopped() {
            batch.push(job);
        } else if answer.is("pause") {
            self.pending.push(&job.call.0);
        } else if answer.as_bool().is_some() {
            self.record(&job, Ok(failure("The user declined this call, so it was not run.")));
        } else {
            return Err(Error::config("`approve` must answer true, false or 'pause'."));
        }
        Ok(())
    }

    fn run_together(&mut self, batch: &mut [Job<'a>]) -> impl Future<Output = ()> {
        for job in &mut *batch {
            job.running = Some(self.start(job));
        }
        let mut stopped = self.stopped();
        poll_fn(move |context| {
            for job in &mut *batch {
                if let Some(Poll::Ready(outcome)) = job.running.as_mut().map(|work| work.as_mut().poll(context)) {
                    job.running = None;
                    self.record(job, outcome);
                }
            }
            for job in &mut *batch {
                if job.running.is_some() {
                    if !self.is_stopped() {
                        ready!(stopped.as_mut().poll(context));
                    }
                    // Dropping a call cancels it on the server.
                    job.running = None;
                    self.record(job, Ok(failure("The call was cancelled. It may have run, wholly or in part.")));
                }
            }
            Poll::Ready(())
        })
    }

    fn start(&self, job: &Job) -> Work<'a> {
        let arguments = match &job.arguments {
            _ if self.is_stopped() => return done(Ok(failure(NOT_RUN))),
            Err(error) => return done(Ok(failure(error.message()))),
            Ok(arguments) => arguments.clone(),
        };
        let name = job.call.written("name");
        for (definition, execute) in &self.options.local_tools {
            if definition.written("name") == name {
                let value = execute.ask(Json::parse(&arguments).unwrap_or_default());
                return mapped(value, |value| value.map(local_result));
            }
        }
        let (toolbox, listener, call) = (self.toolbox, self.options.on_event.clone(), job.call.0.clone());
        // Progress is asked for even with no listener, since it keeps a slow call from timing out.
        let on_progress = Some(Listener::new(move |progress| {
            if let Some(listener) = &listener {
                listener.tell(object! { "type": "progress", "call": &call, "progress": progress });
            }
        }));
        Box::pin(async move {
            toolbox.call(&String::from(name), arguments, &CallOptions { on_progress, ..CallOptions::new() }).await
        })
    }

    fn record(&mut self, job: &Job, outcome: Result<Json>) {
        let (result, error) = match outcome {
            Ok(result) => (result, Json::default()),
            Err(error) => (error_result(&error), error.to_json().without("cause")),
        };
        if let Some(slot) = self.history.open.get_mut(job.slot) {
            slot.answer = tool_message(&slot.call, &result, self.options.max_result_chars);
        }
        let entry = object! { "call": &job.call.0, "result": result, "error": error };
        self.tell(entry.with("type", "tool_result"));
        self.results.push(entry);
    }
}

/// A failed call, as a tool's result.
fn error_result(error: &Error) -> Json {
    let (told, result) = (failure(error.message()), error.field("result"));
    if result.is_null() {
        return told;
    }
    // The tool did run, so the model must not take this for a reason to call it again.
    result.with("content", concatenated(&result.get("content"), &told.get("content")))
}

/// What a local function gave, as a tool's result.
fn local_result(value: Json) -> Json {
    if is_result(&value) {
        return value;
    }
    let mut content = Array::new();
    if !value.is_missing() {
        content.push(text_block(value.to_text()));
    }
    object! { "content": content, "structuredContent": value.is_object().then_some(value) }
}

/// Data of the function's own may have a `content` too, and must not lose its other members.
fn is_result(value: &Json) -> bool {
    let content = value.get("content");
    let is_foreign = |name: &Json| !name.to_text().is_one_of("content structuredContent isError _meta");
    content.is_array() && !content.any(|block| !block.has("type")) && !value.keys().any(is_foreign)
}
