//! The ways in which the loop reads and reshapes JSON again and again.

use crate::{Array, Json, Text};

pub(crate) trait Shape {
    /// Whether the member `type` is `kind`.
    fn is_a(&self, kind: &str) -> bool;

    /// Whether the member `role` is `role`.
    fn is_from(&self, role: &str) -> bool;

    /// The member `key` as text, whatever it holds.
    fn written(&self, key: &str) -> Text;

    /// The member of an object, or the element of an array, that `step` names.
    fn child(&self, step: Text) -> Json;

    /// This array, or nothing if it is empty, which the APIs refuse.
    fn filled(self) -> Json;

    /// What `convert` makes of each element, leaving out those that it makes nothing of.
    fn each(&self, convert: fn(Json) -> Json) -> Json;

    /// Whether any element passes `test`.
    fn any(&self, test: fn(Json) -> bool) -> bool;
}

impl Shape for Json {
    fn is_a(&self, kind: &str) -> bool {
        self.get("type").is(kind)
    }

    fn is_from(&self, role: &str) -> bool {
        self.get("role").is(role)
    }

    fn written(&self, key: &str) -> Text {
        self.get(key).to_text()
    }

    fn child(&self, step: Text) -> Json {
        if !self.is_array() {
            return self.member(&step);
        }
        Json::from(step).as_count().and_then(|index| index.try_into().ok()).map(|index| self.at(index)).into()
    }

    fn filled(self) -> Json {
        if self.is_empty() { Json::default() } else { self }
    }

    fn each(&self, convert: fn(Json) -> Json) -> Json {
        let mut converted = Array::new();
        for item in self.items() {
            push_present(&mut converted, convert(item));
        }
        converted.into()
    }

    fn any(&self, test: fn(Json) -> bool) -> bool {
        self.items().any(test)
    }
}

pub(super) fn push_present(array: &mut Array, item: Json) {
    if !item.is_null() {
        array.push(item);
    }
}

/// The elements of one array, and then those of another.
pub(super) fn concatenated(first: &Json, second: &Json) -> Json {
    let mut both = Array::new();
    both.append(first);
    both.append(second);
    both.into()
}

pub(super) fn is_blank(text: &Text) -> bool {
    text.trimmed().is_empty()
}

/// What `text` spells, or nothing if it is not JSON.
pub(super) fn parsed(text: &Text) -> Json {
    Json::parse(text).unwrap_or_default()
}
