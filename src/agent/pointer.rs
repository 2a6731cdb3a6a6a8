//! References within a schema.

use super::shape::Shape;
use crate::{Json, Text};

/// What `reference` points at within `root`.
pub(super) fn resolve(root: &Json, reference: &Text) -> Json {
    let mut steps = reference.pieces("/");
    let mut node = Json::from(steps.next().is_some_and(|start| start.is("#")).then_some(root));
    for step in steps {
        node = node.child(percent_decoded(&step).replacing(&"~1".into(), "/").replacing(&"~0".into(), "~"));
    }
    node
}

fn percent_decoded(step: &Text) -> Text {
    let (step, mut bytes, mut position) = (String::from(step), Vec::new(), 0);
    let digit = |position: usize| char::from(*step.as_bytes().get(position)?).to_digit(16);
    while let Some(&byte) = step.as_bytes().get(position) {
        let (byte, length) = match (byte, digit(position + 1), digit(position + 2)) {
            (b'%', Some(high), Some(low)) => ((high * 16 + low) as u8, 3),
            _ => (byte, 1),
        };
        bytes.push(byte);
        position += length;
    }
    str::from_utf8(&bytes).unwrap_or_default().into()
}
