//! An object's members, in order of insertion. Most objects are small, and searching those beats hashing.

use indexmap::IndexMap;

use super::{Json, Text};

const MOST_SEARCHED: usize = 16;

#[derive(Clone)]
pub enum Members {
    Few(Vec<(Text, Json)>),
    Many(Box<IndexMap<Text, Json>>),
}

impl Default for Members {
    fn default() -> Self {
        Members::Few(Vec::new())
    }
}

impl Members {
    pub fn get(&self, key: &str) -> Option<&Json> {
        match self {
            Members::Few(members) => members.iter().find(|(name, _)| name.is(key)).map(|(_, value)| value),
            Members::Many(members) => members.get(key),
        }
    }

    /// A member that is there already keeps its place.
    pub fn insert(&mut self, key: Text, value: Json) {
        match self {
            Members::Few(members) => {
                match members.iter_mut().find(|(name, _)| *name == key) {
                    Some((_, known)) => *known = value,
                    None => members.push((key, value)),
                }
                if members.len() > MOST_SEARCHED {
                    *self = Members::Many(Box::new(members.drain(..).collect()));
                }
            }
            Members::Many(members) => drop(members.insert(key, value)),
        }
    }

    pub fn remove(&mut self, key: &str) {
        match self {
            Members::Few(members) => members.retain(|(name, _)| !name.is(key)),
            Members::Many(members) => drop(members.shift_remove(key)),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Text, &Json)> {
        let (few, many) = match self {
            Members::Few(members) => (members.as_slice(), indexmap::map::Slice::new()),
            Members::Many(members) => (&[][..], members.as_slice()),
        };
        few.iter().map(|(name, value)| (name, value)).chain(many)
    }
}

impl FromIterator<(Text, Json)> for Members {
    fn from_iter<I: IntoIterator<Item = (Text, Json)>>(pairs: I) -> Self {
        let mut members = Members::default();
        pairs.into_iter().for_each(|(key, value)| members.insert(key, value));
        members
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_acts_as_an_ordered_map_at_every_size() {
        for seed in 0..200 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (mut members, mut model) = (Members::default(), IndexMap::<String, u32>::new());
            for step in 0..80u32 {
                let key = "k".repeat(random.usize(..40));
                assert_eq!(members.get(&key), model.get(&key).map(|step| Json::from(*step)).as_ref());
                if random.u8(..4) == 0 {
                    members.remove(&key);
                    model.shift_remove(&key);
                } else {
                    members.insert(key.as_str().into(), step.into());
                    model.insert(key, step);
                }
                assert!(members.iter().map(|(name, _)| &**name).eq(model.keys().map(String::as_str)));
            }
        }
    }
}
