//! What the core needs from the world: time, tasks and HTTP, as small traits with a default for each platform.

mod clock;
mod http;
mod sync;
mod url;

pub(crate) use clock::{Clock, backoff};
pub use http::{Body, Chunk, Http, HttpRequest, Lifetime, Response};
pub(crate) use http::{checked_headers, is_token};
pub use sync::{BoxFuture, Sendable, Shareable, Shared, Signal};
pub(crate) use sync::{Gate, Lock, unless};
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

/// A function of the caller's that is told something.
pub trait Listen: Fn(Json) + Shareable + 'static {}
impl<F: Fn(Json) + Shareable + 'static> Listen for F {}

/// A function of the caller's that is asked something. [`answer_with`] makes one from an async closure.
pub trait Answer: Fn(Json) -> BoxFuture<'static, Result<Json>> + Shareable + 'static {}
impl<F: Fn(Json) -> BoxFuture<'static, Result<Json>> + Shareable + 'static> Answer for F {}

/// A shared [`Listen`].
pub type Listener = Shared<dyn Listen>;
/// A shared [`Answer`].
pub type Handler = Shared<dyn Answer>;

/// The future of an async callback: `Send` natively, anything in wasm.
pub trait Reply<T>: Future<Output = Result<T>> + Sendable + 'static {}
impl<T, F: Future<Output = Result<T>> + Sendable + 'static> Reply<T> for F {}

/// Boxes an async closure as a [`Handler`].
pub fn answer_with<F: Reply<Json>>(handler: impl Fn(Json) -> F + Shareable + 'static) -> Handler {
    Shared::new(move |question| Box::pin(handler(question)) as BoxFuture<'static, _>)
}

/// Checks values against JSON Schemas.
pub trait Validator: Shareable + 'static {
    /// What is wrong with `value`, if anything. An error says that the schema is unusable.
    fn check<'a>(&'a self, schema: &'a Json, value: &'a Json) -> BoxFuture<'a, Result<Option<String>>>;
}
