//! Walking arrays and objects.

use super::{Json, Text};

/// The elements of an array.
#[derive(Clone, Default)]
pub struct Items {
    array: Json,
    index: usize,
}

/// The members of an object.
#[derive(Clone)]
pub struct Entries {
    object: Json,
    keys: Items,
}

impl Json {
    /// The elements of an array; none for any other value.
    #[inline(always)]
    pub fn items(&self) -> Items {
        Items { array: self.clone(), index: 0 }
    }

    /// The members of an object; none for any other value.
    pub fn entries(&self) -> Entries {
        Entries { object: self.clone(), keys: self.keys().items() }
    }
}

impl Iterator for Items {
    type Item = Json;

    #[inline(always)]
    fn next(&mut self) -> Option<Json> {
        self.index += 1;
        self.array.element(self.index - 1)
    }
}

impl Json {
    #[inline(never)]
    fn element(&self, index: usize) -> Option<Json> {
        let item = self.at(index);
        (!item.is_missing() || index < self.len()).then_some(item)
    }
}

impl Iterator for Entries {
    type Item = (Text, Json);

    fn next(&mut self) -> Option<(Text, Json)> {
        let key = self.keys.next()?.into_text()?;
        let value = self.object.member(&key);
        Some((key, value))
    }
}
