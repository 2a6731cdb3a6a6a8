//! The host traits for native programs.

#[cfg(feature = "oauth")]
pub(crate) mod crypto;
pub(crate) mod platform;
mod runtime;
#[cfg(feature = "validate")]
mod validator;
