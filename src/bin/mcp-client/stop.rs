//! Ctrl-C and the other ways to be stopped. Servers are told and ended first, unless Ctrl-C comes a second time.

use std::pin::pin;
use std::sync::{LazyLock, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use async_signal::{Signal as OsSignal, Signals};
use futures::StreamExt;
use futures::future::{Either, select};
use mcp_wasm_client::host::Signal;

/// What a shell reports for a program that Ctrl-C ended.
pub const INTERRUPTED: u8 = 130;

/// The time for an orderly end, which never comes if the program is stuck on a pipe that nobody reads.
const GRACE: Duration = Duration::from_secs(8);

static QUIT: LazyLock<Signal> = LazyLock::new(Signal::new);
static EXIT_CODE: OnceLock<u8> = OnceLock::new();
static TURN: Mutex<Option<Signal>> = Mutex::new(None);

pub fn listen() -> std::io::Result<()> {
    let handled: &[_] = if cfg!(unix) { &[OsSignal::Int, OsSignal::Term, OsSignal::Hup] } else { &[OsSignal::Int] };
    let mut signals = Signals::new(handled)?;
    std::thread::spawn(move || {
        while let Some(Ok(signal)) = async_io::block_on(signals.next()) {
            match signal {
                OsSignal::Int if QUIT.has_fired() => std::process::exit(INTERRUPTED.into()),
                OsSignal::Int => interrupt(),
                other => quit(128 + other as u8),
            }
        }
    });
    Ok(())
}

/// Ends the current [`Turn`] or, outside one, the program.
pub fn interrupt() {
    match &*TURN.lock().unwrap_or_else(PoisonError::into_inner) {
        Some(turn) => turn.fire(),
        None => quit(INTERRUPTED),
    }
}

pub fn quit(exit_code: u8) {
    if EXIT_CODE.set(exit_code).is_ok() {
        std::thread::spawn(move || {
            std::thread::sleep(GRACE);
            std::process::exit(exit_code.into());
        });
    }
    QUIT.fire();
}

/// The code that [`quit`] was given, if it was called.
pub fn exit_code() -> Option<u8> {
    EXIT_CODE.get().copied()
}

/// Runs `work`, or drops it when the program is told to quit. Dropping a call cancels it on the server.
pub async fn unless_quit<T>(work: impl Future<Output = T>) -> Option<T> {
    unless(&QUIT, work).await
}

pub async fn unless<T>(signal: &Signal, work: impl Future<Output = T>) -> Option<T> {
    match select(pin!(signal.fired()), pin!(work)).await {
        Either::Left(_) => None,
        Either::Right((value, _)) => Some(value),
    }
}

/// One step of `shell` or `chat`. While it lasts, Ctrl-C ends it and not the program.
pub struct Turn(pub Signal);

impl Turn {
    pub fn begin() -> Turn {
        let signal = Signal::new();
        *TURN.lock().unwrap_or_else(PoisonError::into_inner) = Some(signal.clone());
        Turn(signal)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        *TURN.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }
}
