//! A child process as a [`Channel`]. Probing, cancelling and deciding to restart are the core's.

mod command;
mod input;
mod lines;
mod output;
mod process;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::time::{Duration, Instant};

pub use command::Command;
use input::Input;
use output::Output;
use process::Process;

use super::runtime::Background;
use crate::host::{BoxFuture, Listener, Lock, Runtime, Shared, backoff};
use crate::transport::{Channel, Connection, TransportKind};
use crate::{Options, Result};

/// A server that lives this long is no longer held to be crashing.
const HEALTHY_LIFE: Duration = Duration::from_secs(10);
const FIRST_BACKOFF_MS: u64 = 100;
/// The wait stops growing at 1.6 s, well inside the deadline of the probe that waits for it.
const MOST_DOUBLINGS: u32 = 4;

struct Stdio {
    command: Command,
    max_message_bytes: usize,
    warn: Listener,
    /// The latest run, and how many short ones came straight before it.
    latest: Lock<Option<(Shared<Process>, u32)>>,
}

impl Stdio {
    fn new(command: Command, options: &Options) -> Self {
        let (max_message_bytes, warn) = (options.max_message_bytes, options.on_warning.clone());
        Stdio { command, max_message_bytes, warn, latest: Lock::default() }
    }

    /// Waits until the last run has let go of its ports and files, and then out any backoff. Gives the short runs so far.
    async fn wait_to_restart(&self) -> u32 {
        let Some((process, short_runs)) = self.latest.get() else { return 0 };
        process.gone.fired().await;
        let exited_at = process.exited_at().unwrap_or_else(Instant::now);
        if exited_at - process.started_at >= HEALTHY_LIFE {
            return 0;
        }
        if let Some(earlier) = short_runs.checked_sub(1) {
            let wait_ms = backoff(FIRST_BACKOFF_MS, earlier.min(MOST_DOUBLINGS));
            Background.sleep(wait_ms.saturating_sub(exited_at.elapsed().as_millis() as u64)).await;
        }
        short_runs.saturating_add(1)
    }
}

impl Channel for Stdio {
    fn kind(&self) -> TransportKind {
        TransportKind::Stdio
    }

    fn open(&self) -> BoxFuture<'_, Result<Connection>> {
        Box::pin(async move {
            let short_runs = self.wait_to_restart().await;
            let (process, stdin, stdout) = Process::start(&self.command)?;
            self.latest.set(Some((process.clone(), short_runs)));
            let input = Shared::new(Input::new(process, stdin));
            let output = Output::start(stdout, input.clone(), self.max_message_bytes, self.warn.clone());
            let output = output.map_err(|cause| self.command.cannot_start(cause))?;
            Ok((input as _, Box::new(output) as _))
        })
    }
}
