//! Seeded runs that mix calls, aborts, timeouts, closes, expiries, restarts and cuts at any byte.
//!
//! `FUZZ_CASES` sets the number of seeds, and `SEED` the first.

mod server;
#[cfg(all(feature = "agent", feature = "hub", feature = "oauth"))]
mod times;
mod world;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::{Either, join_all, select};
use mcp_wasm_client::host::Runtime;
use mcp_wasm_client::{CallOptions, Client, Code, Json, Options, Watch, object};
use server::{Era, Server};
use world::World;

const URL: &str = "https://simulated.test/mcp";
const ERAS: [Era; 3] = [Era::Modern, Era::Session, Era::Sse];
/// Seeds that reach what the first few hundred don't: a channel that opens at the moment of `close`.
const RARE_SEEDS: [u64; 1] = [25_025];
const CALLS: u64 = 12;
const MAX_TOTAL_MS: u64 = 20_000;

fn for_each_seed<F: Future<Output = ()> + Send + 'static>(scenario: impl Fn(World) -> F) {
    let variable = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let first: u64 = variable("SEED", 0);
    for seed in (first..first + variable("FUZZ_CASES", 500)).chain(RARE_SEEDS) {
        fastrand::seed(seed);
        let world = World::default();
        world.start(scenario(world.clone()));
        let stuck = catch_unwind(AssertUnwindSafe(|| world.run()));
        assert!(matches!(stuck, Ok(0)), "SEED={seed} failed; stuck tasks: {:?}", stuck.ok());
    }
}

fn options(world: &World, server: &Server) -> Options {
    let options = Options::new().runtime(Arc::new(world.clone())).http(Arc::new(server.clone())).on_warning(|_| {});
    let world = world.clone();
    options.timeout(Duration::from_secs(8)).max_total(Duration::from_millis(MAX_TOTAL_MS)).on_elicit(move |_| {
        let thinking = world.after(fastrand::u64(..200));
        async {
            thinking.await;
            Ok(object! { "action": "accept" })
        }
    })
}

/// Calls a tool some time from now, and may give up on it. Records what the caller was told of each write.
async fn call(world: World, client: Client, n: u64, told: Arc<Mutex<Vec<(u64, bool)>>>) {
    world.after(fastrand::u64(..2_000)).await;
    let (name, started) = (if fastrand::bool() { "write" } else { "read" }, world.now());
    let options = CallOptions::new().timeout(Duration::from_millis(fastrand::u64(20..5_000)));
    let options = options.on_progress(move |report| assert_eq!(report.progress(), n as f64, "another call's progress"));
    let abort = world.after(if fastrand::u32(..5) == 0 { fastrand::u64(..300) } else { 10 * MAX_TOTAL_MS });
    let outcome = select(Box::pin(client.call_tool_with(name, object! { "n": n }, options)), abort).await;
    assert!(world.now() - started < 2 * MAX_TOTAL_MS, "a call outlived its deadline");
    let has_run = match outcome {
        Either::Left((Ok(result), _)) => {
            assert_eq!(result.text(), n.to_string(), "another call's answer");
            true
        }
        Either::Left((Err(error), _)) if !error.outcome_unknown() => false,
        _ => return,
    };
    told.lock().unwrap().extend((name == "write").then_some((n, has_run)));
}

async fn upset(world: World, server: Server) {
    world.after(fastrand::u64(..2_000)).await;
    let mut state = server.state.lock().unwrap();
    match fastrand::u32(..8) {
        0..3 if state.era != Era::Sse => state.expire_sessions(),
        0..7 => state.restart(),
        _ => {
            state.restart();
            state.era = fastrand::choice(ERAS).unwrap();
        }
    }
}

