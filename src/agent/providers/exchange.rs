//! One turn over HTTP: sending, reading the stream, and trying again.

use super::draft::Draft;
use super::request::{api, build, credentials};
use super::{Api, Provider};
use crate::agent::limits::MAX_TURN_BYTES;
use crate::agent::{ModelRequest, Turn};
use crate::client::number_setting;
use crate::error::{redact, sample};
use crate::host::{BoxFuture, Chunk, Http, HttpRequest, Response, Shared, backoff, platform, unless};
use crate::limits::{MAX_MODEL_DELAY_MS, MAX_RETRIES, MODEL_TIMEOUT_MS};
use crate::transport::events::Parser;
use crate::{Code, Error, Json, Result, Text, object};

const FIRST_DELAY_MS: u64 = 500;
/// How much of the end of a body is kept, since that is where an error outside any event would be.
const TAIL_LENGTH: usize = 16_384;
/// Marks an error that another attempt may not meet.
const PASSING: &str = "isPassing";

struct Exchange<'a> {
    api: Api,
    http: Shared<dyn Http>,
    request: &'a ModelRequest<'a>,
    credentials: Json,
    timeout_ms: u64,
    give_up_at: u64,
}

pub(super) async fn respond(provider: &Provider, request: &ModelRequest<'_>) -> Result<Turn> {
    let (settings, options) = (&provider.settings, request.options);
    let api = api(settings)?;
    let no_http = || Error::config("A provider needs the `http` feature, or an `Http` of your own.");
    let exchange = Exchange {
        api,
        http: provider.http.clone().or_else(platform::http).ok_or_else(no_http)?,
        request,
        credentials: credentials(api, settings)?,
        timeout_ms: number_setting(settings, "timeoutMs", 1)?.unwrap_or(MODEL_TIMEOUT_MS),
        give_up_at: options.runtime.now().saturating_add(options.max_total_ms),
    };
    let retries = number_setting(settings, "maxRetries", 0)?.unwrap_or(MAX_RETRIES.into());
    let (mut failures, mut echoes) =
        (0, request.messages.items().any(|it| it.get("native").get("api").is(api.as_str())));
    loop {
        let mut draft = Draft::new(request);
        let Err(error) = exchange.attempt(build(api, settings, request, echoes)?, &mut draft).await else {
            return Ok(finish(api, draft));
        };
        if echoes && refuses_echo(&error) {
            echoes = false;
            options.on_warning.tell(error.and("Sending the history again without its reasoning.").message());
            continue;
        }
        let delay_ms =
            error.field("retryAfterMs").as_f64().map_or_else(|| backoff(FIRST_DELAY_MS, failures), |ms| ms as u64);
        let may_pass = error.field(PASSING).as_bool() == Some(true) && !draft.has_spoken();
        if !may_pass || u64::from(failures) >= retries || delay_ms > MAX_MODEL_DELAY_MS {
            return Err(error.with(PASSING, Json::default()));
        }
        failures += 1;
        request.emit(object! { "type": "retry", "delayMs": delay_ms, "message": error.message() });
        options.runtime.sleep(delay_ms).await;
    }
}

fn finish(api: Api, mut draft: Draft) -> Turn {
    draft.turn.end = draft.end.unwrap_or_default();
    (api.wire().finish)(&mut draft);
    Turn { native: draft.notes.with("api", api.as_str()).into(), ..draft.turn }
}

/// Signed reasoning is bound to its model, account, tools and earlier messages, any of which may have changed.
fn refuses_echo(error: &Error) -> bool {
    let names_it = ["thinking", "signature", "reasoning", "encrypted"].iter().any(|word| error.message().has(word));
    matches!(error.status(), Some(400 | 422)) && names_it
}

pub(super) fn passing(message: impl Into<crate::Text>) -> Error {
    Error::new(Code::Model, message).with(PASSING, true)
}

/// The state of a body that is being read.
struct Reader {
    parser: Parser,
    tail: Text,
    bytes: usize,
}

