//! What a model sees of a result: text and images, each thing once, within a budget.

use super::limits::{MAX_IMAGE_CHARS, MAX_IMAGES};
use crate::{Json, Kind, Text, object};

const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
/// How much of some base64 is searched for. Anything shorter costs too little to be worth removing.
const PROBE_LENGTH: usize = 64;
/// Text that keeps resembling the base64 is given up on, as each comparison can cost its whole length.
const MOST_NEAR_MISSES: usize = 32;

pub(super) fn text_block(text: impl Into<Json>) -> Json {
    object! { "type": "text", "text": text.into() }
}

pub(super) fn failure(message: &str) -> Json {
    object! { "content": [text_block(message)], "isError": true }
}

/// What stands in for data that the model can't take.
pub(super) fn placeholder(media: &Json) -> Text {
    let kind = media.text("mimeType").unwrap_or_else(|| "binary".into()).excerpt(80);
    format!("[{kind} data that can't be shown here]").into()
}

/// Adds `more` on a line of its own.
pub(super) fn append_line(text: &mut Text, more: &Text) {
    if !text.is_empty() && !more.is_empty() {
        text.append(&"\n".into());
    }
    text.append(more);
}

/// A string as it is, or the text of some blocks, a line apart.
pub(super) fn text_of(content: &Json) -> Text {
    let mut text = content.clone().into_text().unwrap_or_default();
    content.items().for_each(|block| append_line(&mut text, &block.text("text").unwrap_or_default()));
    text
}

/// A message's content as an array of blocks.
pub(super) fn listed(content: Json) -> Json {
    match content.kind() {
        Kind::String => [text_block(content)].into(),
        Kind::Object => [content].into(),
        _ => content,
    }
}

/// Runs of text, and the images between them.
#[derive(Default)]
struct View {
    pieces: Vec<(Text, Option<Json>)>,
    text: Text,
    binaries: Vec<Text>,
}

impl View {
    fn add(&mut self, block: &Json) {
        let kind = block.get("type");
        let body = if kind.is("resource") { block.get("resource") } else { block.clone() };
        if kind.is("resource") {
            append_line(&mut self.text, &format!("[Resource {}]", body.get("uri").to_text().excerpt(2_000)).into());
        }
        let Some(data) = body.text("data").or_else(|| body.text("blob")) else {
            return append_line(&mut self.text, &body.text("text").unwrap_or_else(|| block.to_text()));
        };
        if data.len() >= PROBE_LENGTH && self.binaries.len() < MAX_IMAGES * 2 {
            self.binaries.push(data.clone());
        }
        let mime_type = body.get("mimeType");
        let fits = (1..=MAX_IMAGE_CHARS).contains(&data.len()) && self.pieces.len() < MAX_IMAGES;
        if fits && IMAGE_TYPES.iter().any(|known| mime_type.is(known)) {
            self.end_text(Some(object! { "type": "image", "data": data, "mimeType": mime_type }));
        } else {
            append_line(&mut self.text, &placeholder(&body));
        }
    }

    fn end_text(&mut self, image: Option<Json>) {
        self.pieces.push((std::mem::take(&mut self.text), image));
    }
}

/// The blocks for a result, or for anything else with `content`.
pub(super) fn for_model(result: &Json, max_chars: usize) -> Json {
    let (mut view, blocks) = (View::default(), listed(result.get("content")));
    blocks.items().for_each(|block| view.add(&block));
    view.end_text(None);
    let structured = result.get("structuredContent");
    if structured.kind() != Kind::Missing && !is_told_by(&structured, &blocks) {
        view.pieces.push((structured.to_text(), None));
    }
    for (text, _) in &mut view.pieces {
        view.binaries.iter().for_each(|data| *text = without(text, data));
    }
    let share = fair_share(&view.pieces, max_chars);
    let mut seen = Vec::new();
    for (text, image) in view.pieces {
        // Providers refuse a block that is blank, and half a surrogate pair.
        if !text.excerpt(1_000).trimmed().is_empty() {
            seen.push(text_block(trimmed(text, share).well_formed()));
        }
        seen.extend(image);
    }
    if seen.is_empty() {
        seen.push(text_block("[No content]"));
    }
    seen.into()
}

/// Whether the text blocks hold `structured` already. Servers often wrap a plain value as `{ result }`.
fn is_told_by(structured: &Json, blocks: &Json) -> bool {
    let names = structured.keys();
    let is_wrapper = names.len() == 1 && (names.includes("result") || names.includes("content"));
    let wrapped = is_wrapper.then(|| structured.member(&names.at(0).to_text()));
    let is_copy =
        |value: &Json, text: &Text| value.to_text() == *text || Json::parse(text).is_ok_and(|it| it == *value);
    let is_told = |value: &Json| {
        let parts = || value.items().zip(blocks.items().map(|block| block.text("text").unwrap_or_default()));
        let is_listed =
            !value.is_empty() && value.len() == blocks.len() && parts().all(|(it, text)| is_copy(&it, &text));
        let (whole, mut texts) = (value.to_text(), blocks.items().filter_map(|block| block.text("text")));
        // Text of less than half the length can't be a copy, which keeps many small blocks cheap.
        is_listed || texts.any(|text| text == whole || (text.len() >= whole.len() / 2 && is_copy(value, &text)))
    };
    is_told(structured) || wrapped.is_some_and(|value| is_told(&value))
}

/// `text` less each copy of the base64 `data`.
fn without(text: &Text, data: &Text) -> Text {
    let probe = String::from(data.slice(0, PROBE_LENGTH));
    let (mut clean, mut kept_from, mut from) = (Text::default(), 0, 0);
    let mut misses = 0;
    while let Some(position) = text.find(&probe, from).filter(|_| misses < MOST_NEAR_MISSES) {
        from = position + PROBE_LENGTH;
        if text.slice(position, position + data.len()) == *data {
            clean.append(&text.slice(kept_from, position));
            clean.append(&"[attached]".into());
            from = position + data.len();
            kept_from = from;
        } else {
            misses += 1;
        }
    }
    clean.append(&text.slice(kept_from, text.len()));
    clean
}

/// The length to cut long texts to, so that short ones stay whole and all fit in `budget`.
fn fair_share(pieces: &[(Text, Option<Json>)], budget: usize) -> usize {
    let mut share = 0;
    loop {
        let lengths = pieces.iter().map(|(text, _)| text.len());
        let long = lengths.clone().filter(|length| *length > share).count();
        let spent: usize = lengths.filter(|length| *length <= share).sum();
        match budget.saturating_sub(spent).checked_div(long) {
            Some(more) if more > share => share = more,
            _ => return share,
        }
    }
}

/// The start and the end of a long text, since logs and tables put what matters last.
fn trimmed(text: Text, length: usize) -> Text {
    let total = text.len();
    if total <= length {
        return text;
    }
    let mut cut = text.slice(0, length - length / 4);
    cut.append(&format!("\n[Trimmed: {} of {total} characters are left out here.]\n", total - length).into());
    cut.append(&text.slice(total - length / 4, total));
    cut
}
