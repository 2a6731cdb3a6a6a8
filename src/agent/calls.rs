//! The calls of one turn: approval, order, and exactly one result each.

use std::future::poll_fn;
use std::task::{Poll, ready};

use futures::FutureExt;

use super::arguments::written_arguments;
use super::content::{failure, text_block};
use super::history::{NOT_RUN, Slot, tool_message};
use super::runner::Run;
use super::shape::{Shape, concatenated, parsed};
use super::{Approval, Call};
use crate::host::{Listener, Work, boxed, done, mapped};
use crate::{Array, CallOptions, Error, Json, Kind, Result, Text, object, text};

/// A call that had no result when the step began.
struct Job<'a> {
    /// Its place among the open calls of the history.
    slot: usize,
    call: Call,
    /// The text to send, or why there is none.
    arguments: Result<Text>,
    stage: Stage<'a>,
}

enum Stage<'a> {
    Waiting,
    Allowed,
    Running(Work<'a>),
    Answered,
}

impl<'a> Run<'a> {
    pub(super) fn run_calls(&mut self) -> Work<'_> {
        boxed(async move {
            let mut jobs = self.jobs();
            // The batch is the allowed jobs from `start` on. They run together once the next job can't join them.
            let (mut start, mut batch_writes) = (0, None);
            for next in 0..=jobs.len() {
                if !jobs.get(next).is_some_and(|job| self.may_join(job, batch_writes)) {
                    self.run_together(jobs.get_mut(start..next).unwrap_or_default()).await;
                    (start, batch_writes) = (next, None);
                }
                let Some(job) = jobs.get_mut(next) else { break };
                self.emit("tool_call", "call", job.call.0.clone());
                let answer = self.seek_approval(job).await?;
                if answer.is_true() || self.is_stopped() {
                    job.stage = Stage::Allowed;
                    batch_writes = Some(!job.call.is_read_only());
                } else {
                    self.hold_back(job, &answer)?;
                }
            }
            if self.is_stopped() {
                self.pending = Array::new();
                for job in jobs.iter_mut().filter(|job| matches!(job.stage, Stage::Waiting)) {
                    self.fail(job, NOT_RUN);
                }
            }
            Ok(Json::default())
        })
    }

    fn jobs(&self) -> Vec<Job<'a>> {
        let mut jobs = Vec::new();
        for (slot, Slot { call, answer }) in self.history.open.iter().enumerate() {
            if answer.is_null() {
                let arguments = self.offer.arguments(call);
                let call = Call(self.offer.described(call, arguments.as_ref().unwrap_or(&written_arguments(call))));
                jobs.push(Job { slot, call, arguments, stage: Stage::Waiting });
            }
        }
        jobs
    }

    /// `batch_writes` says whether the batch may change anything, and is `None` while it is empty.
    fn may_join(&self, job: &Job, batch_writes: Option<bool>) -> bool {
        self.options.parallel || batch_writes.is_none_or(|writes| !writes && job.call.is_read_only())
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

    fn hold_back(&mut self, job: &mut Job, answer: &Json) -> Result<()> {
        if answer.is("pause") {
            self.pending.push(&job.call.0);
        } else if answer.kind() == Kind::Bool {
            self.fail(job, "The user declined this call, so it was not run.");
        } else {
            return Err(Error::config("`approve` must answer true, false or 'pause'."));
        }
        Ok(())
    }

    fn run_together(&mut self, batch: &mut [Job<'a>]) -> impl Future<Output = ()> {
        for job in batch.iter_mut().filter(|job| matches!(job.stage, Stage::Allowed)) {
            match &job.arguments {
                _ if self.is_stopped() => self.fail(job, NOT_RUN),
                Ok(arguments) => job.stage = Stage::Running(self.start(&job.call, arguments.clone())),
                Err(error) => self.record(job, failure(error.message().clone()), Json::default()),
            }
        }
        let mut stopped = self.stopped();
        poll_fn(move |context| {
            for job in &mut *batch {
                if let Stage::Running(work) = &mut job.stage {
                    match work.poll_unpin(context) {
                        Poll::Ready(Ok(result)) => self.record(job, result, Json::default()),
                        Poll::Ready(Err(error)) => {
                            self.record(job, error_result(&error), error.to_json().without("cause"))
                        }
                        Poll::Pending => {}
                    }
                }
            }
            for job in batch.iter_mut().filter(|job| matches!(job.stage, Stage::Running(_))) {
                if !self.is_stopped() {
                    ready!(stopped.poll_unpin(context));
                }
                self.fail(job, "The call was cancelled. It may have run, wholly or in part.");
            }
            Poll::Ready(())
        })
    }

    fn start(&self, Call(call): &Call, arguments: Text) -> Work<'a> {
        let name = call.written("name");
        for (definition, execute) in &self.options.local_tools {
            if definition.written("name") == name {
                let value = execute.ask(parsed(&arguments));
                return mapped(value, |value| value.map(local_result));
            }
        }
        let (listener, call) = (self.options.on_event.clone(), call.clone());
        // Progress is asked for even with no listener, since it keeps a slow call from timing out.
        let on_progress = Some(Listener::new(move |progress| {
            if let Some(listener) = &listener {
                listener.tell(object! { "type": "progress", "call": &call, "progress": progress });
            }
        }));
        self.toolbox.call(name, arguments, CallOptions { on_progress, ..CallOptions::new() })
    }

    fn fail(&mut self, job: &mut Job, message: &str) {
        self.record(job, failure(message.into()), Json::default());
    }

    fn record(&mut self, job: &mut Job, result: Json, error: Json) {
        // Dropping a call that still runs cancels it on the server.
        job.stage = Stage::Answered;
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
    let (told, result) = (failure(error.message().clone()), error.field("result"));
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
    let is_foreign = |name: Json| !name.to_text().is_one_of("content structuredContent isError _meta");
    content.is_array() && !content.any(|block| !block.has("type")) && !value.keys().any(is_foreign)
}