impl Exchange<'_> {
    async fn attempt(&self, request: HttpRequest, draft: &mut Draft<'_>) -> Result<()> {
        let url = request.url.clone();
        let sent = unless(self.silence(), self.http.send(request)).await.ok_or_else(|| self.timeout())?;
        let mut response = sent.map_err(|error| match error.code() {
            Code::Cors => Error::new(
                Code::Cors,
                format!("The browser blocks {url} (CORS). The model's server must allow this page's origin."),
            ),
            _ => self.broken(&error),
        })?;
        let parser = Parser::new(self.request.options.max_message_bytes);
        let mut reader = Reader { parser, tail: Text::default(), bytes: 0 };
        let is_ok = response.is_ok();
        while !draft.is_closed && (is_ok || reader.bytes < TAIL_LENGTH) {
            let chunk = match unless(self.silence(), response.body.chunk()).await {
                Some(Ok(chunk)) if self.now() < self.give_up_at => chunk,
                // The status says enough, even if its body never comes.
                _ if !is_ok => None,
                Some(Err(error)) => return Err(self.broken(&error)),
                _ => return Err(self.timeout()),
            };
            let has_ended = chunk.is_none();
            self.take(chunk, &mut reader, is_ok.then_some(draft))?;
            if has_ended {
                break;
            }
        }
        response.body.expect_end();
        if !is_ok {
            return Err(self.refusal(&response, reader.tail).and(&format!("The request went to {url}.")));
        }
        self.check_end(draft, &reader.tail, &response)
    }

    fn now(&self) -> u64 {
        self.request.options.runtime.now()
    }

    fn silence(&self) -> BoxFuture<'static, ()> {
        self.request.options.runtime.sleep(self.timeout_ms.min(self.give_up_at.saturating_sub(self.now())))
    }

    fn timeout(&self) -> Error {
        let (what, ms, option) = if self.now() >= self.give_up_at {
            ("'s turn took", self.request.options.max_total_ms, "the client's maxTotalMs")
        } else {
            (" was silent for", self.timeout_ms, "its timeoutMs")
        };
        Error::new(Code::Timeout, format!("The model{what} {ms} ms. Raise {option} if it needs longer."))
    }

    fn broken(&self, error: &Error) -> Error {
        let reason = redact(error.message().into(), &self.credentials);
        passing(format!("The model can't be reached. {reason}")).with("cause", error.field("cause"))
    }

    fn take(&self, chunk: Option<Chunk>, reader: &mut Reader, draft: Option<&mut Draft>) -> Result<()> {
        if let Some(chunk) = &chunk {
            reader.bytes = reader.bytes.saturating_add(chunk.bytes);
            if reader.bytes > MAX_TURN_BYTES {
                return Err(Error::new(Code::TooLarge, format!("The model's turn is over {MAX_TURN_BYTES} bytes.")));
            }
            if reader.tail.len() > TAIL_LENGTH * 2 {
                reader.tail = reader.tail.slice(reader.tail.len() - TAIL_LENGTH, reader.tail.len());
            }
            reader.tail.append(&chunk.text);
        }
        let Some(draft) = draft else { return Ok(()) };
        let Some(chunk) = chunk else {
            return reader.parser.finish().map_or(Ok(()), |event| self.read(&event.data, draft));
        };
        reader.parser.feed(chunk);
        while !draft.is_closed
            && let Some(event) = reader.parser.next_event()?
        {
            self.read(&event.data, draft)?;
        }
        Ok(())
    }

    fn read(&self, data: &Text, draft: &mut Draft) -> Result<()> {
        if data.starts_with("[DONE]") {
            // Some compatible servers never give a reason for the end. A call of theirs still has to parse.
            draft.end = draft
                .end
                .or((self.api == Api::Chat && (draft.has_spoken() || !draft.parts.is_empty())).then(Default::default));
            draft.is_closed = true;
            return Ok(());
        }
        // Skipping it could lose a piece of a call's arguments.
        let garbled = |_| {
            passing(format!("The model sent an event that is not JSON: {}", sample(data.clone(), &self.credentials)))
        };
        let event = match Json::parse(data) {
            Err(_) if !data.starts_with("{") => return Ok(()),
            event => event.map_err(garbled)?,
        };
        let flat = event.get("type").is("error").then(|| event.clone());
        match event.get("error").or(event.get("response").get("error")).or(flat.into()).present() {
            Some(error) => Err(self.reported("The model failed", &error)),
            None => (self.api.wire().read)(draft, &event, data),
        }
    }

    fn check_end(&self, draft: &Draft, tail: &Text, response: &Response) -> Result<()> {
        if draft.is_closed && draft.end.is_some() {
            return Ok(());
        }
        // Gemini ends a stream with bare JSON when it fails, and some servers send nothing else.
        let mut start = 0;
        while let Some(position) = tail.find("\n{", start) {
            start = position + 1;
        }
        let bare = Json::parse(&tail.slice(start, tail.len())).unwrap_or_default();
        match bare.get("error").present() {
            Some(error) => Err(self.reported("The model failed", &error)),
            None if draft.end.is_some() && self.api != Api::Anthropic => Ok(()),
            None if response.is_event_stream() => Err(passing("The model's stream ended before its turn did.")),
            None => {
                let body = sample(tail.clone(), &self.credentials);
                Err(Error::new(
                    Code::Model,
                    format!("The model's reply is no event stream. Check `baseUrl`. It was: {body}"),
                ))
            }
        }
    }

    /// The error for a provider's own `error` object.
    fn reported(&self, what: &str, error: &Json) -> Error {
        let said = sample(error.get("message").or(error.clone()).to_text(), &self.credentials);
        let data = Json::parse(&redact(error.stringify().unwrap_or_default(), &self.credentials)).unwrap_or_default();
        let kinds = [
            "overloaded_error",
            "api_error",
            "timeout_error",
            "rate_limit_error",
            "rate_limit_exceeded",
            "server_error",
        ];
        let may_pass =
            kinds.iter().any(|kind| is_kind(error, kind)) || error.count("code").is_some_and(is_passing_status);
        let seconds = |detail: Json| detail.string("retryDelay")?.strip_suffix('s')?.parse::<Json>().ok()?.as_f64();
        let delay_ms = error.get("details").items().find_map(seconds).map(|seconds| (seconds * 1000.0 + 0.5) as u64);
        passing(format!("{what}: {said}")).with(PASSING, may_pass).with("data", data).with("retryAfterMs", delay_ms)
    }

    /// The error for a status other than 2xx.
    fn refusal(&self, response: &Response, body: Text) -> Error {
        let status = response.status;
        if status < 400 {
            return Error::new(
                Code::Model,
                "The model's server redirects, and a key is never sent on. Correct `baseUrl`.",
            );
        }
        let parsed = Json::parse(&body).unwrap_or_else(|_| sample(body, &self.credentials).into());
        let reason = parsed.get("error").or(parsed.at(0).get("error")).or(parsed);
        let mut error = self.reported(&format!("The model's server answered {status}"), &reason).with("status", status);
        if matches!(status, 401 | 403) && self.credentials.keys().is_empty() {
            error = error.and("No `apiKey` was given.");
        }
        let header = |name| response.body.header(name).and_then(|value| Json::parse(&value).ok()).unwrap_or_default();
        let delay_ms =
            header("retry-after-ms").as_f64().map(|ms| ms as u64).or_else(|| response.retry_after_ms(self.now()));
        let may_pass = header("x-should-retry").as_bool().unwrap_or(is_passing_status(status.into()));
        let delay_ms = Json::from(delay_ms).or(error.field("retryAfterMs"));
        error.with(PASSING, may_pass && !is_kind(&reason, "insufficient_quota")).with("retryAfterMs", delay_ms)
    }
}

fn is_kind(error: &Json, kind: &str) -> bool {
    error.get("type").is(kind) || error.get("code").is(kind)
}

fn is_passing_status(status: u64) -> bool {
    matches!(status, 408 | 409 | 429 | 500..600)
}
