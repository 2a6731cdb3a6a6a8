//! The only code that writes to the terminal. Results go to standard output, and all else to standard error.

pub mod escape;
pub mod input;
mod progress;

use std::io::{ErrorKind, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::Instant;

use console::{Style, Term};
use indicatif::ProgressBar;
use mcp_wasm_client::Json;
pub use progress::{busy, report, spin};

use crate::stop;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dim();
pub const ACCENT: Style = Style::new().cyan();
pub const CAUTION: Style = Style::new().yellow();
pub const ALARM: Style = Style::new().red();

/// A line in pieces, each with its style. The pieces may be foreign text.
pub type Spans<'a> = [(Style, &'a str)];

struct Screen {
    bar: Option<ProgressBar>,
    last_report: Option<Instant>,
    /// Whether standard output stands in the middle of a line.
    is_mid_line: bool,
    /// While a person types, diagnostics wait here so that they don't break up the line.
    held: Option<String>,
}

static SCREEN: Mutex<Screen> = Mutex::new(Screen { bar: None, last_report: None, is_mid_line: false, held: None });

const MAX_HELD_BYTES: usize = 1 << 20;

fn screen() -> MutexGuard<'static, Screen> {
    SCREEN.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Screen {
    fn write_out(&mut self, bytes: &[u8]) {
        let Some(last) = bytes.last() else { return };
        self.clear_bar();
        self.is_mid_line = *last != b'\n';
        let mut stdout = std::io::stdout().lock();
        match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
            Ok(()) => {}
            // The reader, such as `head`, has all that it wants.
            Err(cause) if cause.kind() == ErrorKind::BrokenPipe => stop::quit(0),
            Err(_) if stop::exit_code().is_some() => {}
            Err(cause) => {
                let _ = writeln!(std::io::stderr(), "error: The output can't be written: {cause}");
                stop::quit(1);
            }
        }
    }

    fn end_line(&mut self) {
        if self.is_mid_line {
            self.write_out(b"\n");
        }
    }

    fn write_aside(&mut self, text: &str) {
        if let Some(held) = &mut self.held {
            return held.push_str(if held.len() < MAX_HELD_BYTES { text } else { "" });
        }
        self.clear_bar();
        if is_output_shown() {
            self.end_line();
        }
        // With standard error gone, there is nowhere left to complain.
        let _ = std::io::stderr().write_all(text.as_bytes());
    }
}

pub fn is_output_shown() -> bool {
    std::io::stdout().is_terminal()
}

/// The width to fit output to; `None` for a pipe or a file.
pub fn width() -> Option<usize> {
    Term::stdout().size_checked().map(|(_, columns)| usize::from(columns).max(40))
}

fn paint(spans: &Spans, for_stream: fn(Style) -> Style) -> String {
    let painted = spans.iter().map(|(style, text)| for_stream(style.clone()).apply_to(escape::line(text)).to_string());
    painted.chain(["\n".into()]).collect()
}

/// Writes part of a result, with no line end of its own.
pub fn stream(text: &str) {
    static TOLD: Once = Once::new();
    let safe = escape::text(text);
    if safe.len() != text.len() && !is_output_shown() {
        TOLD.call_once(|| warn("Control characters in the output are spelled out. --json or --raw keeps them."));
    }
    screen().write_out(safe.as_bytes());
}

pub fn end_line() {
    screen().end_line();
}

/// Writes a result of any number of lines.
pub fn print(text: &str) {
    stream(text);
    end_line();
}

/// Writes one line of a result.
pub fn print_line(spans: &Spans) {
    screen().write_out(paint(spans, Style::for_stdout).as_bytes());
}

/// Writes a value: indented for a person, on one line for a program.
pub fn print_json(value: &Json) {
    let text = if is_output_shown() { indented(value) } else { value.to_string() };
    screen().write_out((escape::text(&text) + "\n").as_bytes());
}

pub fn indented(value: &Json) -> String {
    serde_json::to_string_pretty(value).unwrap_or_default()
}

/// Writes bytes as they are. The caller has made sure that they don't go to a terminal.
pub fn print_raw(bytes: &[u8]) {
    let mut screen = screen();
    screen.write_out(bytes);
    screen.is_mid_line = false;
}

/// Writes one line to standard error.
pub fn aside(spans: &Spans) {
    screen().write_aside(&paint(spans, Style::for_stderr));
}

pub fn note(text: &str) {
    aside(&[(DIM, text)]);
}

pub fn warn(message: &str) {
    labelled(CAUTION, "warning: ", message);
}

pub fn error(message: &str) {
    labelled(ALARM, "error: ", message);
}

/// Further lines are indented, so that they can't pass for a message of their own.
pub fn labelled(style: Style, label: &str, message: &str) {
    let mut lines = message.lines();
    aside(&[(style.bold(), label), (PLAIN, lines.next().unwrap_or_default())]);
    lines.for_each(|line| aside(&[(PLAIN, "  "), (PLAIN, line)]));
}

/// The first line of `text` that says anything, cut to `width` columns.
pub fn summary(text: &str, width: usize) -> String {
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let first = escape::line(lines.next().unwrap_or_default());
    let first = if lines.next().is_some() { first + " …" } else { first };
    console::truncate_str(&first, width, "…").into_owned()
}
