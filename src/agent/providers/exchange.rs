//! One turn over HTTP: sending, waiting, and trying again.

use super::Provider;
use super::failures::{broken, objects_to};
use super::reading::Reading;
use super::request::{Plan, address, api, credentials};
use crate::agent::{ModelRequest, Turn};
use crate::client::number_setting;
use crate::host::{BoxFuture, Http, backoff, boxed, unless};
use crate::limits::{MAX_MODEL_DELAY_MS, MAX_RETRIES, MODEL_TIMEOUT_MS};
use crate::{Code, Error, Fate, Result, object, text};

const FIRST_DELAY_MS: u64 = 500;

struct Exchange<'a> {
    request: &'a ModelRequest<'a>,
    plan: Plan<'a>,
    http: &'a dyn Http,
    timeout_ms: u64,
    give_up_at: u64,
    retries: u64,
    failures: u32,
}

pub(super) fn respond<'a>(provider: &'a Provider, request: &'a ModelRequest<'a>) -> BoxFuture<'a, Result<Turn>> {
    boxed(async move {
        let mut exchange = Exchange::new(provider, request)?;
        loop {
            let outcome = exchange.attempt().await;
            let Err(error) = outcome else { return outcome };
            let delay_ms = if exchange.gives_way(&error) { 0 } else { exchange.delay_ms(error)? };
            request.options.runtime.sleep(delay_ms).await;
        }
    })
}

impl<'a> Exchange<'a> {
    fn new(Provider { settings, http }: &'a Provider, request: &'a ModelRequest<'a>) -> Result<Self> {
        let no_http = || Error::config("A provider needs the `http` feature, or an `Http` of your own.");
        let http = http.as_deref().ok_or_else(no_http)?;
        let timeout_ms = number_setting(settings, "timeoutMs", 1)?.unwrap_or(MODEL_TIMEOUT_MS);
        let retries = number_setting(settings, "maxRetries", 0)?.unwrap_or(MAX_RETRIES.into());
        let api = api(settings)?;
        let (credentials, url) = (credentials(api, settings)?, address(api, settings)?);
        let echoes = request.messages().items().any(|message| api.wrote(&message));
        let plan = Plan { api, url, credentials, settings, conversation: (**request).clone(), echoes };
        let give_up_at = request.options.runtime.now().saturating_add(request.options.max_total_ms);
        Ok(Exchange { request, plan, http, timeout_ms, give_up_at, retries, failures: 0 })
    }

    fn attempt(&self) -> BoxFuture<'_, Result<Turn>> {
        boxed(async move {
            let sending = self.http.send(self.plan.request()?);
            let sent = unless(self.silence(), sending).await.ok_or_else(|| self.timeout())?;
            let mut reading = Reading::new(&self.plan, self.request, sent.map_err(|error| self.unreachable(error))?);
            let mut outcome = Ok(());
            while outcome.is_ok() && reading.wants_more() {
                outcome = match unless(self.silence(), reading.response.body.chunk()).await {
                    Some(Ok(chunk)) if self.time_left_ms() > 0 => reading.take(chunk),
                    // The status says enough, even if its body never comes.
                    _ if !reading.response.is_ok() => break,
                    Some(Err(error)) => Err(self.unreachable(error)),
                    _ => Err(self.timeout()),
                };
            }
            reading.conclude(outcome, self.now())
        })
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
    fn delay_ms(&mut self, error: Error) -> Result<u64> {
        let delay_ms = error.field("retryAfterMs").as_count().unwrap_or_else(|| backoff(FIRST_DELAY_MS, self.failures));
        let may_pass = error.fate() == Fate::NotRun;
        if !may_pass || u64::from(self.failures) >= self.retries || delay_ms > MAX_MODEL_DELAY_MS {
            // Tools may have run before this turn, so the run as a whole is not one to repeat.
            return Err(error.with_fate(Fate::Unknown));
        }
        self.failures += 1;
        self.request.emit(object! { "type": "retry", "delayMs": delay_ms, "message": error.message() });
        Ok(delay_ms)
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

    fn unreachable(&self, error: Error) -> Error {
        if error.code() != Code::Cors {
            return broken(&error, &self.plan.credentials);
        }
        let url = &self.plan.url;
        Error::new(
            Code::Cors,
            text!("The browser blocks {} (CORS). The model's server must allow this page's origin.", url),
        )
    }

    fn timeout(&self) -> Error {
        let message = if self.time_left_ms() == 0 {
            let limit = self.request.options.max_total_ms;
            text!("The model's turn took {} ms. Raise the client's maxTotalMs if it needs longer.", limit)
        } else {
            text!("The model was silent for {} ms. Raise its timeoutMs if it needs longer.", self.timeout_ms)
        };
        Error::new(Code::Timeout, message)
    }
}
