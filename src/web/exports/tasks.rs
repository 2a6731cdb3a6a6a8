//! Futures that the facade polls, each from an async function of its own.
//!
//! That keeps a task in the context of the request that started it, which Workers require, and puts every entry into
//! wasm inside one `try`, so that a trap can reject what is pending.

use std::cell::RefCell;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use futures::FutureExt;
use wasm_bindgen::prelude::*;

use crate::host::{BoxFuture, Registry, Shared, Work, mapped};
use crate::{Json, object};

#[wasm_bindgen(module = "/src/web/exports/driver.js")]
extern "C" {
    fn install(driver: JsValue) -> JsValue;
    #[wasm_bindgen(js_name = wakeTask)]
    fn wake_task(id: i32);
    #[wasm_bindgen(js_name = spawnTask)]
    fn spawn_task(id: i32);
}

pub(super) type TaskId = usize;

struct Task {
    work: RefCell<Work<'static>>,
    waker: Waker,
}

thread_local! {
    static TASKS: Registry<Task> = const { Registry::new() };
}

struct WakeById(TaskId);

impl Wake for WakeById {
    fn wake(self: Arc<Self>) {
        wake_task(self.0 as i32);
    }
}

/// Registers a future for the facade to poll.
pub(super) fn start(work: Work<'static>) -> TaskId {
    TASKS.with(|tasks| {
        let waker = Arc::new(WakeById(tasks.next_key())).into();
        tasks.insert(Shared::new(Task { work: work.into(), waker }))
    })
}

pub(crate) fn spawn(task: BoxFuture<'static, ()>) {
    spawn_task(start(mapped(task, |()| Ok(Json::default()))) as i32);
}

/// The glue calls a start function when it makes a new instance after a trap, even if the module has none.
#[wasm_bindgen(start)]
fn start_instance() {}

/// Takes the facade's `{ wake, spawn, settle }`, and gives the function that cancels all timers and requests.
#[wasm_bindgen]
pub fn attach(driver: JsValue) -> JsValue {
    install(driver)
}

/// `{ value }` or `{ error }` once the task is over; until then, nothing.
#[wasm_bindgen]
pub fn poll(id: TaskId) -> JsValue {
    let Some(task) = TASKS.with(|tasks| tasks.get(id)) else { return JsValue::UNDEFINED };
    let polled = task.work.borrow_mut().poll_unpin(&mut Context::from_waker(&task.waker));
    let Poll::Ready(outcome) = polled else { return JsValue::UNDEFINED };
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
    TASKS.with(|tasks| tasks.remove(id));
}
