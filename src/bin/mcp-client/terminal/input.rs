//! Reads lines on a thread of their own, so that calls and signals are served meanwhile.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};

use futures::channel::oneshot;
use futures::lock::{Mutex, OwnedMutexGuard};
use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{Behavior, CompletionType, Config, Context, Editor};

use super::{BOLD, escape, screen};
use crate::failure::{Failure, Outcome};

pub enum Typed {
    Line(String),
    /// Ctrl-C.
    Interrupt,
    /// Ctrl-D, or the end of piped input.
    End,
}

/// Gives the words that may follow the words before the one being typed.
pub type Candidates = Box<dyn Fn(&[&str]) -> Vec<String> + Send>;

#[derive(Default)]
pub struct Question {
    pub prompt: String,
    pub candidates: Option<Candidates>,
    /// The file that earlier lines come from and this one goes to. Answers that may be secret have none.
    pub history: Option<PathBuf>,
}

/// There is one editor, because it holds the lines that were typed ahead.
type Keyboard = Option<Editor<Words, DefaultHistory>>;

/// Held by the thread that reads, which outlives a question that was withdrawn.
static KEYBOARD: LazyLock<Arc<Mutex<Keyboard>>> = LazyLock::new(Arc::default);

/// Whether there is a person who can see a question and answer it.
pub fn can_ask() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

impl Question {
    pub fn new(prompt: &str) -> Question {
        Question { prompt: escape::line(prompt), ..Question::default() }
    }

    pub async fn read(self) -> Typed {
        let keyboard = KEYBOARD.clone().lock_owned().await;
        let (sender, receiver) = oneshot::channel();
        std::thread::spawn(move || sender.send(self.read_blocking(keyboard)));
        receiver.await.unwrap_or(Typed::End)
    }

    /// The line, for a question in the middle of a command, which Ctrl-C ends.
    pub async fn answer(self) -> Outcome<String> {
        let _reminder = Reminder;
        match self.read().await {
            Typed::Line(line) => return Ok(line),
            Typed::Interrupt => crate::stop::interrupt(),
            Typed::End => {}
        }
        Err(Failure::Cancelled)
    }

    fn read_blocking(self, mut keyboard: OwnedMutexGuard<Keyboard>) -> Typed {
        if !std::io::stdin().is_terminal() {
            return std::io::stdin().lines().next().and_then(Result::ok).map_or(Typed::End, Typed::Line);
        }
        hold_diagnostics();
        let line = self.edit(&mut keyboard);
        release_diagnostics();
        match line {
            Ok(line) => Typed::Line(line),
            Err(ReadlineError::Interrupted | ReadlineError::Signal(_)) => Typed::Interrupt,
            Err(_) => Typed::End,
        }
    }

    fn edit(self, keyboard: &mut Keyboard) -> rustyline::Result<String> {
        let editor = match keyboard {
            Some(editor) => editor,
            None => {
                let config = Config::builder().behavior(Behavior::PreferTerm).completion_type(CompletionType::List);
                keyboard
                    .insert(Editor::with_config(config.history_ignore_space(true).max_history_size(1_000)?.build())?)
            }
        };
        editor.clear_history()?;
        editor.set_helper(self.candidates.map(Words));
        // History is a convenience: a home folder that can't be read or written doesn't stop the program.
        let _ = self.history.as_ref().map(|file| editor.load_history(file));
        let line = editor.readline(&(&self.prompt, &BOLD.for_stderr().apply_to(&self.prompt).to_string()))?;
        if let Some(file) = &self.history
            && editor.add_history_entry(&line)?
        {
            let _ = editor.append_history(file);
        }
        Ok(line)
    }
}

fn hold_diagnostics() {
    let mut screen = screen();
    screen.write_aside("");
    screen.held = Some(String::new());
}

fn release_diagnostics() {
    let mut screen = screen();
    let held = screen.held.take().unwrap_or_default();
    screen.write_aside(&held);
}

/// A read can't be called off, so the person is told when nobody waits for their answer any more.
struct Reminder;

impl Drop for Reminder {
    fn drop(&mut self) {
        if screen().held.is_some() && crate::stop::exit_code().is_none() {
            let _ = console::Term::stderr().write_line("\r\nThis question is no longer open. Press Enter.\r");
        }
    }
}

/// Asks until the answer is yes or no. An empty one is `default`.
pub async fn confirm(question: &str, default: bool) -> Outcome<bool> {
    let prompt = format!("{question} [{}] ", if default { "Y/n" } else { "y/N" });
    loop {
        match Question::new(&prompt).answer().await?.trim().to_lowercase().as_str() {
            "" => return Ok(default),
            "y" | "yes" => return Ok(true),
            "n" | "no" => return Ok(false),
            _ => super::note("Answer y or n."),
        }
    }
}

/// Gives a function that puts the terminal back as it is now, for when the program ends in the middle of a read.
pub fn remember_mode() -> impl FnOnce() {
    #[cfg(unix)]
    let mode = rustix::termios::tcgetattr(std::io::stdin());
    move || {
        if screen().held.is_none() {
            return;
        }
        #[cfg(unix)]
        if let Ok(mode) = mode {
            const BRACKETED_PASTE_OFF: &str = "\x1b[?2004l";
            let _ = rustix::termios::tcsetattr(std::io::stdin(), rustix::termios::OptionalActions::Now, &mode);
            let _ = console::Term::stderr().write_line(BRACKETED_PASTE_OFF);
        }
        release_diagnostics();
    }
}

struct Words(Candidates);

impl Completer for Words {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<String>)> {
        let (before, word) = line[..cursor].rsplit_once(' ').unwrap_or(("", &line[..cursor]));
        let mut candidates = self.0(&before.split_whitespace().collect::<Vec<_>>());
        // The editor prints a candidate as it stands.
        candidates.retain(|candidate| candidate.starts_with(word) && escape::line(candidate) == *candidate);
        Ok((cursor - word.len(), candidates))
    }
}

impl rustyline::hint::Hinter for Words {
    type Hint = String;
}
impl rustyline::highlight::Highlighter for Words {}
impl rustyline::validate::Validator for Words {}
impl rustyline::Helper for Words {}
