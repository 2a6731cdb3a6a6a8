//! Parts of JSON text as they were written, since parsing rounds long numbers.

use crate::{Json, Text};

/// The elements of an array, or the names and values of an object in turn. `text` must be valid JSON.
pub(super) fn children(text: &str) -> Vec<&str> {
    let (mut children, mut start, mut depth) = (Vec::new(), 0, 0_usize);
    let (mut in_string, mut is_escaped) = (false, false);
    for (position, byte) in text.bytes().enumerate() {
        if in_string {
            in_string = is_escaped || byte != b'"';
            is_escaped = !is_escaped && byte == b'\\';
            continue;
        }
        if depth == 1 && matches!(byte, b',' | b':' | b']' | b'}') {
            children.extend(text.get(start..position).map(str::trim_ascii).filter(|child| !child.is_empty()));
        }
        if depth == 0 || (depth == 1 && matches!(byte, b',' | b':')) {
            start = position + 1;
        }
        match byte {
            b'"' => in_string = true,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    children
}

/// The string that the JSON text `name` spells.
pub(super) fn unquote(name: &str) -> Text {
    name.parse::<Json>().unwrap_or_default().to_text()
}

/// The text under `path`, where `0` steps to the first element of an array. It is empty if there is none.
pub(super) fn at<'a>(text: &'a str, path: &[&str]) -> &'a str {
    path.iter().fold(text, |text, step| {
        let children = children(text);
        if *step == "0" {
            return children.first().copied().unwrap_or_default();
        }
        // Of two members with one name, parsers keep the last.
        let member = children.as_chunks().0.iter().rfind(|[name, _]| unquote(name).is(step));
        member.map_or("", |[_, value]| value)
    })
}
