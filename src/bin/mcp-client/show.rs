//! Lists and content, laid out for a person.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use console::{Alignment, measure_text_width, pad_str};
use mcp_wasm_client::{Content, Json, Kind, ResourceContents, Tool, ToolResult};

use crate::arguments::{Field, Schema};
use crate::cli::Output;
use crate::failure::{Failure, Outcome};
use crate::files;
use crate::terminal::{self, ACCENT, BOLD, CAUTION, DIM, PLAIN, escape};

/// A longer name pushes its own description aside, and not everyone's.
const WIDEST_COLUMN: usize = 44;

pub struct Row {
    pub name: String,
    /// Follows the name, and is cut short before the description is.
    pub detail: String,
    pub description: Option<String>,
}

/// One line a row, fitted to the terminal.
pub fn table(rows: &[Row], what: &str) {
    if rows.is_empty() {
        return terminal::note(&format!("There are no {what}."));
    }
    let width = terminal::width();
    let measure = |text: &str| measure_text_width(&escape::line(text));
    let widest = rows.iter().map(|row| measure(&row.name) + measure(&row.detail)).max().unwrap_or_default();
    let column = widest.min(width.map_or(WIDEST_COLUMN, |width| width / 2));
    for Row { name, detail, description } in rows {
        let room = column.saturating_sub(measure(name));
        let detail = escape::line(detail);
        let detail = pad_str(&detail, room, Alignment::Left, width.map(|_| if room > 0 { "…" } else { "" }));
        let left = width.map_or(usize::MAX, |width| width.saturating_sub(column.max(measure(name)) + 2));
        match terminal::summary(description.as_deref().unwrap_or_default(), left.max(1)).as_str() {
            "" => terminal::print_line(&[(ACCENT, name), (DIM, detail.trim_end())]),
            summary => terminal::print_line(&[(ACCENT, name), (DIM, &detail), (PLAIN, "  "), (PLAIN, summary)]),
        }
    }
}

/// The names of the arguments, with the optional ones in brackets.
pub fn signature(schema: &Schema) -> String {
    let word = |field: Field| if field.is_needed() { format!(" {}", field.name) } else { format!(" [{}]", field.name) };
    schema.fields().into_iter().map(word).collect()
}

pub fn tool_row(tool: &Tool) -> Row {
    let detail = signature(&Schema::new(tool.input_schema()));
    Row { name: tool.name(), detail, description: tool.description().or(tool.title()) }
}

pub fn tool(tool: &Tool) {
    let (style, nature) = match (tool.is_read_only(), tool.is_destructive()) {
        (true, _) => (DIM, "  read-only"),
        (_, true) => (CAUTION, "  destructive"),
        _ => (PLAIN, ""),
    };
    terminal::print_line(&[(ACCENT.bold(), &tool.name()), (style, nature)]);
    terminal::print(&tool.description().unwrap_or_default());
    for (heading, schema) in [("Arguments", tool.input_schema()), ("Output", tool.output_schema())] {
        let schema = Schema::new(schema);
        if !schema.fields().is_empty() {
            terminal::print_line(&[]);
            terminal::print_line(&[(BOLD, heading)]);
            fields(&schema, 1);
        }
    }
}

fn fields(schema: &Schema, depth: usize) {
    let indent = "  ".repeat(depth);
    for field in schema.fields() {
        terminal::print_line(&[(PLAIN, &indent), (ACCENT, &field.name), (DIM, &format!(" ({})", field.traits()))]);
        for line in field.description().unwrap_or_default().lines() {
            terminal::print_line(&[(PLAIN, &indent), (PLAIN, "  "), (PLAIN, line)]);
        }
        if depth < 3 {
            fields(&field.schema, depth + 1);
            fields(&field.schema.items(), depth + 1);
        }
    }
}

impl Output {
    /// The content, and the structured content too unless a text block says the same.
    pub fn result(&self, result: &ToolResult) -> Outcome {
        let structured = result.get("structuredContent");
        let says_the_same = |text: &str| {
            text.parse::<Json>().is_ok_and(|json| json == structured || wrapped(&structured) == json)
                || wrapped(&structured).is(text)
        };
        let blocks = result.content();
        let is_repeated = blocks.iter().any(|block| matches!(block, Content::Text(text) if says_the_same(text)));
        blocks.iter().try_for_each(|block| self.content(block))?;
        if structured.kind() != Kind::Missing && !is_repeated && (blocks.is_empty() || !self.raw) {
            terminal::print_json(&structured);
        } else if blocks.is_empty() {
            terminal::note("The result is empty.");
        }
        Ok(())
    }

    pub fn content(&self, block: &Content) -> Outcome {
        match block {
            Content::Text(text) => self.text(text),
            Content::Image { data, mime_type } => return self.binary("image", mime_type, data),
            Content::Audio { data, mime_type } => return self.binary("audio", mime_type, data),
            Content::Resource(contents) => return self.resource(contents),
            Content::ResourceLink(link) => {
                let about = link.description().unwrap_or_else(|| link.name());
                terminal::print_line(&[(ACCENT, &link.uri()), (PLAIN, "  "), (PLAIN, &about)]);
            }
            Content::Other(json) => terminal::print_json(json),
            other => terminal::print(&format!("{other:?}")),
        }
        Ok(())
    }

    pub fn resource(&self, contents: &ResourceContents) -> Outcome {
        match contents.blob() {
            Some(data) => return self.binary("resource", &contents.mime_type().unwrap_or_default(), &data),
            None => self.text(&contents.text().unwrap_or_default()),
        }
        Ok(())
    }

    fn text(&self, text: &str) {
        self.piece(text);
        terminal::end_line();
    }

    /// Part of a text that is still coming.
    pub fn piece(&self, text: &str) {
        if self.raw { terminal::print_raw(text.as_bytes()) } else { terminal::stream(text) }
    }

    fn binary(&self, kind: &str, mime_type: &str, data: &str) -> Outcome {
        if self.raw {
            terminal::print_raw(&decode(kind, data)?);
        } else {
            terminal::print_line(&[(PLAIN, &self.save(kind, mime_type, data)?)]);
        }
        Ok(())
    }

    /// Saves base64 `data`, and says where.
    pub fn save(&self, kind: &str, mime_type: &str, data: &str) -> Outcome<String> {
        let bytes = decode(kind, data)?;
        let path = files::save(&self.output_dir, kind, mime_type, &bytes)?;
        Ok(format!("Saved {} ({})", path.display(), indicatif::HumanBytes(bytes.len() as u64)))
    }
}

/// Line breaks and padding are optional.
fn decode(kind: &str, data: &str) -> Outcome<Vec<u8>> {
    let bytes = STANDARD_NO_PAD.decode(data.replace(['\r', '\n', '='], ""));
    bytes.map_err(|cause| Failure::Failed(format!("The {kind} is not valid base64: {cause}")))
}

/// The one member of an object, as SDKs wrap a plain value in `{ "result": … }`.
fn wrapped(structured: &Json) -> Json {
    structured.entries().next().filter(|_| structured.keys().len() == 1).map(|(_, value)| value).unwrap_or_default()
}
