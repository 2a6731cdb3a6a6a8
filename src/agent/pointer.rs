//! References within a schema.

use super::shape::Shape;
use crate::host::platform;
use crate::{Json, Text};

/// What `reference` points at within `root`.
pub(super) fn resolve(root: &Json, reference: &Text) -> Json {
    let mut steps = reference.pieces("/");
    let mut node = Json::from(steps.next().is_some_and(|start| start.is("#")).then_some(root));
    for step in steps {
        let step = platform::percent_decoded(&step).unwrap_or(step);
        node = node.child(step.replacing(&"~1".into(), "/").replacing(&"~0".into(), "~"));
    }
    node
}
