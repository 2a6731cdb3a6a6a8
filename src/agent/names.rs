//! Names and ids that every provider accepts. Each depends on nothing else, so it is the same in every run and process.

use crate::json::fingerprint;
use crate::{Text, text};

pub(super) const LONGEST_NAME: usize = 64;
/// Nine letters and digits are also the only form of call id that every provider takes.
const HASH_LENGTH: usize = 9;
const LONGEST_STEM: usize = LONGEST_NAME - HASH_LENGTH - 1;

pub(super) fn short_hash(text: &Text) -> Text {
    let digits = Text::from("0123456789abcdefghijklmnopqrstuvwxyz");
    let (mut hash, mut written) = (fingerprint(&String::from(text)), Text::default());
    for _ in 0..HASH_LENGTH {
        let digit = (hash % 36) as usize;
        written.append(&digits.slice(digit, digit + 1));
        hash /= 36;
    }
    written
}

pub(super) fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-'
}

pub(super) fn is_plain_or_dot(byte: u8) -> bool {
    is_plain(byte) || byte == b'.'
}

/// The name that a tool goes by.
pub(super) fn alias(name: &Text) -> Text {
    let real = String::from(name);
    let starts_well = matches!(real.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z' | b'_', ..]);
    if starts_well && real.len() <= LONGEST_NAME && real.bytes().all(is_plain) {
        return name.clone();
    }
    let mut stem = Text::from(if starts_well { "" } else { "_" });
    for position in 0..real.len().min(LONGEST_STEM - usize::from(!starts_well)) {
        let plain = real.get(position..position + 1).filter(|character| character.bytes().all(is_plain));
        stem.append(&plain.unwrap_or("_").into());
    }
    text!("{}_{}", stem, short_hash(name))
}

/// The same for a property at the root of a schema, where Anthropic has a slightly wider rule.
pub(super) fn property_alias(name: &Text) -> Text {
    if !name.is_empty() && name.len() <= LONGEST_NAME && name.is_all(is_plain_or_dot) {
        name.clone()
    } else {
        alias(name)
    }
}
