//! Tasks: the extension of 2026-07-28, and the core feature of 2025-11-25 for tools that insist on it.

use super::State;
use super::call::{Call, CallOptions};
use super::exchange::Request;
use super::retry::is_passing;
use super::shutdown::Debt;
use crate::host::{BoxFuture, Shared, unless};
use crate::limits::MAX_INPUT_ROUNDS;
use crate::{Code, Error, Fate, Json, Object, Result, object};

const DEFAULT_POLL_MS: u64 = 1_000;
const LEAST_POLL_MS: u64 = 20;

/// The task that the server made of `request`, if it did.
pub(super) fn task_in(request: &Request<'_>, result: &Json) -> Option<Json> {
    if request.method != "tools/call" {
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
        let (state, request) = (self.state.clone(), Request::new("tasks/cancel", self.reference.clone()));
        debt.pay(Box::pin(async move {
            state.exchange(&state.session.get(), &request, &state.call(&CallOptions::new())).await.map(drop)
        }));
    }
}

impl State {
    /// Polls `task` to its result.
    pub(super) async fn follow_task(
        self: &Shared<Self>,
        mut task: Json,
        mut credentials: Json,
        call: &Call,
    ) -> Result<Json> {
        let reference = object! { "taskId": task.get("taskId") };
        let mut running =
            Running { state: self.clone(), reference: reference.clone(), cancellation: Some(Debt::new(self)) };
        let is_modern = self.session.get().is_modern();
        let (mut answered, mut rounds, mut reports) = (Object::new(), 0, 0u32);
        let (mut last_message, mut heard_at) = (None, call.clock.now());
        call.is_in_doubt.set(true);
        let outcome = loop {
            let (status, message) = (task.string_or_empty("status"), task.text("statusMessage"));
            if message.is_some() && message != last_message {
                reports += 1;
                call.report(object! { "progress": reports, "message": message.clone() });
                last_message = message;
            }
            let questions = unanswered(&task, &mut answered);
            let request = match status.as_str() {
                "completed" if task.has("result") => break Ok(task.get("result")),
                "failed" if task.has("error") => break Err(Error::rpc(&task.get("error"), &credentials)),
                "cancelled" => {
                    break Err(Error::new(Code::Server, "The server cancelled the task.").with_fate(Fate::Answered));
                }
                "completed" | "failed" | "input_required" if !is_modern => {
                    Request::new("tasks/result", reference.clone())
                }
                "completed" | "failed" if task.get("resultType").is("task") => {
                    Request::new("tasks/get", reference.clone())
                }
                "working" | "input_required" if questions.keys().is_empty() => {
                    call.rest(
                        task.count("pollIntervalMs")
                            .or(task.count("pollInterval"))
                            .unwrap_or(DEFAULT_POLL_MS)
                            .max(LEAST_POLL_MS),
                    )
                    .await;
                    Request::new("tasks/get", reference.clone())
                }
                "working" | "input_required" if rounds < MAX_INPUT_ROUNDS => {
                    rounds += 1;
                    let params = reference.with("inputResponses", self.answer_all(&questions, call).await?);
                    // A server ignores answers that it already has.
                    Request { is_repeatable: true, ..Request::new("tasks/update", params) }
                }
                _ => {
                    return Err(Error::protocol(
                        "The server's task has no usable status or result, or never stops asking.",
                    ));
                }
            };
            let asking = self.send(&request, call, None);
            let reply = match request.method {
                "tasks/result" => {
                    unless(self.keep_polling(&reference, call), asking).await.ok_or_else(Error::closed)?
                }
                _ => asking.await,
            };
            let reply = match reply {
                // The task runs on through an outage, so that may last as long as any other silence.
                Err(error)
                    if request.method == "tasks/get"
                        && is_passing(&error)
                        && call.clock.now().saturating_sub(heard_at) < call.timeout_ms =>
                {
                    call.rest(LEAST_POLL_MS).await;
                    continue;
                }
                reply => reply?,
            };
            heard_at = call.clock.now();
            let result = reply.result;
            credentials = reply.credentials;
            match request.method {
                "tasks/result" => break Ok(result),
                "tasks/get" => task = result.with("resultType", Json::default()),
                _ => {}
            }
        };
        running.cancellation = None;
        call.is_in_doubt.set(false);
        outcome
    }

    /// `tasks/result` is silent until the task is over, so polls show meanwhile that the server is there. It never ends.
    fn keep_polling<'a>(self: &'a Shared<Self>, reference: &'a Json, call: &'a Call) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            loop {
                self.runtime().sleep((call.timeout_ms / 2).max(LEAST_POLL_MS)).await;
                _ = self.send(&Request::new("tasks/get", reference.clone()), call, None).await;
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
