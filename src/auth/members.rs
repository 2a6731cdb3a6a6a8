//! Reading the members of documents, replies and records.

use crate::{Json, Object, Text};

/// The members of `source` that `names` lists, a space apart. Nulls and empty strings are left out.
pub(super) fn picked(source: &Json, names: &str) -> Object {
    let mut picked = Object::new();
    for name in Text::from(names).pieces(" ") {
        let value = source.member(&name);
        if !value.is_null() && !value.is("") {
            picked.set_member(&name, value);
        }
    }
    picked
}

/// Whether two objects have the same value for `key`.
pub(super) fn agree(one: &Json, other: &Json, key: &str) -> bool {
    one.get(key) == other.get(key)
}

/// The member `key` as a whole number; zero if it is none.
pub(super) fn number(source: &Json, key: &str) -> u64 {
    source.count(key).unwrap_or(0)
}
