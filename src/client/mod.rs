//! The client for one server.
//!
//! A call goes from [`Client`] to its feature's file, then through `call` (deadlines), `rounds` (input and tasks),
//! `retry` and `exchange` to the transport.

mod cache;
mod call;
mod exchange;
mod inbound;
mod lists;
mod negotiate;
mod options;
mod retry;
mod rounds;
mod session;
mod shutdown;
mod snapshot;
mod state;
mod stream;
mod subscriptions;
#[cfg(feature = "tasks")]
mod tasks;
mod tools;

pub use call::CallOptions;
pub use lists::List;
pub use options::{Options, Server};
#[cfg_attr(not(feature = "agent"), allow(unused_imports))]
pub(crate) use options::{invalid, millis, number_setting, setting, size_setting};
use serde::Serialize;
pub(crate) use state::State;
pub use subscriptions::{Change, Subscription, Watch};
pub(crate) use tools::arguments_text;

use crate::host::{Listener, Shareable, Shared};
use crate::protocol::{Prompt, PromptResult, Resource, ResourceContents, ResourceTemplate, Tool, ToolResult};
use crate::transport::TransportKind;
use crate::{Json, Result, Revision, object};

/// A connection to one MCP server. Clones share it, and it ends when the last one is dropped.
///
/// Dropping a call's future cancels the call, on the server too.
#[derive(Clone)]
pub struct Client(Shared<Owner>);

/// Background tasks hold the state, but not this, so that they don't keep a forgotten client alive.
struct Owner(Shared<State>);

impl Drop for Owner {
    fn drop(&mut self) {
        self.0.abandon();
    }
}

impl Client {
    /// Connects to a URL or a command, and finds its revision and transport.
    pub async fn connect(server: impl Into<Server>) -> Result<Client> {
        Self::connect_with(server, Options::new()).await
    }

    /// As [`Client::connect`], with options.
    pub async fn connect_with(server: impl Into<Server>, options: Options) -> Result<Client> {
        let client = Client::new(server.into(), options)?;
        client.state().start().await?;
        Ok(client)
    }

    /// A client whose state is yet to be started.
    pub(crate) fn new(server: Server, options: Options) -> Result<Client> {
        Ok(Client(Shared::new(Owner(State::new(server, options)?))))
    }

    pub(crate) fn state(&self) -> &Shared<State> {
        &self.0.0
    }

    /// The server's name and version, as it reports them.
    pub fn server_info(&self) -> Json {
        self.state().description().get("serverInfo")
    }

    /// What the server says that it can do.
    pub fn capabilities(&self) -> Json {
        self.state().session().capabilities()
    }

    /// The server's advice to a model.
    pub fn instructions(&self) -> Option<String> {
        self.state().description().string("instructions")
    }

    /// The revision in use.
    pub fn protocol_version(&self) -> Revision {
        self.state().session().revision.get()
    }

    /// The transport in use.
    pub fn transport(&self) -> TransportKind {
        self.state().session().kind
    }

    async fn list<T: From<Json>>(&self, list: List) -> Result<Vec<T>> {
        Ok(self.state().list(list, &CallOptions::new()).await?.items().map(T::from).collect())
    }

    /// Every tool, all pages joined.
    pub async fn list_tools(&self) -> Result<Vec<Tool>> {
        self.list(List::Tools).await
    }

    /// Every resource, all pages joined.
    pub async fn list_resources(&self) -> Result<Vec<Resource>> {
        self.list(List::Resources).await
    }

    /// Every resource template, all pages joined.
    pub async fn list_resource_templates(&self) -> Result<Vec<ResourceTemplate>> {
        self.list(List::ResourceTemplates).await
    }

    /// Every prompt, all pages joined.
    pub async fn list_prompts(&self) -> Result<Vec<Prompt>> {
        self.list(List::Prompts).await
    }

    /// Calls a tool with anything that serializes to an object, or `()` for no arguments.
    pub async fn call_tool(&self, name: &str, arguments: impl Serialize) -> Result<ToolResult> {
        self.call_tool_with(name, arguments, CallOptions::new()).await
    }

    /// As [`Client::call_tool`], with a timeout of its own or a progress callback.
    pub async fn call_tool_with(
        &self,
        name: &str,
        arguments: impl Serialize,
        options: CallOptions,
    ) -> Result<ToolResult> {
        crate::toolbox::call_serialized(self, name, arguments, options).await
    }

    /// Reads a resource.
    pub async fn read_resource(&self, uri: &str) -> Result<Vec<ResourceContents>> {
        let result = self.request("resources/read", object! { "uri": uri }).await?;
        Ok(result.get("contents").items().map(Into::into).collect())
    }

    /// Fills in a prompt.
    pub async fn get_prompt(&self, name: &str, arguments: impl Serialize) -> Result<PromptResult> {
        let params = object! { "name": name, "arguments": Json::from_serialize(&arguments)?.present() };
        self.request("prompts/get", params).await.map(Into::into)
    }

    /// Suggestions for an argument of a prompt (`ref/prompt`) or a resource template (`ref/resource`).
    pub async fn complete(&self, reference: Json, argument: &str, typed: &str) -> Result<Vec<String>> {
        let params = object! { "ref": reference, "argument": object! { "name": argument, "value": typed } };
        let values = self.request("completion/complete", params).await?.get("completion").get("values");
        Ok(values.items().map(|value| value.to_text().into()).collect())
    }

    /// Sends any request.
    pub async fn request(&self, method: &str, params: Json) -> Result<Json> {
        self.request_with(method, params, CallOptions::new()).await
    }

    /// As [`Client::request`], with a timeout of its own or a progress callback.
    pub async fn request_with(&self, method: &str, params: Json, options: CallOptions) -> Result<Json> {
        self.state().request(method.into(), params, &options)?.await
    }

    /// One of the lists as an array, with a timeout of its own.
    pub async fn list_with(&self, list: List, options: CallOptions) -> Result<Json> {
        self.state().list(list, &options).await
    }

    /// Sends any notification, such as `notifications/roots/list_changed`.
    pub async fn notify(&self, method: &str, params: Json) -> Result<()> {
        self.state().notify(method.into(), params).await.map(drop)
    }

    /// Calls `listener` for each change that `watch` names, until the subscription is dropped.
    pub async fn subscribe(
        &self,
        watch: Watch,
        listener: impl Fn(Change) + Shareable + 'static,
    ) -> Result<Subscription> {
        let listener = Listener::new(move |change| listener(Change::from(change)));
        let subscription = Subscription::new(self, watch.into(), listener)?;
        subscription.open().await?;
        Ok(subscription)
    }

    /// What a later client needs to skip the handshake, for [`Options::resume`]. It holds no token.
    pub fn snapshot(&self) -> Json {
        self.state().snapshot()
    }

    /// Settles pending calls, ends the server's session and releases everything.
    pub async fn close(&self) {
        _ = self.state().close(false).await;
    }

    /// As [`Client::close`], but the session stays open for a later resume.
    pub async fn close_keeping_session(&self) {
        _ = self.state().close(true).await;
    }
}
