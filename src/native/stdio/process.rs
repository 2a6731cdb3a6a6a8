//! One run of a server: its log, its exit, and the steps that end it.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::process::{ChildStderr, ChildStdin, ChildStdout, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use super::command::{Command, StderrListener};
use super::system::{Group, Pipe, pipe};
use crate::error::redact;
use crate::host::{Lock, Runtime, Shared, Signal, unless};
use crate::native::runtime::{Background, start_thread};
use crate::{Error, Json, Result, Text};

/// How long a server has to exit once its input is closed.
const END_OF_INPUT_GRACE: Duration = Duration::from_secs(1);
/// How long a server has to exit once it is told to.
const TERMINATION_GRACE: Duration = Duration::from_secs(2);
/// The same for what a server that has exited left running.
const LEFTOVER_GRACE: Duration = Duration::from_millis(300);
/// How long an error waits for the exit status and the last of the log.
pub const LAST_WORDS_MS: u64 = 1_500;
/// How much of the log goes into an error.
const TAIL_LINES: usize = 20;
const TAIL_LINE_BYTES: usize = 300;
/// A longer line of the log is passed on in pieces.
const LOG_LINE_BYTES: u64 = 64 << 10;

pub struct Process {
    pub name: String,
    pub secrets: Json,
    pub started_at: Instant,
    /// Fires when the server and its whole group have ended.
    pub gone: Signal,
    exit: Lock<Option<(Instant, Option<ExitStatus>)>>,
    tail: Lock<VecDeque<String>>,
    events: Sender<Event>,
}

#[derive(PartialEq)]
enum Event {
    StopWanted,
    Exited,
    /// Nobody holds the log's pipe any more, which is the sign that the server's children have exited too.
    LogClosed,
}

pub type Started = (Shared<Process>, Pipe<ChildStdin>, ChildStdout);

impl Process {
    pub fn start(command: &Command) -> Result<Started> {
        let mut prepared = command.prepare()?;
        prepared.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self::spawn(command, &mut prepared).map_err(|cause| command.cannot_start(cause))
    }

    fn spawn(command: &Command, prepared: &mut std::process::Command) -> io::Result<Started> {
        let (mut child, group) = Group::spawn(prepared)?;
        let (Some(stdin), Some(stdout), Some(stderr)) = (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let (events, inbox) = mpsc::channel();
        let process = Shared::new(Process {
            name: command.name(),
            secrets: command.secrets(),
            started_at: Instant::now(),
            gone: Signal::new(),
            exit: Lock::default(),
            tail: Lock::default(),
            events,
        });
        let (waiting, logging, gone) = (process.clone(), process.clone(), process.gone.clone());
        let listener = command.on_stderr.clone();
        start_thread("mcp-wait", move || {
            let status = child.wait().ok();
            waiting.exit.set(Some((Instant::now(), status)));
            waiting.tell(Event::Exited);
        })?;
        start_thread("mcp-log", move || logging.drain(stderr, listener))?;
        let stdin = pipe(stdin)?;
        start_thread("mcp-stop", move || {
            Supervisor { inbox, seen: Vec::new() }.run(group);
            gone.fire();
        })?;
        Ok((process, stdin, stdout))
    }

    fn tell(&self, event: Event) {
        // The supervisor stops listening once all is over.
        _ = self.events.send(event);
    }

    /// Ends the process, patiently at first. The caller closes its input.
    pub fn stop(&self) {
        self.tell(Event::StopWanted);
    }

    pub fn exited_at(&self) -> Option<Instant> {
        self.exit.get().map(|(time, _)| time)
    }

    /// The server's own words, fit for a message or a terminal.
    pub fn quote(&self, words: &[u8]) -> Text {
        let words = String::from_utf8_lossy(words);
        redact(words.trim_end().into(), &self.secrets).replace(char::is_control, " ").into()
    }

    fn drain(&self, stderr: ChildStderr, listener: Option<StderrListener>) {
        let (mut log, mut raw) = (BufReader::new(stderr), Vec::new());
        while log.by_ref().take(LOG_LINE_BYTES).read_until(b'\n', &mut raw).is_ok_and(|length| length > 0) {
            let line = self.quote(&raw);
            raw.clear();
            self.tail.with(|tail| {
                tail.push_back(line.excerpt(TAIL_LINE_BYTES).into());
                tail.drain(..tail.len().saturating_sub(TAIL_LINES));
            });
            listener.iter().for_each(|listener| listener(&line));
        }
        self.tell(Event::LogClosed);
    }

    /// The error for a pipe that has closed: how the server exited, and what it last logged.
    pub async fn failure(&self, pipe_name: &str) -> Error {
        unless(Background.sleep(LAST_WORDS_MS), self.gone.fired()).await;
        let what = match self.exit.get() {
            Some((_, Some(status))) => format!("exited ({status})"),
            Some((_, None)) => "exited".into(),
            None => format!("closed its standard {pipe_name}"),
        };
        let error = Error::connection(format!("The server {} {what}.", self.name));
        match Vec::from(self.tail.get()).join("\n").trim() {
            "" => error,
            tail => error.and(format!("Its standard error ended with:\n{tail}")),
        }
    }
}

struct Supervisor {
    inbox: Receiver<Event>,
    seen: Vec<Event>,
}

impl Supervisor {
    /// Waits for the server to exit or to be unwanted, and then leaves nothing of its group.
    fn run(mut self, mut group: Group) {
        group.tie_to_this_process();
        while self.seen.iter().all(|event| *event == Event::LogClosed) {
            self.seen.push(self.inbox.recv().unwrap_or(Event::StopWanted));
        }
        let grace =
            if self.wait_for(&[Event::Exited], END_OF_INPUT_GRACE) { LEFTOVER_GRACE } else { TERMINATION_GRACE };
        if group.terminate() {
            self.wait_for(&[Event::Exited, Event::LogClosed], grace);
        }
        drop(group);
        self.wait_for(&[Event::Exited, Event::LogClosed], Duration::from_millis(LAST_WORDS_MS));
    }

    fn wait_for(&mut self, wanted: &[Event], limit: Duration) -> bool {
        let deadline = Instant::now() + limit;
        while !wanted.iter().all(|event| self.seen.contains(event)) {
            match self.inbox.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
                Ok(event) => self.seen.push(event),
                Err(_) => return false,
            }
        }
        true
    }
}
