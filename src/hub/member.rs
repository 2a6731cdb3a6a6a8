//! One server of a hub, and the background job that connects it and lists its tools.

use super::options::{HubOptions, label, uses_oauth};
use super::{Entry, ServerStatus, Status, names};
use crate::client::List;
use crate::error::redact;
use crate::host::{BoxFuture, Lock, Runtime, Shareable, Shared, Signal, backoff, unless};
use crate::limits::{COMMAND_CONNECT_TIMEOUT_MS, CONNECT_TIMEOUT_MS, JOB_LEASE_MS};
use crate::{CallOptions, Client, Code, Error, Fate, Json, Options, Result, Server, Text};

const FIRST_RETRY_MS: u64 = 250;
/// How often a job is looked at by those who didn't start it. Requests of a Worker must not wake each other.
const POLL_MS: u64 = 20;

/// Gives what one attempt to connect needs.
pub(crate) trait Dial: Fn(&Entry) -> Result<(Server, Options)> + Shareable + 'static {}
impl<F: Fn(&Entry) -> Result<(Server, Options)> + Shareable + 'static> Dial for F {}

/// What the members of a hub share.
pub(super) struct Common {
    pub options: HubOptions,
    pub dial: Box<dyn Dial>,
    /// The servers' snapshots by name.
    pub snapshots: Json,
    pub closing: Signal,
}

pub(super) struct Member {
    pub entry: Entry,
    pub prefix: String,
    /// Whether its client is the caller's to close.
    pub is_borrowed: bool,
    common: Shared<Common>,
    state: Lock<State>,
}

#[derive(Clone, Default)]
struct State {
    client: Option<Client>,
    /// The last list, under qualified names. It outlasts a failure, so that a bare name stays ambiguous.
    tools: Json,
    error: Option<Error>,
    failures: u32,
    retry_at: u64,
    /// Whether an attempt may ask a person to log in.
    may_prompt: bool,
    /// The number of the latest job.
    job: u32,
    started_at: u64,
    /// A job renews this while it lives, since a Worker can end a request without dropping its futures.
    leased_until: u64,
}

impl Member {
    pub fn new(entry: Entry, common: &Shared<Common>) -> Self {
        let client =
            common.options.borrowed.iter().find(|(name, _)| *name == entry.name).map(|(_, client)| client.clone());
        let (prefix, is_borrowed) = (names::prefix(&entry.name), client.is_some());
        Member {
            entry,
            prefix,
            is_borrowed,
            common: common.clone(),
            state: Lock::new(State { client, ..State::default() }),
        }
    }

    fn runtime(&self) -> &dyn Runtime {
        &*self.common.options.shared.runtime
    }

    fn setting(&self, key: &str) -> Json {
        self.entry.settings.as_ref().map(|settings| settings.get(key)).unwrap_or_default()
    }

    pub fn warn(&self, message: &str) {
        self.common.options.shared.on_warning.tell(format!("{}: {message}", self.entry.name));
    }

    /// `error` without what variables have put in the URL's path.
    pub fn redacted(&self, error: Error) -> Error {
        let Some(hidden) = self.setting("hidden").present() else { return error };
        let clean = Error::new(error.code(), redact(error.message().into(), &hidden)).with_fate(error.fate());
        error.to_json().entries().fold(clean, |clean, (field, value)| clean.with(&String::from(field), value))
    }

    /// Its client, unless someone has closed that.
    pub fn client(&self) -> Option<Client> {
        self.state.with(|state| state.client.clone()).filter(|client| !client.state().closing.has_fired())
    }

    /// Its client, or why there is none.
    pub fn connected(&self) -> Result<Client> {
        if self.common.closing.has_fired() {
            return Err(Error::closed());
        }
        self.client().ok_or_else(|| self.absence())
    }

    fn absence(&self) -> Error {
        let error = self.error().unwrap_or_else(|| Error::connection("It has not answered yet."));
        error.and(&format!("The server \"{}\" is not connected.", self.entry.name)).with_fate(Fate::NotRun)
    }

    pub fn has_client(&self) -> bool {
        self.client().is_some()
    }

