//! The calls of one turn: approval, order, and exactly one result each.

use std::future::poll_fn;
use std::task::Poll;

use super::content::{failure, text_block};
use super::history::{NOT_RUN, tool_message, written_arguments};
use super::runner::Run;
use super::{Approval, Call};
use crate::host::BoxFuture;
use crate::{CallOptions, Error, Json, Kind, Result, Text, object};

/// A call that has no result yet.
struct Job {
    /// Its place among the open calls of the history.
    slot: usize,
    call: Call,
    /// The text to send, or why there is none.
    arguments: Result<Text>,
}

impl<'a> Run<'a> {
    pub(super) async fn run_calls(&mut self) -> Result<()> {
        let mut jobs = self.jobs().into_iter().peekable();
        let mut batch: Vec<Job> = Vec::new();
        loop {
            let joins = |job: &Job| {
                self.options.parallel
                    || batch.last().is_none_or(|last| last.call.is_read_only() && job.call.is_read_only())
            };
            let Some(job) = jobs.next_if(joins) else {
                if batch.is_empty() {
                    break;
                }
                self.run_together(std::mem::take(&mut batch)).await;
                continue;
            };
            self.emit(object! { "type": "tool_call", "call": &job.call.0 });
            let must_wait = !self.pending.is_empty() && !job.call.is_read_only();
            let approval = match &self.options.approve {
                // These get their result without running.
                _ if job.arguments.is_err() || self.is_stopped() => Approval::Allow,
                _ if must_wait => Approval::Pause,
                Some(approve) => {
                    let answer = self.wait(approve.ask(job.call.0.clone())).await?;
                    if self.is_stopped() { Approval::Allow } else { approval(&answer)? }
                }
                None => self.default_approval(&job.call),
            };
            match approval {
                Approval::Allow => batch.push(job),
                Approval::Deny => self.record(&job, Ok(failure("The user declined this call, so it was not run."))),
                Approval::Pause => self.pending.push(job.call.0),
            }
        }
        if self.is_stopped() {
            self.pending.clear();
            self.jobs().iter().for_each(|job| self.record(job, Ok(failure(NOT_RUN))));
        }
        Ok(())
    }

    fn jobs(&self) -> Vec<Job> {
        let mut jobs = Vec::new();
        for (slot, open) in self.history.open.iter().enumerate().filter(|(_, open)| open.message.is_none()) {
            let (name, written) = (open.call.get("name").to_text(), written_arguments(&open.call));
            let arguments = self.offer.resolve(&name, written.clone()).map(|(_, arguments)| arguments);
            let parsed = Json::parse(arguments.as_ref().unwrap_or(&written)).ok().filter(Json::is_object);
            let tool = self.offer.find(&name).unwrap_or_default();
            let call = object! {
                "id": open.call.get("id"),
                "name": tool.get("name").or(name.into()),
                "arguments": parsed.unwrap_or(object! {}),
                "annotations": tool.get("annotations").present(),
            };
            jobs.push(Job { slot, call: Call(call), arguments });
        }
        jobs
    }

    fn default_approval(&self, call: &Call) -> Approval {
        if !call.is_destructive() {
            return Approval::Allow;
        }
        let name = call.get("name");
        self.warn(&format!("The run is paused, as {name} is marked destructive. Pass `approve` to decide on it."));
        Approval::Pause
    }

    async fn run_together(&mut self, batch: Vec<Job>) {
        let (mut running, mut stopped) = (Vec::new(), self.stopped());
        for job in batch {
            match job.arguments.clone() {
                _ if self.is_stopped() => self.record(&job, Ok(failure(NOT_RUN))),
                Ok(arguments) => running.push((self.start(&job.call, arguments), job)),
                Err(error) => self.record(&job, Ok(failure(&error.to_string()))),
            }
        }
        poll_fn(|context| {
            running.retain_mut(|(work, job)| match work.as_mut().poll(context) {
                Poll::Ready(outcome) => {
                    self.record(job, outcome);
                    false
                }
                Poll::Pending => true,
            });
            if running.is_empty() { Poll::Ready(()) } else { stopped.as_mut().poll(context) }
        })
        .await;
        // Dropping a call cancels it on the server.
        for (_, job) in running {
            self.record(&job, Ok(failure("The call was cancelled. It may have run, wholly or in part.")));
        }
    }

    fn start(&self, call: &Call, arguments: Text) -> BoxFuture<'a, Result<Json>> {
        let name = call.get("name");
        if let Some((_, execute)) = self.options.local_tools.iter().find(|(tool, _)| tool.get("name") == name) {
            let value = execute.ask(Json::parse(&arguments).unwrap_or_default());
            return Box::pin(futures::TryFutureExt::map_ok(value, local_result));
        }
        let (toolbox, name, mut options) = (self.toolbox, call.name(), CallOptions::new());
        // Progress is asked for even with no listener, since it keeps a slow call from timing out.
        let (listener, call) = (self.options.on_event.clone(), call.0.clone());
        options.on_progress = Some(crate::host::Listener::new(move |progress| {
            if let Some(listener) = &listener {
                listener.tell(object! { "type": "progress", "call": &call, "progress": progress });
            }
        }));
        Box::pin(async move { toolbox.call(&name, arguments, &options).await })
    }

    fn record(&mut self, job: &Job, outcome: Result<Json>) {
        let error = outcome.as_ref().err().map(|error| error.to_json().with("cause", Json::default()));
        let result = outcome.unwrap_or_else(|error| match error.result() {
            // The tool did run, so the model must not take this for a reason to call it again.
            Some(result) => {
                let noted = result.get("content").items().chain([text_block(error.message())]);
                result.with("content", noted.collect::<Json>())
            }
            None => failure(&error.to_string()),
        });
        if let Some(slot) = self.history.open.get_mut(job.slot) {
            slot.message = Some(tool_message(&slot.call, &result, self.options.max_result_chars));
        }
        let entry = object! { "call": &job.call.0, "result": result, "error": error };
        self.emit(entry.with("type", "tool_result"));
        self.results.push(entry);
    }
}

fn approval(answer: &Json) -> Result<Approval> {
    match answer.as_bool() {
        Some(true) => Ok(Approval::Allow),
        Some(false) => Ok(Approval::Deny),
        None if answer.is("pause") => Ok(Approval::Pause),
        None => Err(Error::config("`approve` must answer true, false or 'pause'.")),
    }
}

/// What a local function gave, as a tool's result.
fn local_result(value: Json) -> Json {
    let content = value.get("content");
    match value.kind() {
        Kind::Missing => object! { "content": Vec::new() },
        _ if content.kind() == Kind::Array && is_result(&value) => value,
        kind => object! {
            "content": [text_block(value.to_text())],
            "structuredContent": (kind == Kind::Object).then_some(value),
        },
    }
}

/// Data of the function's own may have a `content` too, and must not lose its other members.
fn is_result(value: &Json) -> bool {
    let is_known = |name: Json| ["content", "structuredContent", "isError", "_meta"].iter().any(|known| name.is(known));
    value.keys().items().all(is_known) && value.get("content").items().all(|block| block.has("type"))
}
