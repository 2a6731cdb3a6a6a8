//! A server's standard input. The caller writes to it directly, and the background finishes what would block.

use std::process::ChildStdin;

use futures::channel::oneshot;
use futures::lock::Mutex;
use futures::{AsyncWriteExt, FutureExt};

use super::process::Process;
use super::system::Pipe;
use crate::host::{BoxFuture, Runtime, Shared};
use crate::native::runtime::Background;
use crate::transport::{Outgoing, Sink};
use crate::{Fate, Json, Result};

pub struct Input {
    pub process: Shared<Process>,
    /// Whoever holds the lock writes a whole line.
    pipe: Shared<Mutex<Option<Pipe<ChildStdin>>>>,
}

impl Input {
    pub fn new(process: Shared<Process>, pipe: Pipe<ChildStdin>) -> Self {
        Input { process, pipe: Shared::new(Mutex::new(Some(pipe))) }
    }

    pub fn hang_up(&self) {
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

#[cfg(test)]
mod tests {
    #[test]
    fn arguments_that_a_model_indented_go_on_one_line() {
        assert_eq!(super::as_line("{\r\n\"a\": \"b\\nc\"\n}"), b"{  \"a\": \"b\\nc\" }\n");
    }
}
