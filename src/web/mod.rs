//! The host traits over the web platform, and with the `js` feature the exports behind the npm package.

mod connections;
#[cfg(feature = "oauth")]
pub(crate) mod crypto;
#[cfg(feature = "js")]
mod exports;
mod fetch;
pub(crate) mod platform;
mod promise;