    pub fn is_ready(&self) -> bool {
        self.has_client() && !self.offered_tools().is_null()
    }

    fn error(&self) -> Option<Error> {
        self.entry.settings.clone().err().or_else(|| self.state.get().error)
    }

    /// The tools of its last list, even if it has failed since.
    pub fn known_tools(&self) -> Json {
        self.state.get().tools
    }

    pub fn offered_tools(&self) -> Json {
        if self.error().is_some() { Json::default() } else { self.known_tools() }
    }

    /// Whether the entry's filters let the tool through.
    pub fn allows(&self, tool: &str) -> bool {
        let included = self.setting("includeTools");
        (included.is_null() || included.includes(tool)) && !self.setting("excludeTools").includes(tool)
    }

    pub fn status(&self) -> ServerStatus {
        let (error, client) = (self.error().filter(|_| !self.entry.is_disabled), self.client());
        let status = match error {
            Some(_) => Status::Failed,
            None if self.entry.is_disabled => Status::Disabled,
            None if self.known_tools().is_null() => Status::Connecting,
            None => Status::Ready,
        };
        ServerStatus {
            name: self.entry.name.clone(),
            status,
            error,
            protocol_version: client.as_ref().map(Client::protocol_version),
            transport: client.as_ref().map(Client::transport),
            server_info: client.as_ref().map(Client::server_info).into(),
            tool_count: self.offered_tools().len(),
        }
    }

    pub fn is_busy(&self) -> bool {
        self.state.get().leased_until > self.runtime().now()
    }

    /// When the latest job becomes too old to hold up the other servers.
    pub fn deadline(&self) -> u64 {
        let usual_ms = if self.setting("command").is_null() { CONNECT_TIMEOUT_MS } else { COMMAND_CONNECT_TIMEOUT_MS };
        let own_ms = self.setting("connectTimeoutMs").as_f64().map(|ms| ms as u64);
        self.state
            .get()
            .started_at
            .saturating_add(own_ms.or(self.common.options.connect_timeout_ms).unwrap_or(usual_ms))
    }

    /// Starts a job unless one is running, and gives the signal of its progress. A failed server first gets a rest,
    /// unless the caller asks for it by name.
    pub fn start_job(self: &Shared<Self>, is_by_name: bool) -> Option<Signal> {
        let now = self.runtime().now();
        let is_usable = self.entry.settings.is_ok() && !self.common.closing.has_fired();
        let job = self.state.with(|state| {
            (is_usable && state.leased_until <= now && (is_by_name || state.retry_at <= now)).then(|| {
                (state.job, state.started_at, state.leased_until) =
                    (state.job.wrapping_add(1), now, now + JOB_LEASE_MS);
                state.job
            })
        })?;
        let (member, over) = (self.clone(), Signal::new());
        let signal = over.clone();
        self.runtime().spawn(Box::pin(async move {
            let outcome = unless(member.hold_lease(job), member.work()).await;
            member.finish(job, outcome);
            over.fire();
        }));
        Some(signal)
    }

