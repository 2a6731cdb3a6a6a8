//! Tools by name, from one server or many: what the tool loop runs over.

use crate::client::List;
use crate::host::{BoxFuture, Shareable};
use crate::{CallOptions, Client, Json, Options, Result, Text, object};

pub(crate) trait Toolbox: Shareable {
    /// An array of tools.
    fn tools(&self) -> BoxFuture<'_, Result<Json>>;

    /// `arguments` is the JSON text of an object, and is sent as it stands.
    fn call<'a>(&'a self, name: &'a str, arguments: Text, options: &'a CallOptions) -> BoxFuture<'a, Result<Json>>;

    /// Where warnings go, and the runtime and HTTP to use.
    fn options(&self) -> &Options;
}

impl Toolbox for Client {
    fn tools(&self) -> BoxFuture<'_, Result<Json>> {
        Box::pin(async { self.state().list(List::Tools, &CallOptions::new()).await })
    }

    fn call<'a>(&'a self, name: &'a str, arguments: Text, options: &'a CallOptions) -> BoxFuture<'a, Result<Json>> {
        Box::pin(self.state().call_tool(object! { "name": name }, arguments, options))
    }

    fn options(&self) -> &Options {
        &self.state().options
    }
}
