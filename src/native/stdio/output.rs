//! A server's standard output. A thread reads and parses it, so that no server's flood or large answer delays another.

use std::io::{self, BufRead, BufReader, ErrorKind};
use std::process::ChildStdout;

use async_channel::{Receiver, Sender};
use futures::future::{Either, select};

use super::input::Input;
use super::lines::{Line, Lines};
use super::process::{LAST_WORDS_MS, Process};
use crate::error::Origin;
use crate::host::{BoxFuture, Listener, Runtime, Shared};
use crate::limits::MAX_MESSAGE_BYTES;
use crate::native::runtime::{Background, run_woken_here, start_thread};
use crate::transport::Incoming;
use crate::{Error, Json, Result};

const READ_BYTES: usize = 64 << 10;
/// Messages that are read ahead of the client.
const QUEUED_MESSAGES: usize = 4;
const MOST_WARNINGS: u32 = 10;
/// A line that is this far over the limit is taken to be endless.
const ENDLESS_LINE_BYTES: usize = 4 * MAX_MESSAGE_BYTES;

/// Dropping it ends the server.
pub struct Output {
    messages: Receiver<Result<Json>>,
    /// Ends the reading even if a process that has left the group still holds the pipe.
    given_up: BoxFuture<'static, ()>,
    input: Shared<Input>,
}

impl Output {
    pub fn start(pipe: ChildStdout, input: Shared<Input>, limit: usize, warn: Listener) -> io::Result<Output> {
        let (queue, messages) = async_channel::bounded(QUEUED_MESSAGES);
        let (process, gone) = (input.process.clone(), input.process.gone.fired());
        let given_up = Box::pin(async {
            gone.await;
            Background.sleep(LAST_WORDS_MS).await;
        });
        let output = Output { messages, given_up, input };
        start_thread("mcp-read", move || Reader { process, queue, warn, warnings: 0 }.run(pipe, limit))?;
        Ok(output)
    }
}

impl Incoming for Output {
    fn next(&mut self) -> BoxFuture<'_, Result<Option<Json>>> {
        Box::pin(async move {
            let received = std::pin::pin!(self.messages.recv());
            match select(received, &mut self.given_up).await {
                Either::Left((Ok(message), _)) => message.map(Some),
                _ => Err(self.input.process.failure("output").await),
            }
        })
    }
}

impl Drop for Output {
    fn drop(&mut self) {
        self.input.hang_up();
    }
}

struct Reader {
    process: Shared<Process>,
    queue: Sender<Result<Json>>,
    warn: Listener,
    warnings: u32,
}

impl Reader {
    fn run(mut self, pipe: ChildStdout, limit: usize) {
        let (mut pipe, mut lines) = (BufReader::with_capacity(READ_BYTES, pipe), Lines::new(limit));
        while !self.queue.is_closed() {
            let (taken, line) = match pipe.fill_buf() {
                Ok(bytes) if !bytes.is_empty() => lines.feed(bytes),
                Err(cause) if cause.kind() == ErrorKind::Interrupted => continue,
                _ => break,
            };
            pipe.consume(taken);
            line.into_iter().for_each(|line| self.take(line));
            if lines.overflow_bytes() > limit.saturating_add(ENDLESS_LINE_BYTES) {
                return self.deliver(Err(Error::too_large(limit)));
            }
        }
        // An answer that the server's death cut short says less than its exit status does.
        if let Some(line @ (Line::Message(_) | Line::Noise(_))) = lines.finish() {
            self.take(line);
        }
    }

    fn take(&mut self, line: Line) {
        match line {
            Line::Message(message) => self.deliver(Ok(message)),
            Line::BadAnswer { id, error } => self.deliver(Err(error.with_origin(Origin::Answer(id)))),
            _ if self.warnings == MOST_WARNINGS || self.queue.is_closed() => {}
            Line::Oversized => self.skip("over maxMessageBytes"),
            Line::Noise(text) => {
                self.skip(&format!("not JSON-RPC: {}", self.process.quote(text.as_bytes()).excerpt(200)))
            }
        }
    }

    fn deliver(&self, message: Result<Json>) {
        // A closed queue ends the loop.
        _ = run_woken_here(|| self.queue.send_blocking(message));
    }

    fn skip(&mut self, what: &str) {
        self.warnings += 1;
        let ending = if self.warnings == MOST_WARNINGS { " (more such lines are skipped in silence)" } else { "" };
        self.warn.tell(format!("Skipped a line from {} that is {what}{ending}", self.process.name));
    }
}
