//! The hub and its config files, natively.
#![cfg(all(feature = "hub", feature = "stdio"))]

mod commands;
mod files;
mod properties;
