//! Many servers as one. `docs/hub.md` describes it.

pub(crate) mod config;
mod dispatch;
mod job;
mod member;
mod names;
mod options;
#[cfg(feature = "agent")]
mod run;
mod setup;
mod status;

pub use config::{Config, Entry};
use member::Member;
pub use options::HubOptions;
use serde::Serialize;
use setup::SNAPSHOT_VERSION;
pub(crate) use setup::{Common, Setup};
pub use status::{ServerStatus, Status};

use crate::host::{Shared, Signal, Work};
use crate::toolbox::{self, Toolbox};
use crate::{CallOptions, Client, Json, Object, Options, Result, Text, Tool, ToolResult, object};

#[cfg(doctest)]
#[doc = include_str!("../../docs/hub.md")]
struct GuideExamples;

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
        let hub = options.into().hub_for(&config)?;
        hub.start().await?;
        Ok(hub)
    }

    pub(crate) fn closing(&self) -> &Signal {
        &self.0.common.closing
    }

    pub(crate) fn statuses(&self) -> impl Iterator<Item = ServerStatus> {
        self.0.members.iter().map(|member| member.describe())
    }

    /// The tools of every server that is up, each named `server__tool`, with `server` and `originalName` added.
    pub async fn list_tools(&self) -> Result<Vec<Tool>> {
        Ok(self.list().await?.items().map(Tool::from).collect())
    }

    /// As [`Hub::list_tools`], from the lists that the servers gave last. It sends nothing.
    pub fn tools(&self) -> Vec<Tool> {
        self.offered_tools().items().map(Tool::from).collect()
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
        toolbox::call_serialized(self, name, arguments, options).await
    }

    /// How each server is doing, in the config's order.
    pub fn servers(&self) -> Vec<ServerStatus> {
        self.statuses().collect()
    }

    /// One server's client, or at once the reason why it is not connected.
    pub fn server(&self, name: &str) -> Result<Client> {
        self.client(&name.into())
    }

    /// One server's client, however long it takes to become ready. A failed server is tried again now.
    pub async fn ready(&self, name: &str) -> Result<Client> {
        self.await_ready(&name.into())?.await?;
        self.server(name)
    }

    /// What a later hub needs to skip the handshakes, for [`Options::resume`]. It holds no token.
    pub fn snapshot(&self) -> Json {
        let mut servers = Object::new();
        for member in &self.0.members {
            servers.set_member(&member.name, member.client().as_ref().map(Client::snapshot).into());
        }
        object! { "version": SNAPSHOT_VERSION, "servers": servers }
    }

    /// Closes every server's client, side by side.
    pub async fn close(&self) {
        _ = self.shut_down(false).await;
    }

    /// As [`Hub::close`], but the sessions stay open for a later resume.
    pub async fn close_keeping_sessions(&self) {
        _ = self.shut_down(true).await;
    }
}

impl Toolbox for Hub {
    fn tools(&self) -> Work<'_> {
        self.list()
    }

    fn call(&self, name: Text, arguments: Text, options: CallOptions) -> Work<'static> {
        self.dispatch(name, arguments, options)
    }

    fn options(&self) -> &Options {
        &self.0.common.options
    }
}
