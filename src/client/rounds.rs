//! Carries a request through input rounds and tasks to its final result.

use super::State;
use super::call::{Call, CallOptions};
use super::exchange::{Reply, Request};
use super::tools::arguments_text;
use crate::host::{BoxFuture, Shared};
use crate::limits::MAX_INPUT_ROUNDS;
use crate::protocol::rpc::URL_ELICITATION_REQUIRED;
use crate::{Code, Error, Json, Kind, Object, Result, object};

/// The pause before asking again when the server only says "not yet".
const EMPTY_ROUND_MS: u64 = 100;

impl State {
    /// Any request, with the caching and the checks that its method has.
    pub async fn request(self: &Shared<Self>, method: &str, params: Json, options: &CallOptions) -> Result<Json> {
        if !params.is_null() && !params.is_object() {
            return Err(Error::config("The params must be an object."));
        }
        if method == "tools/call" {
            let arguments = arguments_text(&params.get("arguments"))?;
            return self.call_tool(params.with("arguments", Json::default()), arguments, options).await;
        }
        let (call, request) = (self.call(options), Request::new(method, params));
        let work = Box::pin(async {
            let result = match method {
                "resources/read" => self.read_through(&self.contents, request, None, &call).await?,
                _ => self.perform(request, &call).await?.0.result,
            };
            Ok(if result.is_object() {
                result.without_nulls()
            } else {
                object! {}
            })
        });
        call.bound(work).await
    }

    pub async fn notify(self: &Shared<Self>, method: &str, params: Json) -> Result<Json> {
        let call = self.call(&CallOptions::new());
        let work = Box::pin(async {
            let session = self.live_session(&call).await?;
            // Modern servers ask for the roots each time that they need them.
            if !(session.is_modern() && method == "notifications/roots/list_changed") {
                Self::post_notification(&session, method, params).await?;
            }
            Ok(Json::default())
        });
        call.bound(work).await
    }

    /// The final reply, and whether it came with no input from us, which alone may be cached.
    pub(super) fn perform<'a>(
        self: &'a Shared<Self>,
        mut request: Request<'a>,
        call: &'a Call,
    ) -> BoxFuture<'a, Result<(Reply, bool)>> {
        Box::pin(async move {
            for round in 0..=MAX_INPUT_ROUNDS {
                let reply = match self.send(&request, call, None).await {
                    Err(error) if error.rpc_code() == Some(URL_ELICITATION_REQUIRED) && round < MAX_INPUT_ROUNDS => {
                        self.visit_urls(error, call).await?;
                        continue;
                    }
                    outcome => outcome?,
                };
                #[cfg(feature = "tasks")]
                if let Some(task) = super::tasks::task_in(&request, &reply.result) {
                    return Ok((
                        Reply { result: self.follow_task(task, reply.credentials.clone(), call).await?, ..reply },
                        false,
                    ));
                }
                let kind = reply.result.get("resultType");
                if kind.is_null() || kind.is("complete") {
                    return Ok((reply, round == 0));
                } else if !kind.is("input_required") {
                    return Err(Error::protocol(format!(
                        "The server sent an unknown resultType: {}",
                        kind.to_text().excerpt(80)
                    )));
                } else if round == MAX_INPUT_ROUNDS {
                    break;
                }
                let questions = reply.result.get("inputRequests");
                let answers = if questions.keys().is_empty() {
                    call.rest(EMPTY_ROUND_MS).await;
                    Json::default()
                } else {
                    self.answer_all(&questions, call).await?
                };
                let state = reply.result.get("requestState").present();
                request.params =
                    Object::from(&request.params).with("inputResponses", answers).with("requestState", state).into();
            }
            Err(Error::new(
                Code::TooLarge,
                format!("The server asked for input more than {MAX_INPUT_ROUNDS} times in one call."),
            ))
        })
    }

    /// Answers an object of input requests, one at a time, with the call's clock stopped.
    pub(super) async fn answer_all(&self, questions: &Json, call: &Call) -> Result<Json> {
        let _pause = call.clock.pause();
        let mut answers = Object::new();
        for (key, question) in questions.entries() {
            answers.set_member(&key, self.answer(question).await?);
        }
        Ok(answers.into())
    }

    /// In 2025-11-25, a server refuses a call until the user has been to some addresses. Gives `refusal` back unless they go.
    async fn visit_urls(&self, refusal: Error, call: &Call) -> Result<()> {
        let visits = refusal.data().unwrap_or_default().get("elicitations");
        if visits.kind() != Kind::Array || visits.is_empty() || self.options.on_elicit.is_none() {
            return Err(refusal);
        }
        let _pause = call.clock.pause();
        for params in visits.items() {
            if !self
                .answer(object! { "method": "elicitation/create", "params": params })
                .await?
                .get("action")
                .is("accept")
            {
                return Err(refusal);
            }
        }
        Ok(())
    }
}
