//! A child process as a [`Channel`]. Probing, cancelling and deciding to restart are the core's.

mod command;
mod lines;
mod process;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

use std::process::{ChildStdin, ChildStdout};
use std::time::{Duration, Instant};

pub use command::Command;
use futures::channel::oneshot;
use futures::future::{Either, select};
use futures::io::BufReader;
use futures::lock::Mutex;
use futures::{AsyncBufReadExt, AsyncWriteExt, FutureExt};
use lines::{Line, Lines};
use process::Process;
use system::Pipe;

use super::runtime::Background;
use crate::host::{BoxFuture, Listener, Lock, Runtime, Shared, backoff};
use crate::limits::MAX_MESSAGE_BYTES;
use crate::transport::{Channel, Connection, Incoming, Outgoing, Sink, TransportKind};
use crate::{Error, Fate, Json, Options, Result};

/// A server that lives this long is no longer held to be crashing.
const HEALTHY_LIFE: Duration = Duration::from_secs(10);
const FIRST_BACKOFF_MS: u64 = 100;
/// The wait stops growing at 1.6 s, well inside the deadline of the probe that waits for it.
const MOST_DOUBLINGS: u32 = 4;
const READ_BYTES: usize = 64 << 10;
/// A server that never pauses must not keep the background thread from other work.
const READS_BETWEEN_YIELDS: u32 = 16;
const MOST_WARNINGS: u32 = 10;
/// A line that is this far over the limit is taken to be endless.
const ENDLESS_LINE_BYTES: usize = 4 * MAX_MESSAGE_BYTES;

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
            let input = Shared::new(Input { process: process.clone(), pipe: Shared::new(Mutex::new(Some(stdin))) });
            let output = Output {
                pipe: BufReader::with_capacity(READ_BYTES, stdout),
                gone: process.gone.fired(),
                lines: Lines::new(self.max_message_bytes),
                warn: self.warn.clone(),
                input: input.clone(),
                reads: 0,
                warnings: 0,
            };
            Ok((input as _, Box::new(output) as _))
        })
    }
}

/// The server's standard input. Whoever holds the lock writes a whole line.
struct Input {
    process: Shared<Process>,
    pipe: Shared<Mutex<Option<Pipe<ChildStdin>>>>,
}

impl Input {
    fn hang_up(&self) {
        // If a write is stuck, the end of the process ends it.
        drop(self.pipe.try_lock().and_then(|mut pipe| pipe.take()));
        self.process.stop();
    }

    /// Writes `line`, all of it even if this future is dropped. The error says what became of it.
    async fn write(&self, line: Vec<u8>) -> Result<(), Fate> {
        let mut pipe = self.pipe.clone().lock_owned().await;
        if self.process.exited_at().is_some() {
            return Err(Fate::SessionGone);
        }
        let mut writing = Box::pin(async move {
            let pipe = pipe.as_mut().ok_or(Fate::SessionGone)?;
            let written = pipe.write(&line).await.or(Err(Fate::SessionGone))?;
            pipe.write_all(line.get(written..).unwrap_or_default()).await.or(Err(Fate::NotRun))?;
            pipe.flush().await.or(Err(Fate::NotRun))
        });
        if let Some(outcome) = writing.as_mut().now_or_never() {
            return outcome;
        }
        let (report, outcome) = oneshot::channel();
        Background.spawn(Box::pin(async move { _ = report.send(writing.await) }));
        outcome.await.unwrap_or(Err(Fate::Unknown))
    }
}

/// JSON text as one line. A raw line break in it can only be whitespace.
fn as_line(json: &str) -> Vec<u8> {
    let mut line = Vec::with_capacity(json.len() + 1);
    line.extend(json.bytes().map(|byte| if matches!(byte, b'\n' | b'\r') { b' ' } else { byte }));
    line.push(b'\n');
    line
}

impl Sink for Input {
    fn send<'a>(&'a self, message: &'a Outgoing) -> BoxFuture<'a, Result<Json>> {
        Box::pin(async move {
            match self.write(as_line(&message.body)).await {
                Ok(()) => Ok(self.process.secrets.clone()),
                Err(fate) => Err(self.process.failure("input").await.with_fate(fate)),
            }
        })
    }

    fn close(&self) -> BoxFuture<'_, ()> {
        self.hang_up();
        self.process.gone.fired()
    }
}

/// The server's standard output. Dropping it ends the server.
struct Output {
    pipe: BufReader<Pipe<ChildStdout>>,
    /// Ends the reading even if a process that has left the group still holds the pipe.
    gone: BoxFuture<'static, ()>,
    lines: Lines,
    warn: Listener,
    input: Shared<Input>,
    reads: u32,
    warnings: u32,
}

impl Output {
    async fn next_line(&mut self) -> Result<Line> {
        loop {
            if self.pipe.buffer().is_empty() {
                self.reads = self.reads.wrapping_add(1);
                if self.reads.is_multiple_of(READS_BETWEEN_YIELDS) {
                    futures_lite::future::yield_now().await;
                }
            }
            let (taken, line) = match select(self.pipe.fill_buf(), &mut self.gone).await {
                Either::Left((Ok(bytes), _)) if !bytes.is_empty() => self.lines.feed(bytes),
                _ => break,
            };
            self.pipe.consume_unpin(taken);
            if let Some(line) = line {
                return Ok(line);
            }
            if self.lines.overflow_bytes() > self.lines.limit().saturating_add(ENDLESS_LINE_BYTES) {
                return Err(Error::too_large(self.lines.limit()));
            }
        }
        match self.lines.finish() {
            // A line that the server's death cut short says less than its exit status does.
            Some(line @ (Line::Message(_) | Line::Noise(_))) => Ok(line),
            _ => Err(self.input.process.failure("output").await),
        }
    }

    fn skip(&mut self, what: impl FnOnce(&Process) -> String) {
        self.warnings = self.warnings.saturating_add(1);
        if self.warnings <= MOST_WARNINGS {
            let (process, is_last) = (&self.input.process, self.warnings == MOST_WARNINGS);
            let ending = if is_last { " (more such lines are skipped in silence)" } else { "" };
            (self.warn)(format!("Skipped a line from {} that is {}{ending}", process.name, what(process)).into());
        }
    }
}

impl Incoming for Output {
    fn next(&mut self) -> BoxFuture<'_, Result<Option<Json>>> {
        Box::pin(async move {
            loop {
                match self.next_line().await? {
                    Line::Message(message) => return Ok(Some(message)),
                    Line::BadAnswer { id, error } => return Err(error.with("requestId", id)),
                    Line::Oversized => self.skip(|_| "over maxMessageBytes".into()),
                    Line::Noise(line) => {
                        self.skip(|process| format!("not JSON-RPC: {}", process.quote(line.as_bytes()).excerpt(200)))
                    }
                }
            }
        })
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        self.input.hang_up();
    }
}
