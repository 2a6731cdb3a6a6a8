//! Tools by name, from one server or many: what the tool loop runs over.

use serde::Serialize;

use crate::client::{List, arguments_text};
use crate::host::{Shareable, Work};
use crate::{CallOptions, Client, Json, Options, Result, Text, ToolResult, object};

pub(crate) trait Toolbox: Shareable {
    /// An array of tools.
    fn tools(&self) -> Work<'_>;

    /// `arguments` is the JSON text of an object, and is sent as it stands.
    fn call(&self, name: Text, arguments: Text, options: CallOptions) -> Work<'static>;

    /// Where warnings go, and the runtime and HTTP to use.
    fn options(&self) -> &Options;
}

/// A call as the Rust API makes it.
pub(crate) async fn call_serialized(
    toolbox: &dyn Toolbox,
    name: &str,
    arguments: impl Serialize,
    options: CallOptions,
) -> Result<ToolResult> {
    let arguments = arguments_text(&Json::from_serialize(&arguments)?)?;
    toolbox.call(name.into(), arguments, options).await.map(Into::into)
}

impl Toolbox for Client {
    fn tools(&self) -> Work<'_> {
        self.state().list(List::Tools, &CallOptions::new())
    }

    fn call(&self, name: Text, arguments: Text, options: CallOptions) -> Work<'static> {
        self.state().call_tool(object! { "name": name }, arguments, &options)
    }

    fn options(&self) -> &Options {
        &self.state().options
    }
}
