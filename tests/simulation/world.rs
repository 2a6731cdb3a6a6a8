//! A single-threaded executor on a virtual clock, which runs its tasks in a seeded order.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use mcp_wasm_client::host::{BoxFuture, Runtime};

#[derive(Clone, Default)]
pub struct World {
    state: Arc<Mutex<State>>,
    /// A token for each stream, timer and task of the client, alive for as long as it is.
    held_by_client: Arc<Mutex<Vec<Token>>>,
}

type Token = (&'static str, std::sync::Weak<()>);

#[derive(Default)]
struct State {
    now: u64,
    timers_made: u64,
    timers: BTreeMap<(u64, u64), Waker>,
    spawned: Vec<BoxFuture<'static, ()>>,
}

struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}

struct Timer(World, (u64, u64));

impl Drop for Timer {
    fn drop(&mut self) {
        self.0.state.lock().unwrap().timers.remove(&self.1);
    }
}

impl World {
    pub fn start(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.state.lock().unwrap().spawned.push(Box::pin(task));
    }

    pub fn until(&self, time: u64) -> BoxFuture<'static, ()> {
        let mut state = self.state.lock().unwrap();
        state.timers_made += 1;
        let timer = Timer(self.clone(), (time, state.timers_made));
        Box::pin(poll_fn(move |context| {
            let timer = &timer;
            let mut state = timer.0.state.lock().unwrap();
            if state.now >= time {
                return Poll::Ready(());
            }
            state.timers.insert(timer.1, context.waker().clone());
            Poll::Pending
        }))
    }

    pub fn after(&self, ms: u64) -> BoxFuture<'static, ()> {
        self.until(self.now().saturating_add(ms))
    }

    pub fn hold(&self, what: &'static str) -> Arc<()> {
        let token = Arc::new(());
        self.held_by_client.lock().unwrap().push((what, Arc::downgrade(&token)));
        token
    }

    pub fn held(&self) -> Vec<&'static str> {
        let held = self.held_by_client.lock().unwrap();
        held.iter().filter(|(_, token)| token.strong_count() > 0).map(|(what, _)| *what).collect()
    }

    /// Runs until nothing can happen any more, and gives the number of tasks that are stuck.
    pub fn run(&self) -> usize {
        let mut tasks = Vec::new();
        loop {
            let spawned = std::mem::take(&mut self.state.lock().unwrap().spawned);
            tasks.extend(spawned.into_iter().map(|task| (task, Arc::new(Woken(true.into())))));
            let ready: Vec<_> = (0..tasks.len()).filter(|index| tasks[*index].1.0.load(Ordering::Relaxed)).collect();
            if let Some(index) = fastrand::choice(ready) {
                let (task, woken) = &mut tasks[index];
                woken.0.store(false, Ordering::Relaxed);
                if task.as_mut().poll(&mut Context::from_waker(&woken.clone().into())).is_ready() {
                    drop(tasks.swap_remove(index));
                }
                continue;
            }
            let mut state = self.state.lock().unwrap();
            let Some(((time, _), waker)) = state.timers.pop_first() else { return tasks.len() };
            assert!(time < 86_400_000, "still running after a day");
            state.now = state.now.max(time);
            waker.wake();
        }
    }
}

impl Runtime for World {
    fn now(&self) -> u64 {
        self.state.lock().unwrap().now
    }

    fn sleep(&self, ms: u64) -> BoxFuture<'static, ()> {
        let (token, timer) = (self.hold("timer"), self.after(ms));
        Box::pin(async move {
            timer.await;
            drop(token);
        })
    }

    fn spawn(&self, task: BoxFuture<'static, ()>) {
        let token = self.hold("task");
        self.start(async move {
            task.await;
            drop(token);
        });
    }
}
