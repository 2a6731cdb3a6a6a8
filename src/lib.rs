//! A Model Context Protocol client for web pages, edge runtimes and native programs, on any executor.

#![warn(missing_docs)]
// A panic in wasm takes every client on the page with it.
#![cfg_attr(not(test), deny(clippy::unwrap_used, clippy::expect_used, clippy::indexing_slicing, clippy::panic))]

#[cfg(feature = "agent")]
pub mod agent;

#[cfg(feature = "oauth")]
pub mod auth;

mod client;
mod error;
pub mod host;

#[cfg(feature = "hub")]
pub mod hub;

mod json;
pub mod limits;
#[cfg(not(target_arch = "wasm32"))]
pub mod native;
mod protocol;
#[cfg_attr(not(feature = "agent"), allow(dead_code))]
mod toolbox;
pub mod transport;
#[cfg(target_arch = "wasm32")]
mod web;

#[cfg(feature = "oauth")]
pub use auth::OAuth;
pub use client::{CallOptions, Change, Client, List, Options, Server, Subscription, Watch};
pub use error::{Code, Error, Fate, Result};
#[cfg(feature = "hub")]
pub use hub::Hub;
pub(crate) use json::text;
pub use json::{Array, Entries, Items, Json, Kind, Object, Text};
pub use protocol::{
    Content, Progress, Prompt, PromptResult, Resource, ResourceContents, ResourceTemplate, Revision, Tool, ToolResult,
};

/// Compiles the manual's examples.
#[cfg(all(doctest, feature = "cli"))]
#[doc = include_str!("../docs/rust.md")]
struct Manual;
