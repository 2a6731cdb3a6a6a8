//! One turn over HTTP: sending, reading the stream, and trying again.

use super::draft::Draft;
use super::failures::{broken, model_error, objects_to, outage, refusal, reported};
use super::request::{Plan, address, api, credentials};
use super::{Api, Provider};
use crate::agent::limits::MAX_TURN_BYTES;
use crate::agent::shape::Shape;
use crate::agent::{End, ModelRequest, Turn, Usage};
use crate::client::number_setting;
use crate::error::sample;
use crate::host::{BoxFuture, Chunk, Http, Response, Shared, Work, backoff, platform, unless};
use crate::limits::{MAX_MODEL_DELAY_MS, MAX_RETRIES, MODEL_TIMEOUT_MS};
use crate::transport::events::Parser;
use crate::{Code, Error, Fate, Json, Result, Text, object, text};

const FIRST_DELAY_MS: u64 = 500;
/// How much of the end of a body is kept, since that is where an error outside any event would be.
const TAIL_LENGTH: usize = 16_384;

struct Exchange<'a> {
    request: &'a ModelRequest<'a>,
    plan: Plan,
    http: Shared<dyn Http>,
    timeout_ms: u64,
    give_up_at: u64,
    retries: u64,
    failures: u32,
}

/// One request, and what has come of it.
struct Attempt<'a> {
    exchange: &'a Exchange<'a>,
    draft: Draft<'a>,
    parser: Parser,
    tail: Text,
    bytes: usize,
}

pub(super) fn respond<'a>(provider: &'a Provider, request: &'a ModelRequest<'a>) -> BoxFuture<'a, Result<Turn>> {
    Box::pin(async move {
        let mut exchange = Exchange::new(provider, request)?;
        loop {
            let mut attempt = Attempt::new(&exchange);
            let Err(error) = attempt.run().await else { return Ok(attempt.finish()) };
            let has_spoken = attempt.draft.has_spoken();
            drop(attempt);
            if !exchange.gives_way(&error) {
                exchange.rest(error, has_spoken)?.await;
            }
        }
    })
}

impl<'a> Exchange<'a> {
    fn new(Provider { settings, http }: &Provider, request: &'a ModelRequest<'a>) -> Result<Box<Self>> {
        let timeout_ms = number_setting(settings, "timeoutMs", 1)?.unwrap_or(MODEL_TIMEOUT_MS);
        let retries = number_setting(settings, "maxRetries", 0)?.unwrap_or(MAX_RETRIES.into());
        let api = api(settings)?;
        let (credentials, url) = (credentials(api, settings)?, address(api, settings)?);
        let no_http = || Error::config("A provider needs the `http` feature, or an `Http` of your own.");
        let http = http.clone().or_else(platform::http).ok_or_else(no_http)?;
        let echoes = request.messages().items().any(|message| api.wrote(&message));
        let plan =
            Plan { api, url, credentials, settings: settings.clone(), conversation: (**request).clone(), echoes };
        let give_up_at = request.options.runtime.now().saturating_add(request.options.max_total_ms);
        Ok(Box::new(Exchange { request, plan, http, timeout_ms, give_up_at, retries, failures: 0 }))
    }

    /// Leaves out what the provider objects to, if the request can do without it.
    fn gives_way(&mut self, error: &Error) -> bool {
        let conversation = &mut self.plan.conversation;
        let has_wishes = conversation.has("temperature") || conversation.has("stopSequences");
        // Reasoning models take neither.
        let remedy = if has_wishes && objects_to(error, &["temperature", "stop"]) {
            *conversation = conversation.without("temperature").without("stopSequences");
            "Asking again without the server's temperature and stop sequences."
        // Signed reasoning is bound to its model, account, tools and earlier messages, any of which may have changed.
        } else if self.plan.echoes && objects_to(error, &["thinking", "signature", "reasoning", "encrypted"]) {
            self.plan.echoes = false;
            "Sending the history again without its reasoning."
        } else {
            return false;
        };
        self.request.options.on_warning.tell(error.clone().and(remedy).message());
        true
    }

    /// The wait before the next attempt, or `error` if there is to be none.
    fn rest(&mut self, error: Error, has_spoken: bool) -> Result<BoxFuture<'static, ()>> {
        let delay_ms = error.field("retryAfterMs").as_count().unwrap_or_else(|| backoff(FIRST_DELAY_MS, self.failures));
        let may_pass = error.fate() == Fate::NotRun && !has_spoken;
        if !may_pass || u64::from(self.failures) >= self.retries || delay_ms > MAX_MODEL_DELAY_MS {
            // Tools may have run before this turn, so the run as a whole is not one to repeat.
            return Err(error.with_fate(Fate::Unknown));
        }
        self.failures += 1;
        self.request.emit(object! { "type": "retry", "delayMs": delay_ms, "message": error.message() });
        Ok(self.request.options.runtime.sleep(delay_ms))
    }

    fn now(&self) -> u64 {
        self.request.options.runtime.now()
    }

    fn time_left_ms(&self) -> u64 {
        self.give_up_at.saturating_sub(self.now())
    }

    fn silence(&self) -> BoxFuture<'static, ()> {
        self.request.options.runtime.sleep(self.timeout_ms.min(self.time_left_ms()))
    }

    /// The error for a wait that ended in `failure`, or in nothing.
    fn interruption(&self, failure: Option<Error>) -> Error {
        let message = match failure {
            Some(error) if error.code() == Code::Cors => {
                let fix = "The model's server must allow this page's origin.";
                return Error::new(Code::Cors, text!("The browser blocks {} (CORS).", &self.plan.url)).and(fix);
            }
            Some(error) => return broken(&error, &self.plan.credentials),
            None if self.time_left_ms() == 0 => text!(
                "The model's turn took {} ms. Raise the client's maxTotalMs if it needs longer.",
                self.request.options.max_total_ms
            ),
            None => text!("The model was silent for {} ms. Raise its timeoutMs if it needs longer.", self.timeout_ms),
        };
        Error::new(Code::Timeout, message)
    }
}

