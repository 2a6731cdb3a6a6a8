//! What native programs add: servers as child processes, and the host traits over threads and sockets.

#[cfg(feature = "oauth")]
pub(crate) mod crypto;
#[cfg(feature = "http")]
mod http;
pub(crate) mod platform;
mod runtime;
#[cfg(feature = "stdio")]
mod stdio;
#[cfg(feature = "validate")]
mod validator;

#[cfg(feature = "stdio")]
pub use stdio::Command;
