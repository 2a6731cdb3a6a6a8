//! Makes text from a server or a model harmless to a terminal, by spelling out what would control it.

use std::fmt::Write;

/// Control codes, and the invisible characters that reorder or hide text. Joiners stay, as emoji and scripts need them.
fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character,
            '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
            | '\u{e0000}'..='\u{e007f}')
}

/// Appends `character` in JSON's notation if it is unsafe.
fn push(safe: &mut String, character: char) {
    if !is_unsafe(character) {
        return safe.push(character);
    }
    for unit in character.encode_utf16(&mut [0; 2]) {
        let _ = write!(safe, "\\u{unit:04x}");
    }
}

/// Keeps tabs and line ends. JSON text keeps its value, since only its strings can hold what is escaped.
pub fn text(foreign: &str) -> String {
    let mut safe = String::with_capacity(foreign.len());
    let mut characters = foreign.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\n' | '\t' => safe.push(character),
            '\r' if characters.peek() == Some(&'\n') => safe.push(character),
            _ => push(&mut safe, character),
        }
    }
    safe
}

/// For a name, a prompt or a table cell, where a line end could forge a line of ours.
pub fn line(foreign: &str) -> String {
    let mut safe = String::with_capacity(foreign.len());
    for character in foreign.chars() {
        push(&mut safe, if matches!(character, '\n' | '\r' | '\t') { ' ' } else { character });
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_character_comes_out_safe_and_json_keeps_its_value() {
        let all: String = ('\0'..=char::MAX).collect();
        assert!(!line(&all).contains(is_unsafe));
        assert!(!text(&all).replace(['\n', '\t'], "").contains(is_unsafe));
        let json = text(&serde_json::to_string(&all).unwrap());
        assert!(serde_json::from_str::<String>(&json).unwrap() == all);
    }

    #[test]
    fn ordinary_text_is_untouched() {
        let ordinary = "naïve\t👩‍🔬 مرحبا\r\n日本語\n";
        assert_eq!(text(ordinary), ordinary);
        assert_eq!(text("a\rb\x1b[2J"), "a\\u000db\\u001b[2J");
    }
}