impl<'a> Attempt<'a> {
    fn new(exchange: &'a Exchange<'a>) -> Self {
        let draft = Draft { audience: Some(exchange.request), ..Draft::default() };
        let parser = Parser::new(exchange.request.options.max_message_bytes);
        Attempt { exchange, draft, parser, tail: Text::default(), bytes: 0 }
    }

    fn run(&mut self) -> Work<'_> {
        Box::pin(async move {
            let exchange = self.exchange;
            let sending = exchange.http.send(exchange.plan.request()?);
            let sent = unless(exchange.silence(), sending).await;
            let mut response =
                sent.ok_or(None).and_then(|sent| sent.map_err(Some)).map_err(|it| exchange.interruption(it))?;
            while !self.draft.is_closed {
                let next = unless(exchange.silence(), response.body.chunk()).await;
                if !self.take(next, response.is_ok())? {
                    break;
                }
            }
            response.body.expect_end();
            self.check_end(&response).map(|()| Json::default())
        })
    }

    /// Takes what the wait for a chunk gave, and says whether to wait for another.
    fn take(&mut self, next: Option<Result<Option<Chunk>>>, is_ok: bool) -> Result<bool> {
        let chunk = match next {
            Some(Ok(chunk)) if self.exchange.time_left_ms() > 0 => chunk,
            // The status says enough, even if its body never comes.
            _ if !is_ok => None,
            next => return Err(self.exchange.interruption(next.and_then(Result::err))),
        };
        let Some(chunk) = chunk else {
            if let Some(event) = self.parser.finish() {
                self.read(&event.data)?;
            }
            return Ok(false);
        };
        self.bytes = self.bytes.saturating_add(chunk.bytes);
        if self.bytes > MAX_TURN_BYTES {
            return Err(Error::new(Code::TooLarge, text!("The model's turn is over {} bytes.", MAX_TURN_BYTES)));
        }
        if self.tail.len() > TAIL_LENGTH * 2 {
            self.tail = self.tail.tail(self.tail.len() - TAIL_LENGTH);
        }
        self.tail.append(&chunk.text);
        if !is_ok {
            return Ok(self.bytes < TAIL_LENGTH);
        }
        self.parser.feed(chunk);
        while !self.draft.is_closed
            && let Some(event) = self.parser.next_event()?
        {
            self.read(&event.data)?;
        }
        Ok(true)
    }

    fn read(&mut self, data: &Text) -> Result<()> {
        let (Plan { api, credentials, .. }, draft) = (&self.exchange.plan, &mut self.draft);
        let Ok(event) = Json::parse(data) else {
            // Skipping it could lose a piece of a call's arguments.
            if data.starts_with("{") {
                let data = sample(data.clone(), credentials);
                return Err(outage(text!("The model sent an event that is not JSON: {}", data)));
            }
            draft.is_closed = data.starts_with("[DONE]");
            // Some compatible servers never give a reason for the end. A call of theirs still has to parse.
            if draft.is_closed && *api == Api::Chat && (draft.has_spoken() || !draft.parts.is_empty()) {
                draft.end.get_or_insert(End::Done);
            }
            return Ok(());
        };
        let reason = event.get("error").or(event.get("response").get("error"));
        if !reason.is_null() || event.is_a("error") {
            return Err(reported(&reason.or(event), credentials));
        }
        (api.wire().read)(draft, &event, data)
    }

    fn check_end(&self, response: &Response) -> Result<()> {
        let (Plan { api, url, credentials, .. }, tail) = (&self.exchange.plan, &self.tail);
        if !response.is_ok() {
            let error = refusal(response, tail, credentials, self.exchange.now());
            return Err(error.and(text!("The request went to {}.", url)));
        }
        let has_end = self.draft.end.is_some();
        if self.draft.is_closed && has_end {
            return Ok(());
        }
        // Gemini ends a stream with bare JSON when it fails, and some servers send nothing else.
        let mut start = 0;
        while let Some(position) = tail.find("\n{", start) {
            start = position + 1;
        }
        Err(match Json::parse(&tail.tail(start)).unwrap_or_default().get("error").present() {
            Some(reason) => reported(&reason, credentials),
            None if has_end && *api != Api::Anthropic => return Ok(()),
            None if response.is_event_stream() => outage("The model's stream ended before its turn did."),
            None => model_error(text!(
                "The model's reply is no event stream. Check `baseUrl`. It was: {}",
                sample(tail.clone(), credentials)
            )),
        })
    }

    fn finish(&mut self) -> Turn {
        let (wire, draft) = (self.exchange.plan.api.wire(), &mut self.draft);
        (wire.finish)(draft);
        Turn {
            text: draft.text.clone(),
            calls: std::mem::take(&mut draft.calls).into(),
            end: if draft.has_refused { End::Refusal } else { draft.end.unwrap_or_default() },
            usage: Usage::read(&draft.usage, &wire.usage),
            native: std::mem::take(&mut draft.native).with("api", wire.name).into(),
        }
    }
}
