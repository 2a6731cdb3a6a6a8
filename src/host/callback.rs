//! The caller's functions.

use super::{BoxFuture, Sendable, Shareable, Shared, boxed};
use crate::{Json, Result};

/// A future that gives JSON or fails, as most work in this crate does.
pub type Work<'a> = BoxFuture<'a, Result<Json>>;

/// The future of an async callback: `Send` natively, anything in wasm.
pub trait Reply<T>: Future<Output = Result<T>> + Sendable + 'static {}
impl<T, F: Future<Output = Result<T>> + Sendable + 'static> Reply<T> for F {}

trait Function<R>: Shareable + 'static {
    fn call_with(&self, value: Json) -> R;
}

impl<R, F: Fn(Json) -> R + Shareable + 'static> Function<R> for F {
    fn call_with(&self, value: Json) -> R {
        self(value)
    }
}

/// A function that is told something. Clones share it.
#[derive(Clone)]
pub struct Listener(Shared<Box<dyn Function<()>>>);

impl Listener {
    /// Wraps a closure.
    pub fn new(listen: impl Fn(Json) + Shareable + 'static) -> Self {
        Listener(Shared::new(Box::new(listen)))
    }

    /// Calls it.
    pub fn tell(&self, value: impl Into<Json>) {
        self.0.call_with(value.into());
    }
}

/// An async function that is asked something. Clones share it.
#[derive(Clone)]
pub(crate) struct Handler(Shared<Box<dyn Function<Work<'static>>>>);

impl Handler {
    pub fn new(answer: impl Fn(Json) -> Work<'static> + Shareable + 'static) -> Self {
        Handler(Shared::new(Box::new(answer)))
    }

    pub fn from_async<F: Reply<Json>>(answer: impl Fn(Json) -> F + Shareable + 'static) -> Self {
        Self::new(move |question| boxed(answer(question)))
    }

    pub fn ask(&self, question: Json) -> Work<'static> {
        self.0.call_with(question)
    }
}

/// Work that is over already.
pub(crate) fn done(outcome: Result<Json>) -> Work<'static> {
    boxed(std::future::ready(outcome))
}
