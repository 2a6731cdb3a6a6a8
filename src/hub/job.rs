//! The background job that connects one server and lists its tools, and the waits for it.

use super::member::Member;
use super::setup::{label, uses_oauth};
use crate::client::List;
use crate::host::{Shared, Signal, Work, backoff, boxed, unless};
use crate::limits::{COMMAND_CONNECT_TIMEOUT_MS, CONNECT_TIMEOUT_MS, FAREWELL_MS, JOB_LEASE_MS};
use crate::{Array, CallOptions, Client, Code, Error, Fate, Json, Result, text};

const FIRST_RETRY_MS: u64 = 250;
/// How often a job is looked at by those who didn't start it. Requests of a Worker must not wake each other.
const POLL_MS: u64 = 20;

/// A server's latest job, and when the next may start.
#[derive(Clone, Copy, Default)]
pub(super) struct Job {
    number: u32,
    started_at: u64,
    /// A job renews this while it lives, since a Worker can end a request without dropping its futures.
    /// It is 0 once the job is over.
    leased_until: u64,
    /// Whether it may ask a person to log in.
    may_prompt: bool,
    failures: u32,
    retry_at: u64,
}

/// What makes a wait for a job end early.
type Goal = fn(&Member) -> bool;

impl Member {
    /// Has it connect and list its tools, and waits while the job is young enough to hold up the other servers.
    pub fn refresh(self: &Shared<Self>) -> Work<'_> {
        let over = self.start_job(false);
        let usual_ms = if self.setting("command").is_null() { CONNECT_TIMEOUT_MS } else { COMMAND_CONNECT_TIMEOUT_MS };
        let limit_ms = self.setting("connectTimeoutMs").as_count().or(self.common.connect_timeout_ms);
        self.await_job(over, |_| false, self.job.get().started_at.saturating_add(limit_ms.unwrap_or(usual_ms)))
    }

    /// Waits until `goal` holds or one attempt to get there is over, for at most `limit_ms`.
    pub fn attempt(self: Shared<Self>, goal: Goal, limit_ms: u64) -> Work<'static> {
        boxed(async move {
            let (until, mut has_waited) = (self.common.now().saturating_add(limit_ms), false);
            loop {
                self.common.check_open()?;
                if goal(&self) {
                    return Ok(Json::default());
                }
                // A lease that has run out, unlike one that was given back, leaves no outcome to report.
                if !self.is_usable() || (has_waited && self.job.get().leased_until == 0) {
                    return Err(self.absence());
                }
                let over = self.start_job(true);
                if self.common.now() >= until {
                    let message = text!("The server \"{}\" did not connect within the call's time.", &self.name);
                    return Err(Error::new(Code::Timeout, message).with_fate(Fate::NotRun));
                }
                self.await_job(over, goal, until).await?;
                has_waited = true;
            }
        })
    }

    /// Closes its client, once the hub is closing.
    pub fn close(&self, keep_session: bool) -> Work<'_> {
        boxed(async move {
            if let Some(client) = self.client().filter(|_| !self.is_borrowed) {
                client.state().close(keep_session).await?;
            }
            // A job that is still connecting holds a process or a socket until it has noticed.
            self.await_job(Signal::new(), |_| false, self.common.now() + FAREWELL_MS / 4).await
        })
    }

    /// A call has shown that it works, so it needs no more rest.
    pub fn end_backoff(&self) {
        self.job.with(|job| job.retry_at = 0);
    }

    /// Waits until the running job is over, `goal` holds or the time is `until`.
    fn await_job(&self, over: Signal, goal: Goal, until: u64) -> Work<'_> {
        // Under steady use one job follows another, so only the one that was found is waited for.
        let number = self.job.get().number;
        boxed(async move {
            loop {
                let (job, now) = (self.job.get(), self.common.now());
                if job.number != number || job.leased_until <= now || until <= now || goal(self) {
                    return Ok(Json::default());
                }
                self.common.pause(&over, POLL_MS.min(until - now)).await;
            }
        })
    }

    /// Starts a job unless one is running. A failed server first gets a rest, unless the caller asks for it by name.
    /// The signal fires at the end of the job, if this call started it.
    fn start_job(self: &Shared<Self>, is_by_name: bool) -> Signal {
        let (now, over) = (self.common.now(), Signal::new());
        let may_start = self.is_usable() && !self.common.closing.has_fired();
        let started = self.job.with(|job| {
            (may_start && job.leased_until <= now && (is_by_name || job.retry_at <= now)).then(|| {
                (job.number, job.started_at, job.leased_until) = (job.number.wrapping_add(1), now, now + JOB_LEASE_MS);
                job.number
            })
        });
        if let Some(number) = started {
            self.common.options.runtime.spawn(boxed(self.clone().run_job(number, over.clone())));
        }
        over
    }

    /// Runs until it has an outcome, the hub closes or another job has taken over.
    async fn run_job(self: Shared<Self>, number: u32, over: Signal) {
        let common = &self.common;
        let mut work = self.connect_and_list();
        let outcome = loop {
            let outcome = unless(common.pause(&common.closing, JOB_LEASE_MS / 4), boxed(&mut work)).await;
            if common.closing.has_fired() || !self.set_lease(number, common.now() + JOB_LEASE_MS) {
                break None;
            }
            if outcome.is_some() {
                break outcome;
            }
        };
        drop(work);
        let is_news = outcome.is_some_and(|outcome| self.record(outcome));
        self.set_lease(number, 0);
        if is_news {
            self.announce();
        }
        over.fire();
    }

    /// `false` if the lease has passed to another job.
    fn set_lease(&self, number: u32, until: u64) -> bool {
        self.job.with(|job| (job.number == number).then(|| job.leased_until = until).is_some())
    }

    fn connect_and_list(&self) -> Work<'_> {
        boxed(async {
            if !self.has_client() {
                let client = self.dial()?;
                client.state().start().await?;
                let known = resumed_tools(&client);
                self.last_client.set(Some(client));
                if let Some(tools) = known {
                    return Ok(tools);
                }
            }
            let client = self.client().ok_or_else(Error::closed)?;
            client.state().list(List::Tools, &CallOptions::new()).await
        })
    }

    /// A client that is yet to be started.
    fn dial(&self) -> Result<Client> {
        if self.is_borrowed {
            return Err(Error::closed());
        }
        let (server, mut options) = self.common.setup.dial(&self.entry)?;
        label(&mut options, &self.name, self.setting("hidden"));
        self.job.with(|job| job.may_prompt = uses_oauth(&options));
        options.resume = self.last_client.get().is_none().then(|| self.common.snapshot_of(&self.name)).into();
        Client::new(server, options)
    }

    /// Says whether the status has changed.
    fn record(&self, outcome: Result<Json>) -> bool {
        match outcome {
            Ok(listed) => {
                let mut allowed = Array::new();
                for tool in listed.items() {
                    if tool.text("name").is_some_and(|name| self.allows(&name)) {
                        allowed.push(tool);
                    }
                }
                let (count, previous) = (allowed.len(), self.tools.replace(allowed.into()));
                self.job.with(|job| (job.failures, job.retry_at) = (0, 0));
                self.error.replace(None).is_some() || previous.is_null() || previous.len() != count
            }
            Err(error) => {
                let (code, now) = (error.code(), self.common.now());
                self.job.with(|job| {
                    // Someone who has turned a login down is not asked again each time that tools are listed.
                    let is_declined = job.may_prompt && code == Code::Unauthorized;
                    job.retry_at = if is_declined { u64::MAX } else { now + backoff(FIRST_RETRY_MS, job.failures) };
                    job.failures = job.failures.saturating_add(1);
                });
                self.error.replace(Some(self.redacted(error))).is_none_or(|previous| previous.code() != code)
            }
        }
    }
}

/// A client that has resumed knows its tools already.
fn resumed_tools(client: &Client) -> Option<Json> {
    let by_name = client.state().options.resume.has("tools").then(|| client.snapshot())?.get("tools").present()?;
    Some(by_name.entries().map(|(_, tool)| tool).collect())
}
