//! Many servers as one. `docs/hub.md` describes it.

mod config;
mod member;
mod names;
mod options;
#[cfg(feature = "agent")]
mod run;
mod status;

use std::future::poll_fn;
use std::task::Poll;

pub use config::{Config, Entry};
use member::{Common, Dial, Member};
pub use options::HubOptions;
use serde::Serialize;
pub use status::{ServerStatus, Status};

use crate::client::arguments_text;
use crate::host::{BoxFuture, Shared, Signal};
use crate::limits::FAREWELL_MS;
use crate::toolbox::Toolbox;
use crate::{CallOptions, Client, Error, Fate, Json, Object, Options, Result, Text, Tool, ToolResult, object};

#[cfg(doctest)]
#[doc = include_str!("../../docs/hub.md")]
struct GuideExamples;

const SNAPSHOT_VERSION: u64 = 1;

/// Many servers as one. Clones share it, and it ends when the last one is dropped.
///
/// ```no_run
/// # async fn example() -> mcp_wasm_client::Result<()> {
/// use mcp_wasm_client::{Hub, hub::Config, object};
///
/// let hub = Hub::connect(Config::read("mcp.json")?).await?;
/// let sum = hub.call_tool("maths__add", object! { "a": 25, "b": 75 }).await?;
/// hub.close().await;
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Hub(Shared<Owner>);

/// Background jobs hold the members, but not this, so that they don't keep a forgotten hub alive.
struct Owner {
    members: Vec<Shared<Member>>,
    common: Shared<Common>,
}

impl Drop for Owner {
    fn drop(&mut self) {
        self.common.closing.fire();
    }
}

impl Hub {
    /// Connects to every server, side by side. One that fails or is slow shows in [`Hub::servers`], and joins later.
    pub async fn connect(config: Config) -> Result<Hub> {
        Self::connect_with(config, HubOptions::new()).await
    }

    /// As [`Hub::connect`], with [`HubOptions`] or with the [`Options`] that all servers share.
    pub async fn connect_with(config: Config, options: impl Into<HubOptions>) -> Result<Hub> {
        let options = options.into();
        let (shared, adjust) = (options.shared.clone(), options.adjust.clone());
        let dial = move |entry: &Entry| {
            let (server, options) = match &adjust {
                Some(adjust) => adjust(entry, entry.server()?, shared.clone()),
                None => (entry.server()?, shared.clone()),
            };
            Ok((server, entry.options(options)?))
        };
        let mut entries = config.entries();
        for (name, _) in &options.borrowed {
            entries.retain(|entry| entry.name != *name);
            entries.push(Entry { name: name.clone(), path: &[], is_disabled: false, settings: Ok(Json::default()) });
        }
        Self::open(entries, options, Box::new(dial)).await
    }

    pub(crate) async fn open(entries: Vec<Entry>, options: HubOptions, dial: Box<dyn Dial>) -> Result<Hub> {
        let hub = Self::new(entries, options, dial)?;
        hub.refresh().await;
        for member in hub.members() {
            match member.status().status {
                Status::Connecting => member.warn("It has not answered yet. Its tools will join when it does."),
                Status::Failed if member.entry.settings.is_err() => member.announce(),
                _ => {}
            }
        }
        Ok(hub)
    }

    fn new(entries: Vec<Entry>, options: HubOptions, dial: Box<dyn Dial>) -> Result<Hub> {
        options.refuse_shared_credentials()?;
        let resume = &options.shared.resume;
        let snapshots = (resume.count("version") == Some(SNAPSHOT_VERSION)).then(|| resume.get("servers")).into();
        let common = Shared::new(Common { options, dial, snapshots, closing: Signal::new() });
        let (mut members, mut prefixes) = (Vec::new(), Object::new());
        for entry in entries {
            let mut member = Member::new(entry, &common);
            if !prefixes.get(&member.prefix).is_null() {
                member.entry.settings = Err(Error::config("Its tools would be named as another server's. Rename it."));
            }
            prefixes.set(&member.prefix, true);
            members.push(Shared::new(member));
        }
        Ok(Hub(Shared::new(Owner { members, common })))
    }

