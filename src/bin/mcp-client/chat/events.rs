//! Shows a turn as it happens: the answer on standard output, and the calls on standard error.

use mcp_wasm_client::agent::{Call, Event};
use mcp_wasm_client::{Content, ToolResult};

use crate::cli::Output;
use crate::terminal::{self, ACCENT, ALARM, DIM, PLAIN};

pub const THINKING: &str = "Thinking";
/// How much of a call's arguments or result is shown.
const GLIMPSE: usize = 160;

pub fn is_cut_short(call: &Call) -> bool {
    console::measure_text_width(&terminal::escape::line(&call.arguments().to_string())) > GLIMPSE
}

pub fn show(event: Event, output: &Output) {
    match event {
        Event::Text(text) if !output.json => output.piece(&text),
        Event::Step(_) => terminal::end_line(),
        Event::ToolCall(call) => {
            let arguments = terminal::summary(&call.arguments().to_string(), GLIMPSE);
            terminal::aside(&[(DIM, "→ "), (ACCENT, &call.name()), (PLAIN, " "), (PLAIN, &arguments)]);
        }
        Event::Progress(call, progress) => terminal::report(&call.name(), &progress),
        Event::ToolResult(call, result) => {
            let (style, mark) = if result.is_error() { (ALARM, "✗") } else { (DIM, "←") };
            terminal::aside(&[(style, &format!("{mark} {}: {}", call.name(), glimpse(&result, output)))]);
            terminal::spin(THINKING);
        }
        Event::Retry { delay, message } => {
            terminal::warn(&format!("{message} Trying again in {:.1} s.", delay.as_secs_f64()));
            terminal::spin(THINKING);
        }
        _ => {}
    }
}

/// The start of the text, and where pictures and sound were saved, since the answer can't show them.
fn glimpse(result: &ToolResult, output: &Output) -> String {
    let text = Some(result.text()).filter(|text| !text.is_empty());
    let text = text.or_else(|| result.get("structuredContent").present().map(|json| json.to_string()));
    let mut parts = Vec::from_iter(text.map(|text| terminal::summary(&text, GLIMPSE)));
    for block in result.content() {
        let saved = match block {
            Content::Image { data, mime_type } if !output.json => output.save("image", &mime_type, &data),
            Content::Audio { data, mime_type } if !output.json => output.save("audio", &mime_type, &data),
            Content::Resource(contents) => Ok(contents.uri()),
            Content::ResourceLink(link) => Ok(link.uri()),
            _ => continue,
        };
        parts.extend(saved.inspect_err(|failure| failure.report()));
    }
    if parts.is_empty() { "done".into() } else { parts.join(", ") }
}
