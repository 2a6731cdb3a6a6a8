//! Turns one typed word into the value that its schema asks for.

use mcp_wasm_client::{Json, Kind};

use super::Schema;

/// A value, or the end of a sentence that starts with the argument's name.
type Converted = Result<Json, String>;

pub fn convert(word: &str, schema: &Schema) -> Converted {
    convert_to(word, schema, 8)
}

fn convert_to(word: &str, schema: &Schema, depth: usize) -> Converted {
    if let Some(choice) = schema.choices().into_iter().find(|choice| choice.to_text().is(word)) {
        return Ok(choice);
    }
    let allows = |name| schema.has_type(name) || schema.has_type("any");
    let parsed = parse_json(word);
    if let Ok(value) = &parsed {
        let fits = match value.kind() {
            Kind::Null => allows("null"),
            Kind::Bool => allows("boolean"),
            Kind::Array => allows("array"),
            Kind::Object => allows("object"),
            // Where text is allowed too, a word that a number would spell differently, such as 1.10, stays text.
            Kind::Number => value.to_string() == word && (allows("number") || allows("integer") && is_whole(value)),
            _ => false,
        };
        if fits {
            return parsed;
        }
    }
    if allows("string") {
        return Ok(word.into());
    }
    if (allows("number") || allows("integer"))
        && let Some(number) = number(word.trim())?.filter(|number| allows("number") || is_whole(number))
    {
        return Ok(number);
    }
    match word.trim().to_lowercase().as_str() {
        "true" | "yes" | "y" | "1" if allows("boolean") => Ok(true.into()),
        "false" | "no" | "n" | "0" if allows("boolean") => Ok(false.into()),
        start if start.starts_with('[') && allows("array") || start.starts_with('{') && allows("object") => parsed,
        _ if allows("array") && depth > 0 => list(word, &schema.items(), depth - 1),
        _ => Err(format!("takes {}, not \"{word}\"", schema.describe())),
    }
}

/// Commas part the items, unless an item could hold one.
fn list(word: &str, items: &Schema, depth: usize) -> Converted {
    if ["string", "any", "object", "array"].into_iter().any(|name| items.has_type(name)) {
        return Ok([convert_to(word, items, depth)?].into());
    }
    word.split(',').map(|item| convert_to(item.trim(), items, depth)).collect()
}

fn is_whole(number: &Json) -> bool {
    number.as_f64().is_some_and(|number| number.fract() == 0.0)
}

/// Takes `+5`, `007` and `.5` too, which JSON doesn't.
fn number(word: &str) -> Result<Option<Json>, String> {
    let whole = word.split_once('.').filter(|(_, fraction)| fraction.bytes().all(|digit| digit == b'0'));
    let word = whole.map_or(word, |(whole, _)| whole);
    check_exact(word)?;
    Ok(match word.parse::<i128>() {
        Ok(integer) => integer.to_string().parse().ok(),
        Err(_) => word.parse::<f64>().ok().filter(|number| number.is_finite()).map(Json::from),
    })
}

/// An integer beyond 64 bits would be rounded, and a rounded id names some other record.
fn check_exact(token: &str) -> Result<(), String> {
    let digits = token.trim_start_matches(['-', '+']);
    let is_integer = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    if is_integer && token.parse::<i64>().is_err() && token.parse::<u64>().is_err() {
        return Err(format!("holds {token}, which is beyond 64 bits and can't be sent exactly"));
    }
    Ok(())
}

pub fn parse_json(text: &str) -> Converted {
    let value = serde_json::from_str(text).map_err(|cause| format!("is not valid JSON: {cause}"))?;
    // With the escapes gone, every second piece between quotes lies outside a string.
    let plain = text.replace("\\\\", "").replace("\\\"", "");
    let mut tokens = plain.split('"').step_by(2).flat_map(|piece| piece.split([',', ':', '[', ']', '{', '}']));
    tokens.try_for_each(|token| check_exact(token.trim()))?;
    Ok(value)
}
