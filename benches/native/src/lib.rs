//! The workloads, the same for every contender. Each runs in a fresh process, which prints one line of JSON.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use serde_json::{Map, Value, json};

pub const LARGE_BYTES: usize = 10_000_000;
pub const AT_ONCE: usize = 100;
const LARGE_CALLS: u32 = 10;
const WARM_UP: Duration = Duration::from_millis(100);
const MEASURED: Duration = Duration::from_millis(700);

#[allow(async_fn_in_trait)]
pub trait Contender {
    /// Calls a tool, and gives what `read` makes of the result's text.
    async fn call<T>(&self, tool: &'static str, arguments: Map<String, Value>, read: fn(&str) -> T) -> T;

    async fn add_many(&self, count: usize) {
        (0..count).map(|number| self.add(number)).collect::<FuturesUnordered<_>>().count().await;
    }

    async fn add(&self, number: usize) {
        assert_eq!(self.call("add", terms(number), str::parse).await, Ok(number + 1));
    }
}

pub fn terms(number: usize) -> Map<String, Value> {
    Map::from_iter([("a".into(), number.into()), ("b".into(), 1.into())])
}

pub fn server() -> PathBuf {
    std::env::current_exe().unwrap().with_file_name("server")
}

pub fn executor() -> String {
    std::env::args().nth(2).unwrap()
}

/// Runs the workload that the first argument names. `started` is when `main` began.
pub async fn measure(started: Instant, client: &impl Contender) {
    client.add(0).await;
    let value = match std::env::args().nth(1).unwrap().as_str() {
        "start" => started.elapsed().as_secs_f64() * 1e3,
        "serial" => per_second(async || client.add(7).await).await,
        "parallel" => per_second(async || client.add_many(AT_ONCE).await).await * AT_ONCE as f64,
        "large" => large_ms(client).await,
        other => panic!("unknown workload {other}"),
    };
    println!("{}", json!({ "value": value, "peak_mb": peak_mb() }));
}

async fn per_second(work: impl AsyncFn()) -> f64 {
    let rate_over = async |span| {
        let (start, mut count) = (Instant::now(), 0.0);
        while start.elapsed() < span {
            work().await;
            count += 1.0;
        }
        count / start.elapsed().as_secs_f64()
    };
    rate_over(WARM_UP).await;
    rate_over(MEASURED).await
}

async fn large_ms(client: &impl Contender) -> f64 {
    let fetch = async || assert_eq!(client.call("large", Map::new(), str::len).await, LARGE_BYTES);
    fetch().await;
    let start = Instant::now();
    for _ in 0..LARGE_CALLS {
        fetch().await;
    }
    (start.elapsed() / LARGE_CALLS).as_secs_f64() * 1e3
}

/// This process's peak resident memory, on Linux.
fn peak_mb() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes: f64 = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes * 1024.0 / 1e6)
}
