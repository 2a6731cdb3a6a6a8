//! What the server starts: notifications, and questions for the caller's handlers in either era.

use super::State;
use super::session::Session;
use crate::host::{BoxFuture, Shared, Signal, Url, unless};
use crate::limits::MAX_OPEN_QUESTIONS;
use crate::protocol::rpc::{self, INTERNAL_ERROR, INVALID_PARAMS, METHOD_NOT_FOUND, reserved};
use crate::{Error, Json, Kind, Object, Result, object};

impl State {
    /// Handles a message that is not the answer to a call, and that came in `session`.
    pub(super) fn receive(self: &Shared<Self>, session: &Shared<Session>, message: &Json) {
        let Some(method) = message.string("method") else {
            if message.has("error") && !message.has("id") {
                // Its text could echo credentials, and which ones isn't known without the request.
                let code = Json::from(message.get("error").get("code").as_f64()).to_text();
                self.warn(&format!("The server sent the error {code} for no request, so a call may time out."));
            }
            return;
        };
        let params = message.get("params");
        if message.has("id") {
            return self.serve(session.clone(), message.clone());
        }
        match method.strip_prefix("notifications/").unwrap_or_default() {
            "message" => self.options.on_log.iter().for_each(|listener| listener(params.clone())),
            "cancelled" => self.end_question(&params.get("requestId")),
            "tools/list_changed" => self.changed("tools", Json::default()),
            "prompts/list_changed" => self.changed("prompts", Json::default()),
            "resources/list_changed" => self.changed("resources", Json::default()),
            "resources/updated" => self.changed("resource", params.get("uri")),
            _ => {}
        }
    }

    /// Answers a request of the older era in the background, so that its stream is still read meanwhile.
    fn serve(self: &Shared<Self>, session: Shared<Session>, request: Json) {
        let (state, id, over) = (self.clone(), request.get("id"), Signal::new());
        let open = self.questions.with(|questions| {
            questions.push((id.clone(), over.clone()));
            questions.len()
        });
        if open > MAX_OPEN_QUESTIONS {
            return self.end_question(&id);
        }
        let task = Box::pin(async move {
            // Which call a question belongs to can't be told, so the clocks of all stand still.
            let pause = state.clock.pause();
            let task = request.get("params").get("_meta").get(reserved!("related-task")).present();
            // The next session numbers its questions afresh, so there the answer could be taken for another's.
            let Some(outcome) = unless(session.ended.fired(), state.answer(request)).await else {
                return state.end_question(&id);
            };
            let outcome = outcome.map(|result| match task {
                Some(task) => result.with("_meta", result.get("_meta").with(reserved!("related-task"), task)),
                None => result,
            });
            let outcome = outcome.map_err(|error| {
                if let Some(code @ (METHOD_NOT_FOUND | INVALID_PARAMS)) = error.rpc_code() {
                    return (code, "The client did not declare this capability");
                }
                // The reason may hold the caller's secrets, so the server isn't told it.
                state.warn(error.message());
                (INTERNAL_ERROR, "The client could not answer")
            });
            drop(pause);
            let sending = State::post(&session, None, rpc::encode_response(id.clone(), outcome));
            super::shutdown::Debt::new(&state).pay(sending);
            state.end_question(&id);
        });
        self.spawn_until(&over, task);
    }

    pub(super) fn end_question(&self, id: &Json) {
        let question = self.questions.with(|questions| {
            let position = questions.iter().rposition(|(open, _)| open == id)?;
            Some(questions.remove(position))
        });
        question.iter().for_each(|(_, over)| over.fire());
    }

    /// The result for one `{ method, params }`, whether it came as a request or in an input round.
    pub(super) fn answer(&self, question: Json) -> BoxFuture<'_, Result<Json>> {
        Box::pin(async move {
            let method = question.text("method").unwrap_or_default().excerpt(80);
            let params = Json::from(Object::from(&question.get("params").without_nulls()));
            let (handler, option) = match method.as_str() {
                "ping" => return Ok(object! {}),
                "elicitation/create" => (&self.options.on_elicit, "onElicit"),
                "sampling/createMessage" => (&self.options.on_sample, "onSample"),
                "roots/list" => (&self.options.roots, "roots"),
                _ => (&None, "any option"),
            };
            let Some(handler) = handler else {
                let error =
                    Error::config(format!("The server asked for {method}, and no handler was given in {option}."));
                return Err(error.with("rpcCode", METHOD_NOT_FOUND));
            };
            let mode = params.get("mode");
            let is_undeclared = match option {
                "onElicit" => !(mode.is_null() || mode.is("form") || mode.is("url")),
                _ => !params.get("tools").is_empty() && !self.options.samples_with_tools,
            };
            if is_undeclared {
                let message = format!("The server's {method} has a mode or tools that were not offered.");
                return Err(Error::protocol(message).with("rpcCode", INVALID_PARAMS));
            }
            if option == "onElicit" && mode.is("url") && !is_safe_to_open(&params.string_or_empty("url")) {
                self.warn("Declined the server's request to open an address that is not HTTPS.");
                return Ok(object! { "action": "decline" });
            }
            let answer = handler(params.clone()).await?;
            let checked = match option {
                "onElicit" => elicit_result(&params, &answer),
                "roots"
                    if !answer.items().all(|root| root.text("uri").is_some_and(|uri| uri.starts_with("file://"))) =>
                {
                    return Err(super::options::invalid("roots", "objects whose `uri` starts with file://"));
                }
                "roots" => (answer.kind() == Kind::Array).then(|| object! { "roots": answer }),
                _ => answer.has("content").then_some(answer),
            };
            checked.ok_or_else(|| Error::config(format!("{option} gave no valid answer to {method}.")))
        })
    }
}

fn is_safe_to_open(address: &str) -> bool {
    address.starts_with("http") && Url::parse(address).is_ok_and(|url| url.is_secure())
}

/// The handler's answer, with the schema's defaults for the fields that an accepted form leaves out.
fn elicit_result(params: &Json, answer: &Json) -> Option<Json> {
    let action = answer.get("action");
    if !action.is("accept") || params.get("mode").is("url") {
        let is_valid = ["accept", "decline", "cancel"].iter().any(|known| action.is(known));
        return is_valid.then(|| answer.with("content", Json::default()));
    }
    let mut content = Object::from(&answer.get("content").without_nulls());
    for (name, field) in params.get("requestedSchema").get("properties").entries() {
        if content.member(&name).is_null() {
            content.set_member(&name, field.get("default").present().into());
        }
    }
    Some(answer.with("content", content))
}
