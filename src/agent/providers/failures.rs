//! A provider's failures as errors, and which of them may pass.

use crate::agent::shape::{Shape, parsed};
use crate::error::{redact, sample};
use crate::host::Response;
use crate::{Code, Error, Fate, Json, Text, text};

pub(super) const NO_REASON: &str = "The model failed, and gave no reason.";
const PASSING_KINDS: &str =
    "overloaded_error api_error timeout_error rate_limit_error rate_limit_exceeded server_error";

pub(super) fn model_error(message: impl Into<Text>) -> Error {
    Error::new(Code::Model, message.into())
}

/// An error that another attempt may not meet.
pub(super) fn outage(message: impl Into<Text>) -> Error {
    marked(model_error(message.into()), true)
}

/// A turn changes nothing until it is whole, so one that an outage broke counts as not run, and may be asked for again.
fn marked(error: Error, may_pass: bool) -> Error {
    error.with_fate(if may_pass { Fate::NotRun } else { Fate::Unknown })
}

/// The error for a connection that failed.
pub(super) fn broken(error: &Error, credentials: &Json) -> Error {
    let reason = redact(error.message().clone(), credentials);
    outage(text!("The model can't be reached. {}", reason)).with("cause", error.field("cause"))
}

/// The error for a provider's own `error` object, within a stream.
pub(super) fn reported(reason: &Json, credentials: &Json) -> Error {
    let may_pass = is_kind(reason, PASSING_KINDS) || is_passing_status(reason.count("code").unwrap_or(0));
    marked(quoted("The model failed".into(), reason, credentials), may_pass)
}

fn quoted(what: Text, reason: &Json, credentials: &Json) -> Error {
    let said = sample(reason.get("message").or(reason.clone()).to_text(), credentials);
    let data = parsed(&redact(reason.stringify().unwrap_or_default(), credentials));
    let delay_ms = reason.get("details").each(retry_delay_ms).at(0);
    model_error(text!("{}: {}", what, said)).with("data", data).with("retryAfterMs", delay_ms)
}

/// Google gives its wait as `{ retryDelay: "1.5s" }`.
fn retry_delay_ms(detail: Json) -> Json {
    let seconds = parsed(&detail.text_or_empty("retryDelay").replacing(&"s".into(), "")).as_f64();
    seconds.map(|seconds| (seconds * 1000.0 + 0.5) as u64).into()
}

/// The error for a status other than 2xx.
pub(super) fn refusal(response: &Response, body: &Text, credentials: &Json, now: u64) -> Error {
    let status = response.status;
    if status < 400 {
        return model_error("The model's server redirects, and a key is never sent on. Correct `baseUrl`.");
    }
    let whole = parsed(body).or(sample(body.clone(), credentials).into());
    let reason = whole.clone().listed().at(0).get("error").or(whole);
    let mut error =
        quoted(text!("The model's server answered {}", status), &reason, credentials).with("status", status);
    if matches!(status, 401 | 403) && credentials.keys().is_empty() {
        error = error.and("No `apiKey` was given.");
    }
    let asked_ms = Json::from(response.header("retry-after-ms")).as_count().or(response.retry_after_ms(now));
    if asked_ms.is_some() {
        error = error.with("retryAfterMs", asked_ms);
    }
    let advice = response.header("x-should-retry");
    let may_pass = advice.is("true") || (!advice.is("false") && is_passing_status(status.into()));
    marked(error, may_pass && !is_kind(&reason, "insufficient_quota"))
}

/// Whether the provider refused the request itself, with any of `words`.
pub(super) fn objects_to(error: &Error, words: &[&str]) -> bool {
    matches!(error.status(), Some(400 | 422)) && error.message().has_any(words)
}

fn is_kind(reason: &Json, kinds: &str) -> bool {
    reason.written("type").is_one_of(kinds) || reason.written("code").is_one_of(kinds)
}

fn is_passing_status(status: u64) -> bool {
    matches!(status, 408 | 409 | 429 | 500..600)
}
