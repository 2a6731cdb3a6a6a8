//! What the server starts: notifications, and questions for the caller's handlers in either era.

use super::State;
use super::options::invalid;
use super::session::Session;
use super::shutdown::Debt;
use super::subscriptions::LISTS;
use crate::host::{Shared, Signal, Url, Work, boxed, done, either, mapped, unless};
use crate::limits::MAX_OPEN_QUESTIONS;
use crate::protocol::rpc::{self, INTERNAL_ERROR, INVALID_PARAMS, METHOD_NOT_FOUND, reserved};
use crate::transport::Outgoing;
use crate::{Error, Json, Object, Result, Text, object, text};

pub(super) struct Question {
    id: Json,
    withdrawn: Signal,
}

impl State {
    /// Handles a message that is not the answer to a call, and that came in `session`.
    pub(super) fn receive(self: &Shared<Self>, session: &Shared<Session>, message: &Json) {
        let Some(method) = message.text("method") else {
            if message.has("error") && !message.has("id") {
                // Its text could echo credentials, and which ones isn't known without the request.
                let code = message.get("error").get("code").as_f64();
                self.warn(text!("The server sent the error {} for no request, so a call may time out.", code));
            }
            return;
        };
        if message.has("id") {
            return self.serve(session.clone(), message);
        }
        let (params, topic) = (message.get("params"), method.strip_prefix("notifications/").unwrap_or_default());
        if topic.is("cancelled") {
            self.end_question(&params.get("requestId"));
        } else if topic.is("resources/updated") {
            self.changed("resource", params.get("uri"));
        } else if let Some(listener) = self.options.on_log.as_ref().filter(|_| topic.is("message")) {
            listener.tell(params);
        } else if let Some([list, ..]) = LISTS.iter().find(|[_, notification, _]| topic.is(notification)) {
            self.changed(list, Json::default());
        }
    }

    /// Answers a request of the older era in the background, so that its stream is still read meanwhile.
    fn serve(self: &Shared<Self>, session: Shared<Session>, request: &Json) {
        if self.questions.len() >= MAX_OPEN_QUESTIONS {
            return;
        }
        let (state, request, withdrawn) = (self.clone(), request.clone(), Signal::new());
        // The next session numbers its questions afresh, so there the answer could be taken for another's.
        let stop = either(either(withdrawn.fired(), session.ended.fired()), self.closing.fired());
        let key = self.questions.insert(Shared::new(Question { id: request.get("id"), withdrawn }));
        self.clock.spawn(boxed(async move {
            // Which call a question belongs to can't be told, so the clocks of all stand still.
            let _pause = state.clock.pause();
            if let Some(outcome) = unless(stop, state.answer(&request)).await {
                let body = state.response_to(&request, outcome);
                Debt::new(&state).pay(session.post(body.map(|body| Outgoing {
                    body,
                    id: None,
                    route: session.route(),
                })));
            }
            state.questions.remove(key);
        }));
    }

    fn response_to(&self, request: &Json, outcome: Result<Json>) -> Result<Text> {
        let outcome = match outcome {
            Ok(result) => Ok(match request.get("params").get("_meta").get(reserved!("related-task")).present() {
                Some(task) => result.with("_meta", result.get("_meta").with(reserved!("related-task"), task)),
                None => result,
            }),
            Err(error) => Err(match error.rpc_code() {
                Some(code) if code == METHOD_NOT_FOUND || code == INVALID_PARAMS => {
                    object! { "code": code, "message": "The client did not declare this capability" }
                }
                _ => {
                    // The reason may hold the caller's secrets, so the server isn't told it.
                    self.warn(error.message());
                    object! { "code": INTERNAL_ERROR, "message": "The client could not answer" }
                }
            }),
        };
        rpc::encode_response(&request.get("id"), outcome)
    }

    pub(super) fn end_question(&self, id: &Json) {
        self.questions.iter().filter(|question| question.id == *id).for_each(|question| question.withdrawn.fire());
    }

    /// The result for one `{ method, params }`, whether it came as a request or in an input round.
    pub(super) fn answer(&self, question: &Json) -> Work<'static> {
        self.ask_handler(question).unwrap_or_else(|error| done(Err(error)))
    }

    fn ask_handler(&self, question: &Json) -> Result<Work<'static>> {
        let method = question.text_or_empty("method").excerpt(80);
        let params = Json::from(Object::from(&question.get("params").without_nulls()));
        let (options, mode) = (&self.options, params.get("mode"));
        let (handler, option, is_declared, check): (_, _, _, Check) = if method.is("elicitation/create") {
            (&options.on_elicit, "onElicit", mode.is_null() || mode.is("form") || mode.is("url"), elicit_result)
        } else if method.is("sampling/createMessage") {
            (
                &options.on_sample,
                "onSample",
                params.get("tools").is_empty() || options.samples_with_tools,
                sample_result,
            )
        } else if method.is("roots/list") {
            (&options.roots, "roots", true, roots_result)
        } else if method.is("ping") {
            return Ok(done(Ok(object! {})));
        } else {
            (&None, "any option", true, sample_result)
        };
        let Some(handler) = handler else {
            let message = text!("The server asked for {}, and no handler was given in {}.", method, option);
            return Err(Error::config(message).with("rpcCode", METHOD_NOT_FOUND));
        };
        if !is_declared {
            let message = text!("The server's {} has a mode or tools that were not offered.", method);
            return Err(Error::protocol(message).with("rpcCode", INVALID_PARAMS));
        }
        if option == "onElicit" && mode.is("url") && !is_safe_to_open(params.text_or_empty("url")) {
            self.warn("Declined the server's request to open an address that is not HTTPS.");
            return Ok(done(Ok(object! { "action": "decline" })));
        }
        Ok(mapped(handler.ask(params.clone()), move |answer| {
            check(&params, answer?)?
                .ok_or_else(|| Error::config(text!("{} gave no valid answer to {}.", option, &method)))
        }))
    }
}

/// From a question's params and its handler's answer to the result; `None` if the answer is not valid.
type Check = fn(&Json, Json) -> Result<Option<Json>>;

fn is_safe_to_open(address: Text) -> bool {
    address.starts_with("http") && Url::parse(address).is_ok_and(|url| url.is_secure())
}

fn sample_result(_: &Json, answer: Json) -> Result<Option<Json>> {
    Ok(answer.has("content").then_some(answer))
}

fn roots_result(_: &Json, answer: Json) -> Result<Option<Json>> {
    if !answer.items().all(|root| root.text_or_empty("uri").starts_with("file://")) {
        return Err(invalid("roots", "objects whose `uri` starts with file://"));
    }
    Ok(answer.is_array().then(|| object! { "roots": answer }))
}

/// The schema's defaults fill in the fields that an accepted form leaves out.
fn elicit_result(params: &Json, answer: Json) -> Result<Option<Json>> {
    let action = answer.text_or_empty("action");
    let content = (action.is("accept") && !params.get("mode").is("url")).then(|| {
        let mut content = Object::from(&answer.get("content").without_nulls());
        for (name, field) in params.get("requestedSchema").get("properties").entries() {
            if content.member(&name).is_null() {
                content.set_member(&name, field.get("default").present().into());
            }
        }
        content
    });
    Ok(action.is_one_of("accept decline cancel").then(|| answer.with("content", content)))
}
