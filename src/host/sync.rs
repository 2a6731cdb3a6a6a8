//! Sharing and waiting. Natively these are thread-safe; in wasm, where values can't leave their thread, they aren't.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

pub use flavor::{BoxFuture, Sendable, Shareable, Shared, boxed};
use futures::FutureExt;

use super::Registry;

#[cfg(not(target_arch = "wasm32"))]
mod flavor {
    use std::sync::{Mutex, PoisonError};

    /// `Arc` natively, `Rc` in wasm.
    pub type Shared<T> = std::sync::Arc<T>;
    /// What [`boxed`] gives. Natively it is `Send`.
    pub type BoxFuture<'a, T> = futures::future::BoxFuture<'a, T>;

    /// Boxes a future, in the way that suits the platform.
    pub fn boxed<'a, T>(future: impl Future<Output = T> + Send + 'a) -> BoxFuture<'a, T> {
        Box::pin(future)
    }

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
    use std::pin::Pin;
    use std::task::{Context, Poll};

    use futures::future::{FutureExt, LocalBoxFuture};

    /// `Arc` natively, `Rc` in wasm.
    pub type Shared<T> = std::rc::Rc<T>;

    /// What [`boxed`] gives. A second box makes it one word, which takes a good deal less code at each `await`.
    pub struct BoxFuture<'a, T>(Box<LocalBoxFuture<'a, T>>);

    /// Boxes a future, in the way that suits the platform.
    pub fn boxed<'a, T>(future: impl Future<Output = T> + 'a) -> BoxFuture<'a, T> {
        BoxFuture::new(Box::pin(future))
    }

    impl<'a, T> BoxFuture<'a, T> {
        #[inline(never)]
        fn new(future: LocalBoxFuture<'a, T>) -> Self {
            BoxFuture(Box::new(future))
        }
    }

    impl<T> Future for BoxFuture<'_, T> {
        type Output = T;

        #[inline(never)]
        fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<T> {
            self.0.poll_unpin(context)
        }
    }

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
    pub const fn new(value: T) -> Self {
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

/// Wakes the one task that waits for something.
#[derive(Default)]
pub(crate) struct Bell(Lock<Option<Waker>>);

impl Bell {
    /// To be called before looking for that something, so that no ring is missed.
    pub fn listen(&self, context: &Context<'_>) {
        self.0.set(Some(context.waker().clone()));
    }

    pub fn ring(&self) {
        if let Some(waker) = self.0.replace(None) {
            waker.wake();
        }
    }
}

/// An event that happens once, and that any number of tasks can wait for.
#[derive(Clone, Default)]
pub struct Signal(Shared<SignalState>);

#[derive(Default)]
struct SignalState {
    fired: Lock<bool>,
    waiting: Registry<Bell>,
}

/// A place among a signal's waiters, given up on drop.
struct Waiter {
    signal: Signal,
    bell: Shared<Bell>,
    key: usize,
}

impl Signal {
    /// A signal that has not fired.
    pub fn new() -> Self {
        Self::default()
    }

    /// Fires the signal, now and for good.
    pub fn fire(&self) {
        self.0.fired.set(true);
        self.0.waiting.iter().for_each(|bell| bell.ring());
    }

    /// Whether it has fired.
    pub fn has_fired(&self) -> bool {
        self.0.fired.get()
    }

    /// Completes once it has fired.
    pub fn fired(&self) -> BoxFuture<'static, ()> {
        let bell = Shared::<Bell>::default();
        boxed(Waiter { signal: self.clone(), key: self.0.waiting.insert(bell.clone()), bell })
    }
}

impl Future for Waiter {
    type Output = ();

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        self.bell.listen(context);
        if self.signal.has_fired() { Poll::Ready(()) } else { Poll::Pending }
    }
}

impl Drop for Waiter {
    fn drop(&mut self) {
        self.signal.0.waiting.remove(self.key);
    }
}

/// Runs `work` until `stop` completes. `None` means that it was stopped. Both are dropped with this future.
pub(crate) fn unless<'a, T>(
    mut stop: BoxFuture<'a, ()>,
    mut work: BoxFuture<'a, T>,
) -> impl Future<Output = Option<T>> + Unpin + use<'a, T> {
    poll_fn(move |context| match work.poll_unpin(context) {
        Poll::Ready(output) => Poll::Ready(Some(output)),
        Poll::Pending => stop.poll_unpin(context).map(|()| None),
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
    boxed(poll_fn(move |context| work.poll_unpin(context).map(&mut convert)))
}

/// `work`, which keeps `held` from being dropped before it is.
pub(crate) fn holding<'a, T: 'a>(held: impl Sendable + 'a, work: BoxFuture<'a, T>) -> BoxFuture<'a, T> {
    mapped(work, move |output| {
        _ = &held;
        output
    })
}
