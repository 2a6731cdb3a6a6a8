//! Awaits what `host.js` starts, on any executor.
//!
//! `JsFuture` would do, but it makes two closures for each promise and can't cancel it.

use std::cell::Cell;
use std::pin::Pin;
use std::task::{Context, Poll};

use wasm_bindgen::prelude::*;

use crate::Json;
use crate::host::{Bell, Registry, Shared};

#[wasm_bindgen(module = "/src/web/host.js")]
extern "C" {
    fn cancel(slot: i32);
    #[cfg(not(feature = "js"))]
    #[wasm_bindgen(js_name = onSettled)]
    fn on_settled(callback: &Closure<dyn Fn(usize, i32)>);
}

#[derive(Default)]
struct Slot {
    bell: Bell,
    outcome: Cell<Option<Result<Json, Json>>>,
}

thread_local! {
    static SLOTS: Registry<Slot> = const { Registry::new() };

    /// The npm package's facade passes an export instead.
    #[cfg(not(feature = "js"))]
    static ON_SETTLED: Closure<dyn Fn(usize, i32)> = {
        let callback = Closure::new(settle);
        on_settled(&callback);
        callback
    };
}

/// Takes the outcome of the work in `slot`, as [`Json::attempted`] reads it.
#[cfg_attr(feature = "js", wasm_bindgen)]
pub fn settle(slot: usize, outcome: i32) {
    let outcome = Json::attempted(outcome);
    if let Some(slot) = SLOTS.with(|slots| slots.get(slot)) {
        slot.outcome.set(Some(outcome));
        slot.bell.ring();
    }
}

/// The value of some work of the host's, or what it threw. Dropping it cancels the work.
pub(crate) struct Settled(usize, Shared<Slot>);

impl Settled {
    /// `start` gets the slot to hand to `host.js`.
    pub fn new(start: impl FnOnce(i32)) -> Self {
        let settled = Settled::reserve();
        start(settled.0 as i32);
        settled
    }

    fn reserve() -> Self {
        #[cfg(not(feature = "js"))]
        ON_SETTLED.with(|_| {});
        let slot = Shared::<Slot>::default();
        Settled(SLOTS.with(|slots| slots.insert(slot.clone())), slot)
    }
}

impl Future for Settled {
    type Output = Result<Json, Json>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        self.1.bell.listen(context);
        self.1.outcome.take().map_or(Poll::Pending, Poll::Ready)
    }
}

impl Drop for Settled {
    fn drop(&mut self) {
        // Before the slot is free, since cancelling runs the caller's listeners, which may start other work.
        cancel(self.0 as i32);
        SLOTS.with(|slots| slots.remove(self.0));
    }
}
