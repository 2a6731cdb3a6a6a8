//! Awaits what `host.js` starts, on any executor.
//!
//! `JsFuture` would do, but it makes two closures for each promise and can't cancel it.

use std::cell::RefCell;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use slab::Slab;
use wasm_bindgen::prelude::*;

use crate::Json;

#[wasm_bindgen(module = "/src/web/host.js")]
extern "C" {
    #[wasm_bindgen(js_name = onSettled)]
    fn on_settled(callback: &Closure<dyn Fn(usize)>);
    fn poll(cell: &JsValue, slot: usize) -> u8;
    fn outcome(cell: &JsValue) -> JsValue;
    fn release(cell: &JsValue);
}

thread_local! {
    static WAKERS: RefCell<Slab<Option<Waker>>> = const { RefCell::new(Slab::new()) };
    static ON_SETTLED: Closure<dyn Fn(usize)> = {
        let callback = Closure::new(|slot| {
            WAKERS.with_borrow_mut(|wakers| wakers.get_mut(slot)?.take()).into_iter().for_each(Waker::wake);
        });
        on_settled(&callback);
        callback
    };
}

/// The outcome of a cell from `host.js`. Dropping it cancels the work behind the cell.
pub(crate) struct Settled {
    cell: JsValue,
    slot: usize,
}

impl Settled {
    pub fn new(cell: JsValue) -> Self {
        ON_SETTLED.with(|_| {});
        Settled { cell, slot: WAKERS.with_borrow_mut(|wakers| wakers.insert(None)) }
    }
}

impl Future for Settled {
    /// The value, or what was thrown.
    type Output = Result<Json, Json>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        match poll(&self.cell, self.slot) {
            0 => {
                WAKERS.with_borrow_mut(|wakers| wakers.get_mut(self.slot)?.replace(context.waker().clone()));
                Poll::Pending
            }
            1 => Poll::Ready(Ok(outcome(&self.cell).into())),
            _ => Poll::Ready(Err(outcome(&self.cell).into())),
        }
    }
}

impl Drop for Settled {
    fn drop(&mut self) {
        WAKERS.with_borrow_mut(|wakers| wakers.try_remove(self.slot));
        release(&self.cell);
    }
}
