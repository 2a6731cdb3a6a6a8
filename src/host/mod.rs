//! What the core needs from the world: time, tasks and HTTP, as small traits with a default for each platform.

mod callback;
mod clock;
mod gate;
mod http;
mod registry;
mod sync;
mod url;

pub(crate) use callback::{Handler, done};
pub use callback::{Listener, Reply, Work};
pub(crate) use clock::{Clock, backoff};
pub(crate) use gate::Gate;
pub use http::{Body, Chunk, Http, HttpRequest, Lifetime, Response};
pub(crate) use http::{checked_headers, is_token};
pub(crate) use registry::Registry;
pub(crate) use sync::{Bell, Lock, either, holding, mapped, unless};
pub use sync::{BoxFuture, Sendable, Shareable, Shared, Signal, boxed};
pub use url::Url;

#[cfg(not(target_arch = "wasm32"))]
pub(crate) use crate::native::platform;
#[cfg(target_arch = "wasm32")]
pub(crate) use crate::web::platform;
use crate::{Json, Result};

/// Time and background work. Tests supply a virtual one.
pub trait Runtime: Shareable + 'static {
    /// Milliseconds since 1970.
    fn now(&self) -> u64;

    /// Completes after `ms` milliseconds. Dropping it releases the timer.
    fn sleep(&self, ms: u64) -> BoxFuture<'static, ()>;

    /// Runs `task` in the background.
    fn spawn(&self, task: BoxFuture<'static, ()>);
}

/// Checks values against JSON Schemas.
pub trait Validator: Shareable + 'static {
    /// What is wrong with `value`, if anything. An error says that the schema is unusable.
    fn check<'a>(&'a self, schema: &'a Json, value: &'a Json) -> BoxFuture<'a, Result<Option<String>>>;
}