#[test]
fn every_call_settles_with_its_own_answer_no_write_runs_twice_and_close_leaves_nothing() {
    for_each_seed(|world| async move {
        let server = Server::new(&world, fastrand::choice(ERAS).unwrap());
        let fault_percent = fastrand::u32(..30);
        server.state.lock().unwrap().fault_percent = fault_percent / 4;
        let Ok(client) = Client::connect_with(URL, options(&world, &server)).await else {
            world.after(1).await;
            return assert_eq!(world.held(), [""; 0], "left by a failed connect");
        };
        server.state.lock().unwrap().fault_percent = fault_percent;
        _ = client.list_tools().await;
        let watch = Watch { tools: true, uris: vec!["a:b".into()], ..Watch::default() };
        let _subscription = if fastrand::bool() { client.subscribe(watch, |_| {}).await.ok() } else { None };

        let told = Arc::default();
        (0..fastrand::u32(..4)).for_each(|_| world.start(upset(world.clone(), server.clone())));
        let (calls, settled) = futures::FutureExt::remote_handle(join_all(
            (0..CALLS).map(|n| call(world.clone(), client.clone(), n, Arc::clone(&told))),
        ));
        world.start(calls);
        world.after(fastrand::u64(..if fastrand::bool() { 2_500 } else { 50_000 })).await;
        client.close().await;
        // Lets what `close` has woken run to its end.
        world.after(1).await;
        assert_eq!(world.held(), [""; 0], "left by close");
        assert_eq!(client.list_tools().await.unwrap_err().code(), Code::Closed);

        settled.await;
        let writes = server.state.lock().unwrap().writes.clone();
        let runs = |n| writes.iter().filter(|written| **written == n).count();
        assert!((0..CALLS).all(|n| runs(n) <= 1), "a write ran twice: {writes:?}");
        for (n, has_run) in told.lock().unwrap().iter() {
            assert_eq!(runs(*n) == 1, *has_run, "the caller was told the wrong outcome of write {n}");
        }
    });
}

#[test]
fn a_client_recovers_once_the_faults_stop() {
    for_each_seed(|world| async move {
        let server = Server::new(&world, fastrand::choice(ERAS).unwrap());
        let client = Client::connect_with(URL, options(&world, &server)).await.unwrap();
        server.state.lock().unwrap().fault_percent = 30;
        join_all((0..CALLS).map(|n| call(world.clone(), client.clone(), n, Arc::default()))).await;
        server.state.lock().unwrap().fault_percent = 0;
        server.state.lock().unwrap().restart();
        world.after(120_000).await;
        assert_eq!(client.call_tool("write", object! { "n": 99 }).await.unwrap().text(), "99");
        drop(client);
        world.after(1).await;
        assert_eq!(world.held(), [""; 0], "left by a dropped client");
    });
}

/// `value` with one part, at any depth, replaced by junk.
fn damaged(value: &Json) -> Json {
    let junk = [
        "null",
        "0",
        "-1e99",
        "true",
        "\"\"",
        "\"a\\r\\nb\"",
        "\"2025-03-26\"",
        "\"sse\"",
        "[]",
        "[[{}]]",
        "{}",
        "{\"x-mcp-header\":1}",
    ];
    match fastrand::choice(value.entries().collect::<Vec<_>>()) {
        Some((key, member)) if fastrand::u32(..8) > 0 => value.with(&key, damaged(&member)),
        _ => fastrand::choice(junk).unwrap().parse().unwrap(),
    }
}

#[test]
fn a_damaged_or_stale_snapshot_is_ignored_or_heals() {
    for_each_seed(|world| async move {
        let server = Server::new(&world, fastrand::choice(ERAS).unwrap());
        let client = Client::connect_with(URL, options(&world, &server)).await.unwrap();
        client.list_tools().await.unwrap();
        let snapshot = (0..fastrand::u32(..4)).fold(client.snapshot(), |snapshot, _| damaged(&snapshot));
        client.close_keeping_session().await;
        if fastrand::bool() {
            upset(world.clone(), server.clone()).await;
        }
        let client = Client::connect_with(URL, options(&world, &server).resume(snapshot.clone())).await.unwrap();
        let outcome = client.call_tool("write", object! { "n": 7 }).await.map(|result| result.text());
        assert_eq!(outcome.map_err(|error| format!("{error} with {snapshot}")).as_deref(), Ok("7"));
        assert_eq!(server.state.lock().unwrap().writes, [7]);
    });
}
