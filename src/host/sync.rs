//! Sharing and waiting. Natively these are thread-safe; in wasm, where values can't leave their thread, they aren't.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Poll, Waker};

pub use flavor::{BoxFuture, Sendable, Shareable, Shared};
use slab::Slab;

#[cfg(not(target_arch = "wasm32"))]
mod flavor {
    use std::sync::{Mutex, PoisonError};

    /// `Arc` natively, `Rc` in wasm.
    pub type Shared<T> = std::sync::Arc<T>;
    /// A boxed future, which natively is `Send`.
    pub type BoxFuture<'a, T> = futures::future::BoxFuture<'a, T>;
    /// `Send + Sync` natively, nothing in wasm.
    pub trait Shareable: Send + Sync {}
    impl<T: Send + Sync + ?Sized> Shareable for T {}
    /// `Send` natively, nothing in wasm.
    pub trait Sendable: Send {}
    impl<T: Send + ?Sized> Sendable for T {}

    pub(super) type Cell<T> = Mutex<T>;

    pub(super) fn open<T>(cell: &Cell<T>) -> impl std::ops::DerefMut<Target = T> {
        cell.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(target_arch = "wasm32")]
mod flavor {
    /// `Arc` natively, `Rc` in wasm.
    pub type Shared<T> = std::rc::Rc<T>;
    /// A boxed future, which natively is `Send`.
    pub type BoxFuture<'a, T> = futures::future::LocalBoxFuture<'a, T>;
    /// `Send + Sync` natively, nothing in wasm.
    pub trait Shareable {}
    impl<T: ?Sized> Shareable for T {}
    /// `Send` natively, nothing in wasm.
    pub trait Sendable {}
    impl<T: ?Sized> Sendable for T {}

    pub(super) type Cell<T> = std::cell::RefCell<T>;

    pub(super) fn open<T>(cell: &Cell<T>) -> impl std::ops::DerefMut<Target = T> {
        cell.borrow_mut()
    }
}

/// Shared mutable state. It is reached only inside a closure, so that it can't be held across an await.
#[derive(Default)]
pub(crate) struct Lock<T>(flavor::Cell<T>);

impl<T> Lock<T> {
    pub fn new(value: T) -> Self {
        Lock(flavor::Cell::new(value))
    }

    /// `access` must not call the caller's code, which may call back in.
    pub fn with<R>(&self, access: impl FnOnce(&mut T) -> R) -> R {
        access(&mut flavor::open(&self.0))
    }

    pub fn replace(&self, value: T) -> T {
        self.with(|current| std::mem::replace(current, value))
    }

    pub fn set(&self, value: T) {
        self.replace(value);
    }

    pub fn get(&self) -> T
    where
        T: Clone,
    {
        self.with(|value| value.clone())
    }
}

/// An event that happens once, and that any number of tasks can wait for.
#[derive(Clone, Default)]
pub struct Signal(Shared<Lock<SignalState>>);

#[derive(Default)]
struct SignalState {
    fired: bool,
    waiting: Slab<Waker>,
}

/// A place among a signal's waiters, given up on drop.
struct Waiter(Signal, Option<usize>);

impl Signal {
    /// A signal that has not fired.
    pub fn new() -> Self {
        Self::default()
    }

    /// Fires the signal, now and for good.
    pub fn fire(&self) {
        let before = self.0.replace(SignalState { fired: true, waiting: Slab::new() });
        before.waiting.iter().for_each(|(_, waker)| waker.wake_by_ref());
    }

    /// Whether it has fired.
    pub fn has_fired(&self) -> bool {
        self.0.with(|state| state.fired)
    }

    /// Completes once it has fired.
    pub fn fired(&self) -> BoxFuture<'static, ()> {
        let mut waiter = Waiter(self.clone(), None);
        Box::pin(poll_fn(move |context| waiter.poll(context.waker())))
    }
}

impl Waiter {
    fn poll(&mut self, waker: &Waker) -> Poll<()> {
        self.0.0.with(|state| {
            if state.fired {
                return Poll::Ready(());
            }
            match self.1.and_then(|key| state.waiting.get_mut(key)) {
                Some(known) => known.clone_from(waker),
                None => self.1 = Some(state.waiting.insert(waker.clone())),
            }
            Poll::Pending
        })
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        self.0.0.with(|state| self.1.and_then(|key| state.waiting.try_remove(key)));
    }
}

/// Runs `work` until `stop` completes. `None` means that it was stopped, and so dropped.
pub(crate) fn unless<'a, T>(
    mut stop: BoxFuture<'a, ()>,
    mut work: BoxFuture<'a, T>,
) -> impl Future<Output = Option<T>> + Unpin + use<'a, T> {
    poll_fn(move |context| match work.as_mut().poll(context) {
        Poll::Ready(output) => Poll::Ready(Some(output)),
        Poll::Pending => stop.as_mut().poll(context).map(|()| None),
    })
}

/// Completes when either of two futures does.
pub(crate) fn either<'a>(first: BoxFuture<'a, ()>, second: BoxFuture<'a, ()>) -> BoxFuture<'a, ()> {
    mapped(unless(second, first), drop)
}

/// Gives `convert` of what `work` gives. It is a fraction of the code of an async block or of `FutureExt::map`.
pub(crate) fn mapped<'a, T, U>(
    mut work: impl Future<Output = T> + Unpin + Sendable + 'a,
    mut convert: impl FnMut(T) -> U + Sendable + 'a,
) -> BoxFuture<'a, U> {
    Box::pin(poll_fn(move |context| Pin::new(&mut work).poll(context).map(&mut convert)))
}
