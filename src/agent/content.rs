//! What a model sees of a result: text and images, each thing once, within a budget.

use super::limits::{MAX_IMAGE_CHARS, MAX_IMAGES};
use super::shape::{Shape, is_blank};
use crate::{Array, Json, Kind, Text, object, text};

const IMAGE_TYPES: &str = "image/png image/jpeg image/gif image/webp";
/// How much of some base64 is searched for. Anything shorter costs too little to be worth removing.
const PROBE_LENGTH: usize = 64;
/// Text that keeps resembling the base64 is given up on, as each comparison can cost its whole length.
const MOST_NEAR_MISSES: usize = 32;

pub(super) fn text_block(text: Text) -> Json {
    object! { "type": "text", "text": text }
}

/// A tool's result that says `message`, as an error.
pub(super) fn failure(message: Text) -> Json {
    object! { "content": text_block(message).listed(), "isError": true }
}

/// What stands in for data that the model can't take.
pub(super) fn placeholder(media: &Json) -> Text {
    text!("[{} data that can't be shown here]", media.text("mimeType").unwrap_or("binary".into()).excerpt(80))
}

/// Adds `more` on a line of its own.
pub(super) fn append_line(text: &mut Text, more: Text) {
    if !text.is_empty() && !more.is_empty() {
        text.append(&"\n".into());
    }
    text.append(&more);
}

/// A string as it is, or the text of some blocks, a line apart.
pub(super) fn text_of(content: Json) -> Text {
    if content.kind() == Kind::String {
        return content.into_text().unwrap_or_default();
    }
    let mut text = Text::default();
    for block in content.listed().items() {
        append_line(&mut text, block.text_or_empty("text"));
    }
    text
}

/// The `content` of a message or a result, as an array of blocks.
pub(super) fn blocks_of(holder: &Json) -> Json {
    let content = holder.get("content");
    match content.kind() {
        Kind::String => text_block(content.to_text()).listed(),
        Kind::Object => content.listed(),
        _ => content,
    }
}

#[derive(Default)]
struct View {
    /// Runs of text as strings, with an image block after each but the last.
    pieces: Array,
    /// The run that is being written.
    text: Text,
    /// Base64 that the text need not repeat.
    binaries: Array,
}

impl View {
    fn add(&mut self, block: &Json) {
        let mut body = block.clone();
        if block.is_a("resource") {
            body = block.get("resource");
            append_line(&mut self.text, text!("[Resource {}]", body.written("uri").excerpt(2_000)));
        }
        let Some(data) = body.text("data").or_else(|| body.text("blob")) else {
            return append_line(&mut self.text, body.text("text").unwrap_or_else(|| block.to_text()));
        };
        if data.len() >= PROBE_LENGTH && self.binaries.len() < MAX_IMAGES * 2 {
            self.binaries.push(&data);
        }
        let mime_type = body.text_or_empty("mimeType");
        let fits = !data.is_empty() && data.len() <= MAX_IMAGE_CHARS && self.pieces.len() < MAX_IMAGES * 2;
        if fits && mime_type.is_one_of(IMAGE_TYPES) {
            self.pieces.push(std::mem::take(&mut self.text));
            self.pieces.push(object! { "type": "image", "data": data, "mimeType": mime_type });
        } else {
            append_line(&mut self.text, placeholder(&body));
        }
    }
}

/// The blocks for a result, or for anything else with `content`.
pub(super) fn for_model(result: &Json, max_chars: usize) -> Json {
    let (mut view, blocks) = (View::default(), blocks_of(result));
    for block in blocks.items() {
        view.add(&block);
    }
    let View { mut pieces, text, binaries } = view;
    pieces.push(text);
    let structured = result.get("structuredContent");
    if !structured.is_missing() && !is_told_by(&structured, &blocks) && !is_wrapped_copy(&structured, &blocks) {
        pieces.push(structured.to_text());
    }
    let mut pieces = Json::from(pieces);
    for data in Json::from(binaries).items() {
        pieces = without_copies(&pieces, &data.to_text());
    }
    let (share, mut seen) = (fair_share(&pieces, max_chars), Array::new());
    for piece in pieces.items() {
        match piece.clone().into_text() {
            // Providers refuse a block that is blank, and half a surrogate pair.
            Some(text) if is_blank(&text) => {}
            Some(text) => seen.push(text_block(shortened(text, share).well_formed())),
            None => seen.push(piece),
        }
    }
    if seen.is_empty() {
        seen.push(text_block("[No content]".into()));
    }
    seen.into()
}

/// Servers often wrap a plain value as `{ result }`.
fn is_wrapped_copy(structured: &Json, blocks: &Json) -> bool {
    let names = structured.keys();
    let name = names.at(0).to_text();
    names.len() == 1 && name.is_one_of("result content") && is_told_by(&structured.member(&name), blocks)
}

/// Whether one text block holds `value` already, or each holds one of its elements.
fn is_told_by(value: &Json, blocks: &Json) -> bool {
    let least_length = value.to_text().len() / 2;
    let mut is_listed = !value.is_empty() && value.len() == blocks.len();
    for index in 0..blocks.len() {
        let text = blocks.at(index).text_or_empty("text");
        // Text of less than half the length can't be a copy, which keeps many small blocks cheap.
        if text.len() >= least_length && spells(&text, value) {
            return true;
        }
        is_listed = is_listed && spells(&text, &value.at(index));
    }
    is_listed
}

fn spells(text: &Text, value: &Json) -> bool {
    value.to_text() == *text || Json::parse(text).is_ok_and(|parsed| parsed == *value)
}

/// `pieces`, with each copy of the base64 `data` taken out of their text.
fn without_copies(pieces: &Json, data: &Text) -> Json {
    let (probe, mut cleaned) = (String::from(data.slice(0, PROBE_LENGTH)), Array::new());
    for piece in pieces.items() {
        let Some(text) = piece.clone().into_text() else {
            cleaned.push(piece);
            continue;
        };
        let (mut kept, mut kept_from, mut from, mut misses) = (Array::new(), 0, 0, 0);
        while misses < MOST_NEAR_MISSES
            && let Some(position) = text.find(&probe, from)
        {
            from = position + PROBE_LENGTH;
            if text.slice(position, position + data.len()) == *data {
                kept.push(text.slice(kept_from, position));
                from = position + data.len();
                kept_from = from;
            } else {
                misses += 1;
            }
        }
        cleaned.push(Json::from(kept.with(text.tail(kept_from))).joined("[attached]"));
    }
    cleaned.into()
}

/// The length to cut long texts to, so that short ones stay whole and all fit in `budget`.
fn fair_share(pieces: &Json, budget: usize) -> usize {
    if budget == usize::MAX {
        return budget;
    }
    let mut share = 0;
    loop {
        let (mut left, mut long) = (budget, 0);
        for piece in pieces.items() {
            match piece.into_text().unwrap_or_default().len() {
                length if length > share => long += 1,
                length => left = left.saturating_sub(length),
            }
        }
        match left.checked_div(long) {
            Some(more) if more > share => share = more,
            _ => return share,
        }
    }
}

/// The start and the end of a long text, since logs and tables put what matters last.
fn shortened(text: Text, length: usize) -> Text {
    let total = text.len();
    if total <= length {
        return text;
    }
    let (start, end) = (text.slice(0, length - length / 4), text.tail(total - length / 4));
    text!("{}\n[Trimmed: {} of {} characters are left out here.]\n{}", start, total - length, total, end)
}
