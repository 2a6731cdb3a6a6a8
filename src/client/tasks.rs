//! Tasks: the extension of 2026-07-28, and the core feature of 2025-11-25 for tools that insist on it.

use super::State;
use super::call::Call;
use super::exchange::Request;
use super::retry::is_passing;
use super::shutdown::Debt;
use crate::host::{BoxFuture, Shared, Work, boxed, unless};
use crate::limits::MAX_INPUT_ROUNDS;
use crate::{Code, Error, Fate, Json, Object, Result, object};

const DEFAULT_POLL_MS: u64 = 1_000;
const LEAST_POLL_MS: u64 = 20;

/// The task that the server made of `request`, if it did.
pub(super) fn task_in(request: &Request, result: &Json) -> Option<Json> {
    if request.arguments.is_none() {
        None
    } else if result.get("resultType").is("task") {
        Some(result.clone())
    } else {
        request.params.get("task").present().and_then(|_| result.get("task").present())
    }
}

/// Cancels the task if its caller leaves before it is over.
struct Running {
    state: Shared<State>,
    reference: Json,
    cancellation: Option<Debt>,
}

impl Drop for Running {
    fn drop(&mut self) {
        let Some(debt) = self.cancellation.take() else { return };
        let (call, request) = (self.state.call(), Request::new("tasks/cancel", self.reference.clone()));
        debt.pay(boxed(async move { call.exchange(&call.state.session(), request).await }));
    }
}

/// What a task's status calls for.
enum Next {
    Over(Result<Json>),
    /// In 2025-11-25, the result comes from a request of its own, which carries the task's questions too.
    FetchResult,
    Poll {
        after_ms: u64,
    },
    Answer(Json),
}

impl Call {
    fn next_for(&self, task: &Json, questions: Json, may_ask: bool) -> Result<Next> {
        let status = task.text_or_empty("status");
        let (is_over, is_running) = (status.is_one_of("completed failed"), status.is_one_of("working input_required"));
        Ok(if status.is("completed") && task.has("result") {
            Next::Over(Ok(task.get("result")))
        } else if status.is("failed") && task.has("error") {
            Next::Over(Err(self.state.rpc_error(&task.get("error"), &self.credentials.get())))
        } else if status.is("cancelled") {
            Next::Over(Err(Error::new(Code::Server, "The server cancelled the task.").with_fate(Fate::Answered)))
        } else if (is_over || status.is("input_required")) && !self.state.session().is_modern {
            Next::FetchResult
        } else if is_over && task.get("resultType").is("task") {
            Next::Poll { after_ms: 0 }
        } else if is_running && questions.keys().is_empty() {
            let asked_ms = task.get("pollIntervalMs").or(task.get("pollInterval")).as_count();
            Next::Poll { after_ms: asked_ms.unwrap_or(DEFAULT_POLL_MS).max(LEAST_POLL_MS) }
        } else if is_running && may_ask {
            Next::Answer(questions)
        } else {
            return Err(Error::protocol("The server's task has no usable status or result, or never stops asking."));
        })
    }

    /// Polls `task` to its result.
    pub(super) fn follow_task(&self, mut task: Json) -> Work<'_> {
        let reference = object! { "taskId": task.get("taskId") };
        let mut running = Running { state: self.state.clone(), reference, cancellation: Some(Debt::new(&self.state)) };
        self.is_in_doubt.set(true);
        boxed(async move {
            // Whole, or the block would take only some of its fields.
            let running = &mut running;
            let (mut answered, mut rounds, mut reports) = (Object::new(), 0, 0u32);
            let (mut last_message, mut heard_at) = (None, self.clock.now());
            let reference = &running.reference;
            let outcome = loop {
                let message = task.text("statusMessage");
                if message.is_some() && message != last_message {
                    reports += 1;
                    self.report(object! { "progress": reports, "message": message.as_ref() });
                    last_message = message;
                }
                match self.next_for(&task, unanswered(&task, &mut answered), rounds < MAX_INPUT_ROUNDS)? {
                    Next::Over(outcome) => break outcome,
                    Next::FetchResult => {
                        let asking = self.send(Request::new("tasks/result", reference.clone()));
                        break Ok(unless(self.keep_polling(reference), asking).await.ok_or_else(Error::closed)??);
                    }
                    Next::Answer(questions) => {
                        rounds += 1;
                        let params = reference.with("inputResponses", self.answer_all(questions).await?);
                        // A server ignores answers that it already has.
                        self.send(Request { is_repeatable: true, ..Request::new("tasks/update", params) }).await?;
                    }
                    Next::Poll { after_ms } => {
                        self.rest(after_ms).await;
                        match self.poll_task(reference).await {
                            // The task runs on through an outage, so that may last as long as any other silence.
                            Err(error)
                                if is_passing(&error)
                                    && self.clock.now().saturating_sub(heard_at) < self.timeout_ms =>
                            {
                                self.rest(LEAST_POLL_MS).await;
                                continue;
                            }
                            outcome => task = outcome?.without("resultType"),
                        }
                    }
                }
                heard_at = self.clock.now();
            };
            running.cancellation = None;
            self.is_in_doubt.set(false);
            outcome
        })
    }

    fn poll_task(&self, reference: &Json) -> Work<'_> {
        self.send(Request::new("tasks/get", reference.clone()))
    }

    /// `tasks/result` is silent until the task is over, so polls show meanwhile that the server is there. It never ends.
    fn keep_polling<'a>(&'a self, reference: &'a Json) -> BoxFuture<'a, ()> {
        boxed(async move {
            loop {
                self.clock.sleep((self.timeout_ms / 2).max(LEAST_POLL_MS)).await;
                _ = self.poll_task(reference).await;
            }
        })
    }
}

/// The task's input requests that weren't seen before. They count as seen from now on.
fn unanswered(task: &Json, seen: &mut Object) -> Json {
    let mut fresh = Object::new();
    for (key, question) in task.get("inputRequests").entries() {
        if seen.member(&key).is_null() {
            seen.set_member(&key, true.into());
            fresh.set_member(&key, question);
        }
    }
    fresh.into()
}
