//! Seeded random configs. `FUZZ_CASES` sets how many.

use fastrand::Rng;
use jsonc_parser::ParseOptions;
use mcp_wasm_client::hub::Config;
use mcp_wasm_client::{Code, Json, object};
use serde_json::Value;

fn cases() -> impl Iterator<Item = Rng> {
    let count = std::env::var("FUZZ_CASES").map_or(2_000, |count| count.parse().unwrap());
    (0..count).map(Rng::with_seed)
}

fn pick<'a>(random: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[random.usize(..choices.len())]
}

fn awkward_text(random: &mut Rng) -> String {
    let pieces =
        ["a", "A", "é", "🙂", "\"", "\\", "//", "/*", "*/", ",", "{", "}", "]", "$", ":-", "=", " ", "\n", "\0"];
    (0..random.usize(..8)).map(|_| pick(random, &pieces)).collect()
}

fn value(random: &mut Rng, depth: usize) -> Value {
    match random.usize(..if depth < 4 { 7 } else { 5 }) {
        0 => Value::Null,
        1 => random.bool().into(),
        2 => random.i64(..).into(),
        3 => (random.f64() * 1e-7).into(),
        4 => awkward_text(random).into(),
        5 => (0..random.usize(..4)).map(|_| value(random, depth + 1)).collect(),
        _ => (0..random.usize(..4)).map(|_| (awkward_text(random), value(random, depth + 1))).collect(),
    }
}

/// JSON as a person might leave it, with comments, any line ending and trailing commas.
fn untidy(value: &Value, random: &mut Rng) -> String {
    let gaps = ["", " ", "\t", "\n", "\r\n", "\u{a0}", "/***/", "/* \"é, } */", "// ] \"\r\n"];
    let (open, mut parts, close): (_, Vec<_>, _) = match value {
        Value::Array(items) => ("[", items.iter().map(|item| untidy(item, random)).collect(), "]"),
        Value::Object(members) => {
            let member = |(key, item): (&String, _)| untidy(&key.as_str().into(), random) + ":" + &untidy(item, random);
            ("{", members.iter().map(member).collect(), "}")
        }
        scalar => ("", vec![scalar.to_string()], ""),
    };
    if !open.is_empty() && !parts.is_empty() && random.bool() {
        parts.push(pick(random, &gaps).into());
    }
    [pick(random, &gaps), open, &parts.join(","), close, pick(random, &gaps)].concat()
}

/// A config whose `clientInfo`, which is passed on untouched, holds a random value.
fn config_around(payload: &Value) -> Value {
    serde_json::json!({ "mcpServers": { "one": { "url": "${A}", "clientInfo": [payload] } } })
}

fn first_settings(config: Config) -> mcp_wasm_client::Result<Json> {
    config.variables(|name| (name == "A").then(|| "${B}".into())).entries()[0].settings()
}

#[test]
fn comments_line_endings_and_trailing_commas_change_no_value() {
    for mut random in cases() {
        let payload = value(&mut random, 0);
        let text = pick(&mut random, &["", "\u{feff}"]).to_owned() + &untidy(&config_around(&payload), &mut random);
        let settings = first_settings(Config::parse(&text).expect(&text)).unwrap();
        assert_eq!(settings.get("clientInfo").at(0).deserialize_into::<Value>().unwrap(), payload, "{text}");
    }
}

#[test]
fn damaged_text_is_read_as_serde_json_reads_it_or_refused_with_a_place() {
    for mut random in cases() {
        let mut letters: Vec<char> = config_around(&value(&mut random, 0)).to_string().chars().collect();
        let start = random.usize(..letters.len());
        let end = (start + random.usize(..4)).min(letters.len());
        letters.splice(start..end, awkward_text(&mut random).chars());
        let text = String::from_iter(letters);
        let outline = |config: Config| -> Vec<_> {
            let entries = config.variables(|_| Some("x".into())).entries();
            entries.iter().map(|entry| (entry.name().to_owned(), entry.settings().ok())).collect()
        };
        match (Config::parse(&text), text.parse::<Json>()) {
            (ours, Ok(strict)) => {
                assert_eq!(ours.ok().map(outline), Config::from_json(strict).ok().map(outline), "{text}")
            }
            (Ok(lenient), Err(_)) => drop(outline(lenient)),
            (Err(error), Err(_)) => {
                assert_eq!(error.code(), Code::Config);
                let is_about_shape =
                    ["names no servers", "servers by name"].iter().any(|words| error.message().contains(words));
                assert!(is_about_shape || error.message().contains(", column "), "{text}: {error}");
            }
        }
    }
}

#[test]
fn damaged_untidy_text_is_accepted_and_read_as_jsonc_parser_does() {
    let options = ParseOptions {
        allow_comments: true,
        allow_trailing_commas: true,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    let damage = [
        "", "\"", "\\", "\\u", "/", "//", "/*", "*/", ",", ":", "{", "}", "[", "]", "-", ".", "0", "e", "é", "\t",
        "\n", "\0",
    ];
    let (mut accepted, mut refused) = (0, 0);
    for mut random in cases() {
        let mut letters: Vec<char> = untidy(&value(&mut random, 0), &mut random).chars().collect();
        let start = random.usize(..letters.len());
        let end = (start + random.usize(..3)).min(letters.len());
        letters.splice(start..end, pick(&mut random, &damage).chars());
        let text = format!(r#"{{"one": {{"url": "a/b", "clientInfo": [{}]}}}}"#, String::from_iter(letters));
        let theirs = jsonc_parser::parse_to_serde_value::<Value>(&text, &options);
        match (Config::parse(&text), theirs) {
            (Ok(ours), Ok(theirs)) => {
                let theirs = Json::from_serialize(&theirs["one"]["clientInfo"]).unwrap();
                assert_eq!(first_settings(ours).unwrap().get("clientInfo"), theirs, "{text}");
                accepted += 1;
            }
            (Ok(_), Err(error)) => panic!("{text}: {error}"),
            (Err(error), Ok(_)) => panic!("{text}: {error}"),
            (Err(_), Err(_)) => refused += 1,
        }
    }
    assert!(accepted > 0 && refused > 0);
}

#[test]
fn a_value_is_changed_only_where_it_has_a_dollar_sign() {
    for mut random in cases() {
        let (before, after) = (awkward_text(&mut random), awkward_text(&mut random));
        let config = Config::from_json(object! { "one": object! { "url": format!("{before}${{A}}{after}") } });
        let url = first_settings(config.unwrap()).map(|settings| settings.string_or_empty("url"));
        if !before.contains('$') && !after.contains('$') {
            assert_eq!(url.unwrap(), format!("{before}${{B}}{after}"));
        }
    }
}
