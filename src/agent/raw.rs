//! Parts of JSON text as they were written, since parsing rounds long numbers.

use super::shape::{Shape, parsed};
use crate::{Array, Json, Object, Text};

/// The object or the array that `text` spells, with each of its values left as text. `text` must be valid JSON.
pub(super) fn children(text: &Text) -> Json {
    let source = String::from(text);
    let (mut elements, mut members, mut name) = (Array::new(), Object::new(), None);
    let (mut start, mut depth, mut in_string, mut is_escaped) = (0, 0, false, false);
    for (position, byte) in source.bytes().enumerate() {
        match byte {
            _ if in_string => {
                in_string = is_escaped || byte != b'"';
                is_escaped = !is_escaped && byte == b'\\';
            }
            b',' | b':' | b']' | b'}' if depth == 1 => {
                let child = Text::from(source.get(start..position).unwrap_or_default()).trimmed();
                start = position + 1;
                match &name {
                    _ if byte == b':' => name = parsed(&child).into_text(),
                    Some(name) => members.set_member(name, child.into()),
                    None if child.is_empty() => {}
                    None => elements.push(child),
                }
                if byte == b'}' {
                    return members.into();
                }
            }
            b'"' => in_string = true,
            b'[' | b'{' if depth == 0 => (start, depth) = (position + 1, 1),
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            _ => {}
        }
    }
    elements.into()
}

/// The text under a path such as `choices.0.delta`. It is empty if there is none.
pub(super) fn at(text: &Text, path: &str) -> Text {
    let mut text = text.clone();
    for step in Text::from(path).pieces(".") {
        text = children(&text).child(step).into_text().unwrap_or_default();
    }
    text
}

/// The same for each element of the array under `path`.
pub(super) fn elements_at(text: &Text, path: &str) -> Json {
    children(&at(text, path))
}