    fn members(&self) -> std::slice::Iter<'_, Shared<Member>> {
        self.0.members.iter()
    }

    pub(crate) fn closing(&self) -> &Signal {
        &self.0.common.closing
    }

    fn now(&self) -> u64 {
        self.options().runtime.now()
    }

    /// Has every server connect and list its tools, and waits for those that do so in time.
    fn refresh(&self) -> BoxFuture<'_, ()> {
        let started: Vec<_> =
            self.members().map(|member| (member, member.start_job(false), member.deadline())).collect();
        Box::pin(async move {
            for (member, own, deadline) in started {
                // Under steady use one job follows another, so only the one that was found is waited for.
                while member.is_busy() && member.deadline() == deadline && self.now() < deadline {
                    if member.pause(own.as_ref(), deadline).await.is_none() {
                        break;
                    }
                }
            }
        })
    }

    fn member(&self, name: &str) -> Result<&Shared<Member>> {
        self.members().find(|member| member.entry.name == name).ok_or_else(|| {
            let known = names::listed(&mut self.members().map(|member| member.entry.name.clone()));
            Error::config(format!("No server is named \"{name}\". The config has: {known}."))
        })
    }

    /// The server and its own name for a tool. `None` if no server is known to have it.
    fn route<'a>(&self, name: &'a str) -> Result<Option<(&Shared<Member>, &'a str)>> {
        if let Some(found) = self.members().find_map(|member| Some((member, name.strip_prefix(&member.prefix)?))) {
            return Ok(Some(found));
        }
        let has_it =
            |member: &&Shared<Member>| member.known_tools().items().any(|tool| tool.get("originalName").is(name));
        let owners: Vec<_> = self.members().filter(has_it).collect();
        if owners.len() > 1 {
            let choices = names::listed(&mut owners.iter().map(|owner| format!("{}{name}", owner.prefix)));
            return Err(not_run(format!("Several servers have \"{name}\". Call one of: {choices}.")));
        }
        Ok(owners.first().map(|owner| (*owner, name)))
    }

    fn unknown_tool(&self, name: &str) -> Error {
        if self.closing().has_fired() {
            return Error::closed();
        }
        let error = not_run(format!("No server has a tool named \"{name}\"."));
        let is_absent = |server: &ServerStatus| matches!(server.status, Status::Connecting | Status::Failed);
        match names::listed(&mut self.servers().into_iter().filter(is_absent).map(|server| server.name)) {
            absent if absent.is_empty() => error,
            absent => error.and(&format!("These are not connected: {absent}.")),
        }
    }

    /// The tools of every server that is up, each named `server__tool`, with `server` and `originalName` added.
    pub async fn list_tools(&self) -> Result<Vec<Tool>> {
        Ok(self.tools().await?.items().map(Tool::from).collect())
    }

    /// Calls `server__tool`, or a bare name that only one server has.
    pub async fn call_tool(&self, name: &str, arguments: impl Serialize) -> Result<ToolResult> {
        self.call_tool_with(name, arguments, CallOptions::new()).await
    }

    /// As [`Hub::call_tool`], with a timeout of its own or a progress callback.
    pub async fn call_tool_with(
        &self,
        name: &str,
        arguments: impl Serialize,
        options: CallOptions,
    ) -> Result<ToolResult> {
        let arguments = arguments_text(&Json::from_serialize(&arguments)?)?;
        self.call(name, arguments, &options).await.map(Into::into)
    }

    /// How each server is doing, in the config's order.
    pub fn servers(&self) -> Vec<ServerStatus> {
        self.members().map(|member| member.status()).collect()
    }

    /// One server's client, or at once the reason why it is not connected.
    pub fn server(&self, name: &str) -> Result<Client> {
        self.member(name)?.connected()
    }

    /// One server's client, however long it takes to become ready. A failed server is tried again now.
    pub async fn ready(&self, name: &str) -> Result<Client> {
        self.member(name)?.attempt(Member::is_ready, u64::MAX).await
    }

    /// What a later hub needs to skip the handshakes, for [`Options::resume`]. It holds no token.
    pub fn snapshot(&self) -> Json {
        let mut servers = Object::new();
        for member in self.members() {
            servers.set(&member.entry.name, member.client().as_ref().map(Client::snapshot));
        }
        object! { "version": SNAPSHOT_VERSION, "servers": servers }
    }

    /// Closes every server's client, side by side.
    pub async fn close(&self) {
        self.shut_down(false).await;
    }

    /// As [`Hub::close`], but the sessions stay open for a later resume.
    pub async fn close_keeping_sessions(&self) {
        self.shut_down(true).await;
    }

    pub(crate) async fn shut_down(&self, keep_sessions: bool) {
        self.closing().fire();
        let close = |client: Client| Box::pin(async move { client.state().close(keep_sessions).await });
        let owned = self.members().filter(|member| !member.is_borrowed);
        let mut closing: Vec<_> = owned.filter_map(|member| member.client()).map(close).collect();
        poll_fn(|context| {
            closing.retain_mut(|close| close.as_mut().poll(context).is_pending());
            if closing.is_empty() { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
        // A job that is still connecting holds a process or a socket until it has noticed.
        let give_up_at = self.now() + FAREWELL_MS / 4;
        while self.members().any(|member| member.is_busy()) && self.now() < give_up_at {
            self.options().runtime.sleep(1).await;
        }
    }
}

fn not_run(message: String) -> Error {
    Error::config(message).with_fate(Fate::NotRun)
}

impl Toolbox for Hub {
    fn tools(&self) -> BoxFuture<'_, Result<Json>> {
        Box::pin(async {
            self.refresh().await;
            if self.closing().has_fired() {
                return Err(Error::closed());
            }
            let mut tools = Vec::new();
            self.members().for_each(|member| tools.extend(member.offered_tools().items()));
            // A copy, so that a caller who changes a tool doesn't change where calls go.
            Ok(tools.into_iter().map(|tool| Json::from(Object::from(&tool))).collect())
        })
    }

    fn call<'a>(&'a self, name: &'a str, arguments: Text, options: &'a CallOptions) -> BoxFuture<'a, Result<Json>> {
        Box::pin(async move {
            let mut route = self.route(name)?;
            if route.is_none() {
                self.refresh().await;
                route = self.route(name)?;
            }
            let (member, tool) = route.ok_or_else(|| self.unknown_tool(name))?;
            if !member.allows(tool) {
                return Err(not_run(format!("The config leaves out the tool \"{name}\".")));
            }
            let limit_ms = options.timeout_ms.unwrap_or(u64::MAX).min(options.max_total_ms.unwrap_or(u64::MAX));
            let client = member.attempt(Member::has_client, self.now().saturating_add(limit_ms)).await?;
            client
                .call(tool, arguments, options)
                .await
                .inspect(|_| member.end_backoff())
                .map_err(|error| member.redacted(error))
        })
    }

    fn options(&self) -> &Options {
        &self.0.common.options.shared
    }
}
