//! Timers and background tasks that need nothing from the caller's executor.

use std::sync::Once;
use std::time::{Duration, SystemTime};

use async_executor::Executor;

use crate::host::{BoxFuture, Runtime};

/// The default [`Runtime`]. It runs background tasks on one thread, which starts with the first of them.
pub struct Background;

static EXECUTOR: Executor<'static> = Executor::new();
static STARTED: Once = Once::new();

impl Runtime for Background {
    fn now(&self) -> u64 {
        super::platform::unix_ms(SystemTime::now())
    }

    fn sleep(&self, ms: u64) -> BoxFuture<'static, ()> {
        let timer = async_io::Timer::after(Duration::from_millis(ms));
        Box::pin(async {
            timer.await;
        })
    }

    fn spawn(&self, task: BoxFuture<'static, ()>) {
        STARTED
            .call_once(|| drop(std::thread::spawn(|| async_io::block_on(EXECUTOR.run(std::future::pending::<()>())))));
        EXECUTOR.spawn(task).detach();
    }
}

/// Starts a thread that nobody joins.
#[cfg(any(feature = "http", feature = "stdio"))]
pub fn start_thread(name: &str, work: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
    std::thread::Builder::new().name(name.into()).spawn(work).map(drop)
}