    /// Ends when the hub closes, or another job has taken over.
    fn hold_lease(&self, job: u32) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            while unless(self.common.closing.fired(), self.runtime().sleep(JOB_LEASE_MS / 4)).await.is_some() {
                let until = self.runtime().now() + JOB_LEASE_MS;
                if self.state.with(|state| (state.job == job).then(|| state.leased_until = until)).is_none() {
                    return;
                }
            }
        })
    }

    fn work(&self) -> BoxFuture<'_, Result<Json>> {
        Box::pin(async {
            let client = match self.client() {
                Some(client) => client,
                None if self.is_borrowed => return Err(Error::closed()),
                None => {
                    let (server, options) = self.dial()?;
                    let client = Client::connect_with(server, options).await?;
                    self.state.with(|state| state.client.replace(client.clone()));
                    // A client that has resumed knows its tools already.
                    if let Some(by_name) = client.snapshot().get("tools").present() {
                        return Ok(by_name.entries().map(|(_, tool)| tool).collect());
                    }
                    client
                }
            };
            client.state().list(List::Tools, &CallOptions::new()).await
        })
    }

    fn dial(&self) -> Result<(Server, Options)> {
        let (server, mut options) = (self.common.dial)(&self.entry)?;
        label(&mut options, &self.entry.name);
        let is_first = self.state.with(|state| {
            state.may_prompt = uses_oauth(&options);
            state.client.is_none()
        });
        options.resume = if is_first { self.common.snapshots.get(&self.entry.name) } else { Json::default() };
        Ok((server, options))
    }

    fn finish(&self, job: u32, outcome: Option<Result<Json>>) {
        let outcome = outcome
            .filter(|_| !self.common.closing.has_fired())
            .map(|listed| listed.map(|tools| self.qualify(&tools)).map_err(|error| self.redacted(error)));
        let now = self.runtime().now();
        let is_news = self.state.with(|state| {
            if state.job != job {
                return false;
            }
            state.leased_until = 0;
            outcome.is_some_and(|outcome| state.record(outcome, now))
        });
        if is_news {
            self.announce();
        }
    }

    pub fn announce(&self) {
        let status = self.status();
        if let Some(error) = &status.error {
            self.warn(&error.clone().and("Going on without this server.").to_string());
        }
        if let Some(listener) = &self.common.options.on_status {
            listener(status);
        }
    }

    fn qualify(&self, tools: &Json) -> Json {
        let (prefix, server) = (Text::from(self.prefix.as_str()), Json::from(&self.entry.name));
        let qualified = tools.items().filter_map(|tool| {
            let own_name = tool.text("name").filter(|name| self.allows(&String::from(name.clone())))?;
            let mut name = prefix.clone();
            name.append(&own_name);
            Some(Json::from(
                crate::Object::from(&tool).with("name", name).with("server", &server).with("originalName", own_name),
            ))
        });
        qualified.collect()
    }

    /// Waits a moment for the job. `own` is its signal, if the caller started it.
    pub fn pause(&self, own: Option<&Signal>, until: u64) -> impl Future<Output = Option<()>> + use<> {
        let left_ms = until.saturating_sub(self.runtime().now());
        unless(own.cloned().unwrap_or_default().fired(), self.runtime().sleep(left_ms.min(POLL_MS)))
    }

    /// Its client, once `is_enough` holds or one attempt to get there is over. It gives up at the time `until`.
    pub async fn attempt(self: &Shared<Self>, is_enough: fn(&Member) -> bool, until: u64) -> Result<Client> {
        let (mut own, mut has_waited) = (None, false);
        while !is_enough(self) && !self.common.closing.has_fired() {
            if !self.is_busy() {
                // A lease that has run out, unlike one that was given back, leaves no outcome to report.
                let has_outcome = has_waited && self.state.get().leased_until == 0;
                if has_outcome || self.entry.settings.is_err() {
                    return Err(self.absence());
                }
                own = self.start_job(true);
            }
            if self.runtime().now() >= until {
                let message = format!("The server \"{}\" did not connect within the call's time.", self.entry.name);
                return Err(Error::new(Code::Timeout, message).with_fate(Fate::NotRun));
            }
            self.pause(own.as_ref(), until).await;
            has_waited = true;
        }
        self.connected()
    }

    /// A call has shown that it works, so it needs no more rest.
    pub fn end_backoff(&self) {
        self.state.with(|state| state.retry_at = 0);
    }
}

impl State {
    /// Says whether the status has changed.
    fn record(&mut self, outcome: Result<Json>, now: u64) -> bool {
        match outcome {
            Ok(tools) => {
                let is_news = self.error.take().is_some() || self.tools.is_null() || self.tools.len() != tools.len();
                (self.tools, self.failures, self.retry_at) = (tools, 0, 0);
                is_news
            }
            Err(error) => {
                // Someone who has turned a login down is not asked again each time that tools are listed.
                let is_declined = self.may_prompt && error.code() == Code::Unauthorized;
                self.retry_at = if is_declined { u64::MAX } else { now + backoff(FIRST_RETRY_MS, self.failures) };
                self.failures = self.failures.saturating_add(1);
                let code = error.code();
                self.error.replace(error).is_none_or(|previous| previous.code() != code)
            }
        }
    }
}
