//! The protocol's vocabulary and its pure rules. Nothing here does I/O.

pub(crate) mod headers;
mod revision;
pub(crate) mod rpc;
mod types;

pub use revision::Revision;
pub use types::{
    Content, Progress, Prompt, PromptResult, Resource, ResourceContents, ResourceTemplate, Tool, ToolResult,
};
