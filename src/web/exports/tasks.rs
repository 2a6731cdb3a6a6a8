//! Futures that the facade polls, each from an async function of its own.
//!
//! That keeps a task in the context of the request that started it, which Workers require, and puts every entry into
//! wasm inside one `try`, so that a trap can reject what is pending.

use std::cell::RefCell;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use slab::Slab;
use wasm_bindgen::prelude::*;

use super::callbacks::tell;
use crate::host::BoxFuture;
use crate::{Json, Result, object};

#[wasm_bindgen(module = "/src/web/host.js")]
extern "C" {
    fn releaser() -> JsValue;
}

pub(super) type TaskId = usize;

struct Task {
    future: BoxFuture<'static, Result<Json>>,
    waker: Waker,
}

thread_local! {
    /// A task is taken out while it is polled, since it may start others.
    static TASKS: RefCell<Slab<Option<Task>>> = const { RefCell::new(Slab::new()) };
    static DRIVER: RefCell<Json> = RefCell::default();
}

struct WakeById(TaskId);

impl Wake for WakeById {
    fn wake(self: Arc<Self>) {
        notify_driver("wake", self.0);
    }
}

fn notify_driver(event: &str, id: TaskId) {
    tell(&DRIVER.with_borrow(|driver| driver.get(event)), id.into());
}

/// Registers a future for the facade to poll.
pub(super) fn start(future: BoxFuture<'static, Result<Json>>) -> TaskId {
    TASKS.with_borrow_mut(|tasks| {
        tasks.insert(Some(Task { future, waker: Arc::new(WakeById(tasks.vacant_key())).into() }))
    })
}

pub(crate) fn spawn(task: BoxFuture<'static, ()>) {
    notify_driver("spawn", start(Box::pin(futures::FutureExt::map(task, |()| Ok(Json::default())))));
}

/// Takes the facade's `{ wake, spawn }`, and gives the function that cancels all timers and requests.
#[wasm_bindgen]
pub fn attach(driver: JsValue) -> JsValue {
    DRIVER.set(driver.into());
    releaser()
}

/// `{ value }` or `{ error }` once the task is over; until then, nothing.
#[wasm_bindgen]
pub fn poll(id: TaskId) -> JsValue {
    let Some(mut task) = TASKS.with_borrow_mut(|tasks| tasks.get_mut(id)?.take()) else { return JsValue::UNDEFINED };
    let Poll::Ready(outcome) = task.future.as_mut().poll(&mut Context::from_waker(&task.waker)) else {
        TASKS.with_borrow_mut(|tasks| tasks.get_mut(id).map(|place| *place = Some(task)));
        return JsValue::UNDEFINED;
    };
    drop(task);
    cancel(id);
    match outcome {
        Ok(value) => object! { "value": value },
        Err(error) => object! { "error": error.to_json() },
    }
    .into()
}

/// Drops the task, which cancels what it was doing.
#[wasm_bindgen]
pub fn cancel(id: TaskId) {
    drop(TASKS.with_borrow_mut(|tasks| tasks.try_remove(id)));
}
