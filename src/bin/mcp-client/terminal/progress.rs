//! The spinner, which becomes a bar once a server says how far it has come. Any other output takes it off the screen.

use std::io::IsTerminal;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use mcp_wasm_client::Progress;

use super::{Screen, escape, is_output_shown, screen};

const SPINNER: &str = "{spinner:.cyan} {prefix} {wide_msg:.dim}";
const BAR: &str = "{spinner:.cyan} {prefix} {bar:24.cyan/dim} {percent:>3}% {wide_msg:.dim}";
const BAR_STEPS: u64 = 1_000;
/// A log gets a line of progress at most this often.
const LOG_INTERVAL: Duration = Duration::from_secs(1);

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner()).progress_chars("━╸─")
}

impl Screen {
    pub(super) fn clear_bar(&mut self) {
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
    }

    fn bar(&mut self, label: &str) -> Option<&ProgressBar> {
        if self.held.is_some() || !std::io::stderr().is_terminal() {
            return None;
        }
        if is_output_shown() {
            self.end_line();
        }
        let bar = self.bar.get_or_insert_with(|| {
            let bar = ProgressBar::new(BAR_STEPS).with_style(style(SPINNER));
            bar.enable_steady_tick(Duration::from_millis(100));
            bar
        });
        bar.set_prefix(super::summary(label, 40));
        Some(bar)
    }
}

/// Takes the spinner away when it is dropped.
pub struct Busy;

impl Drop for Busy {
    fn drop(&mut self) {
        screen().clear_bar();
    }
}

/// Shows the spinner again, within the time of a [`Busy`].
pub fn spin(label: &str) {
    screen().bar(label);
}

#[must_use]
pub fn busy(label: &str) -> Busy {
    spin(label);
    Busy
}

pub fn report(label: &str, progress: &Progress) {
    let message = super::summary(&progress.message().unwrap_or_default(), 200);
    let (done, total) = (progress.progress(), progress.total().filter(|total| *total > 0.0));
    let mut screen = screen();
    if let Some(bar) = screen.bar(label) {
        let Some(total) = total else { return bar.set_message(format!("{done} {message}")) };
        bar.set_style(style(BAR));
        bar.set_position((done / total * BAR_STEPS as f64) as u64);
        bar.set_message(message);
    } else if screen.held.is_none() && screen.last_report.is_none_or(|time| time.elapsed() >= LOG_INTERVAL) {
        screen.last_report = Some(Instant::now());
        let total = total.map(|total| format!("/{total}")).unwrap_or_default();
        screen.write_aside(&format!("{}: {done}{total} {message}\n", escape::line(label)));
    }
}
