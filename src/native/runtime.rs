//! Timers and background tasks that need nothing from the caller's executor.

use std::cell::RefCell;
use std::sync::{LazyLock, Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant, SystemTime};

use async_io::Timer;
use async_task::Runnable;
use futures::FutureExt;
use futures::future::Shared;

use crate::host::{BoxFuture, Runtime};

/// Runs background tasks on one thread, which starts with the first of them.
pub struct Background;

/// Each call sets a deadline that it seldom meets, and a timer of its own would wake the reactor's thread twice. So a
/// long sleep starts by waiting for a tick that all share, which is at most this far off.
const TICK: Duration = Duration::from_millis(500);

thread_local! {
    /// Inside [`run_woken_here`], the tasks that this thread has woken.
    static WOKEN: RefCell<Option<Vec<Runnable>>> = const { RefCell::new(None) };
}

impl Runtime for Background {
    fn now(&self) -> u64 {
        super::platform::unix_ms(SystemTime::now())
    }

    fn sleep(&self, ms: u64) -> BoxFuture<'static, ()> {
        let (now, span) = (Instant::now(), Duration::from_millis(ms));
        let tick = (span > TICK).then(|| next_tick(now));
        Box::pin(async move {
            if let Some(tick) = tick {
                tick.await;
            }
            now.checked_add(span).map_or_else(Timer::never, Timer::at).await;
        })
    }

    fn spawn(&self, task: BoxFuture<'static, ()>) {
        // A panic in a caller's callback then ends that task, and not the thread that all clients share.
        let (runnable, handle) = async_task::Builder::new().propagate_panic(true).spawn(|()| task, schedule);
        handle.detach();
        runnable.schedule();
    }
}

fn next_tick(now: Instant) -> Shared<Timer> {
    static NEXT: Mutex<Option<(Instant, Shared<Timer>)>> = Mutex::new(None);
    let mut next = NEXT.lock().unwrap_or_else(PoisonError::into_inner);
    next.take_if(|(time, _)| *time <= now);
    next.get_or_insert_with(|| (now + TICK, Timer::at(now + TICK).shared())).1.clone()
}

fn schedule(runnable: Runnable) {
    static QUEUE: LazyLock<mpsc::Sender<Runnable>> = LazyLock::new(|| {
        let (queue, tasks) = mpsc::channel::<Runnable>();
        std::thread::spawn(move || tasks.iter().for_each(|task| _ = task.run()));
        queue
    });
    let mut runnable = Some(runnable);
    // It fails while the thread is ending, and the queue then takes the task.
    _ = WOKEN.try_with(|woken| woken.borrow_mut().as_mut().map(|woken| woken.extend(runnable.take())));
    _ = runnable.map(|runnable| QUEUE.send(runnable));
}

/// Calls `wake`, and then runs the background tasks that it woke on this thread, which saves a hop to theirs.
#[cfg(feature = "stdio")]
pub fn run_woken_here<T>(wake: impl FnOnce() -> T) -> T {
    WOKEN.set(Some(Vec::new()));
    let outcome = wake();
    WOKEN.take().into_iter().flatten().for_each(|task| _ = task.run());
    outcome
}

/// Starts a thread that nobody joins.
#[cfg(any(feature = "http", feature = "stdio"))]
pub fn start_thread(name: &str, work: impl FnOnce() + Send + 'static) -> std::io::Result<()> {
    std::thread::Builder::new().name(name.into()).spawn(work).map(drop)
}

#[cfg(test)]
mod tests {
    use futures::channel::oneshot;
    use futures::executor::block_on;

    use super::*;

    #[test]
    fn no_sleep_ends_early_on_either_side_of_the_tick() {
        let sleeps = [1, 499, 501, 700].map(|ms| async move {
            let start = Instant::now();
            Background.sleep(ms).await;
            assert!(start.elapsed() >= Duration::from_millis(ms));
        });
        block_on(futures::future::join_all(sleeps));
        assert_eq!(Background.sleep(u64::MAX).now_or_never(), None);
    }

    #[test]
    fn a_task_that_panics_spares_the_others() {
        let (report, heard) = oneshot::channel();
        Background.spawn(Box::pin(async { panic!("a fault in a callback") }));
        Background.spawn(Box::pin(async { report.send("alive").unwrap() }));
        assert_eq!(block_on(heard), Ok("alive"));
    }
}
