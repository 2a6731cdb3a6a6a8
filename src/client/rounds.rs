//! Carries a request through input rounds and tasks to its final result.

use super::State;
use super::call::{Call, CallOptions};
use super::exchange::Request;
use super::tools::arguments_text;
use crate::host::{Shared, Work, boxed};
use crate::limits::MAX_INPUT_ROUNDS;
use crate::protocol::rpc::URL_ELICITATION_REQUIRED;
use crate::{Code, Error, Json, Object, Result, Text, object, text};

/// The pause before asking again when the server only says "not yet".
const EMPTY_ROUND_MS: u64 = 100;

impl State {
    /// Any request, with the caching and the checks that its method has.
    pub fn request(self: &Shared<Self>, method: Text, params: Json, options: &CallOptions) -> Result<Work<'static>> {
        if !params.is_null() && !params.is_object() {
            return Err(Error::config("The params must be an object."));
        }
        if method.is("tools/call") {
            let arguments = arguments_text(&params.get("arguments"))?;
            return Ok(self.call_tool(params.without("arguments"), arguments, options));
        }
        let (call, request) = (self.call_with(options), Request::new(method, params));
        Ok(call.clone().bound(boxed(async move {
            let is_read = request.method.is("resources/read");
            let result = if is_read { call.read_through(request, 0) } else { call.perform(request) }.await?;
            Ok(Object::from(&result.without_nulls()).into())
        })))
    }

    pub fn notify(self: &Shared<Self>, method: Text, params: Json) -> Work<'static> {
        let call = self.call();
        call.clone().bound(boxed(async move {
            let session = call.live_session().await?;
            // Modern servers ask for the roots each time that they need them.
            if session.is_modern && method.is("notifications/roots/list_changed") {
                return Ok(Json::default());
            }
            session.notify(method, params).await
        }))
    }
}

impl Call {
    pub(super) fn perform(&self, mut request: Request) -> Work<'_> {
        boxed(async move {
            let mut round = 0;
            loop {
                let (is_first, is_last) = (round == 0, round == MAX_INPUT_ROUNDS);
                round += 1;
                let result = match self.send(request.clone()).await {
                    Err(refusal) if !is_last && !self.visits_for(&refusal).is_empty() => {
                        let _pause = self.clock.pause();
                        for params in self.visits_for(&refusal).items() {
                            let answering =
                                self.state.answer(&object! { "method": "elicitation/create", "params": params });
                            if !answering.await?.get("action").is("accept") {
                                return Err(refusal);
                            }
                        }
                        continue;
                    }
                    outcome => outcome?,
                };
                #[cfg(feature = "tasks")]
                if let Some(task) = super::tasks::task_in(&request, &result) {
                    self.is_direct.set(false);
                    return self.follow_task(task).await;
                }
                let kind = result.get("resultType");
                if kind.is_null() || kind.is("complete") {
                    self.is_direct.set(is_first);
                    return Ok(result);
                } else if !kind.is("input_required") {
                    return Err(Error::protocol(text!(
                        "The server sent an unknown resultType: {}",
                        kind.to_text().excerpt(80)
                    )));
                } else if is_last {
                    let message = text!("The server asked for input more than {} times in one call.", MAX_INPUT_ROUNDS);
                    return Err(Error::new(Code::TooLarge, message));
                }
                request.params = request.params.with("requestState", result.get("requestState").present());
                let answers = self.answer_all(result.get("inputRequests")).await?;
                request.params = request.params.with("inputResponses", answers);
            }
        })
    }

    /// Answers an object of input requests, one at a time, with the clock stopped. If there is none, it only waits.
    pub(super) fn answer_all(&self, questions: Json) -> Work<'_> {
        boxed(async move {
            let (pause, mut answers) = (self.clock.pause(), None::<Object>);
            for (key, question) in questions.entries() {
                let answer = self.state.answer(&question).await?;
                answers.get_or_insert_default().set_member(&key, answer);
            }
            if answers.is_none() {
                drop(pause);
                self.rest(EMPTY_ROUND_MS).await;
            }
            Ok(answers.into())
        })
    }

    /// In 2025-11-25, a server refuses a call until the user has been to some addresses. This is an array of those.
    fn visits_for(&self, refusal: &Error) -> Json {
        let is_askable = refusal.rpc_code() == Some(URL_ELICITATION_REQUIRED) && self.state.options.on_elicit.is_some();
        is_askable.then(|| refusal.field("data").get("elicitations")).into()
    }
}
