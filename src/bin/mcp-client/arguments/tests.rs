use super::*;

const SCHEMA: &str = r##"{
  "type": "object",
  "$defs": {
    "Address": { "type": "object", "properties": { "zip": { "type": "string" }, "floor": { "type": "integer" } } },
    "Loop": { "anyOf": [{ "$ref": "#/$defs/Loop" }, { "$ref": "#/$defs/Loop" }] }
  },
  "properties": {
    "a": { "type": "number" },
    "id": { "type": "integer" },
    "zip": { "type": "string" },
    "on": { "type": "boolean" },
    "limit": { "anyOf": [{ "type": "integer" }, { "type": "null" }] },
    "old": { "type": "integer", "nullable": true },
    "either": { "type": ["string", "number"] },
    "level": { "enum": [1, "2", null] },
    "home": { "anyOf": [{ "$ref": "#/$defs/Address" }, { "type": "null" }] },
    "work": { "allOf": [{ "$ref": "#/$defs/Address" }, { "properties": { "desk": { "type": "number" } } }] },
    "tags": { "type": "array", "items": { "type": "string" } },
    "sizes": { "type": "array", "items": { "type": "integer" } },
    "labels": { "type": "object", "additionalProperties": { "type": "string" } },
    "a.b": { "type": "integer" },
    "free": {},
    "loop": { "$ref": "#/$defs/Loop" }
  }
}"##;

fn parsed(line: &str) -> Result<String, String> {
    let pairs: Vec<_> = line.split(' ').map(String::from).collect();
    match parse(&Schema::new(SCHEMA.parse().unwrap()), None, &pairs) {
        Ok(arguments) => Ok(arguments.to_string()),
        Err(Failure::Usage(message)) => Err(message),
        Err(other) => panic!("{other:?}"),
    }
}

#[test]
fn words_become_what_the_schema_asks_for() {
    for (line, expected) in [
        ("a=25 zip=01234", r#"{"a":25,"zip":"01234"}"#),
        ("a=-.5 id=007", r#"{"a":-0.5,"id":7}"#),
        ("zip=true", r#"{"zip":"true"}"#),
        ("zip=a=b", r#"{"zip":"a=b"}"#),
        ("zip=", r#"{"zip":""}"#),
        ("zip=123456789012345678901234567890", r#"{"zip":"123456789012345678901234567890"}"#),
        ("id=18446744073709551615 a=-9007199254740993", r#"{"id":18446744073709551615,"a":-9007199254740993}"#),
        ("id=9007199254740993.0", r#"{"id":9007199254740993}"#),
        ("on=no", r#"{"on":false}"#),
        ("limit=null old=null", r#"{"limit":null,"old":null}"#),
        ("limit=5", r#"{"limit":5}"#),
        ("either=25", r#"{"either":25}"#),
        ("either=1.10", r#"{"either":"1.10"}"#),
        ("level=1", r#"{"level":1}"#),
        ("level=2", r#"{"level":"2"}"#),
        ("home.zip=01234 home.floor=3", r#"{"home":{"zip":"01234","floor":3}}"#),
        (r#"home={"zip":"1"}"#, r#"{"home":{"zip":"1"}}"#),
        ("work.zip=1 work.desk=2", r#"{"work":{"zip":"1","desk":2}}"#),
        ("tags=a,b tags=7", r#"{"tags":["a,b","7"]}"#),
        ("tags=[]", r#"{"tags":[]}"#),
        ("sizes=1,2 sizes=[3]", r#"{"sizes":[1,2,3]}"#),
        ("labels.app.name=5", r#"{"labels":{"app.name":"5"}}"#),
        ("a.b=1", r#"{"a.b":1}"#),
        ("free=[1] loop=01", r#"{"free":[1],"loop":"01"}"#),
    ] {
        assert_eq!(parsed(line).as_deref(), Ok(expected), "{line}");
    }
}

#[test]
fn a_word_that_does_not_fit_is_named() {
    for (line, expected) in [
        ("a=ten", "\"a\" takes number, not \"ten\"."),
        ("a=NaN", "takes number"),
        ("a=1e999", "takes number"),
        ("id=1.5", "takes integer"),
        ("id=18446744073709551616", "can't be sent exactly"),
        ("sizes=[18446744073709551616]", "can't be sent exactly"),
        ("level=3", "takes 1 | 2 | null"),
        ("home={zip}", "is not valid JSON"),
        ("home.zpi=1", "There is no argument \"home.zpi\". Did you mean \"zip\"?"),
        ("a=1 a=2", "given twice"),
        ("25", "not of the form key=value"),
    ] {
        let message = parsed(line).unwrap_err();
        assert!(message.contains(expected), "{line}: {message}");
    }
}

#[test]
fn keys_nest_up_to_the_limit() {
    let schema = Schema::new(r##"{ "properties": { "x": { "$ref": "#" } } }"##.parse().unwrap());
    let nested = |dots| parse(&schema, None, &["x.".repeat(dots) + "x={}"]);
    assert!(nested(MAX_KEY_DEPTH).is_ok());
    assert!(nested(MAX_KEY_DEPTH + 1).is_err());
}

#[test]
fn random_words_keep_their_text_and_random_integers_their_digits() {
    const PIECES: [&str; 16] = ["0", "1", "9", "-", ".", "e", ",", "[", "]", "{", "}", "\"", "\\", "=", "null", "é"];
    let schema = Schema::new(SCHEMA.parse().unwrap());
    let names: Vec<_> = schema.fields().into_iter().map(|field| field.name).filter(|name| name != "loop").collect();
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..std::env::var("FUZZ_CASES").map_or(300, |cases| cases.parse().unwrap()) {
        let word: String = (0..random.usize(..8)).map(|_| PIECES[random.usize(..PIECES.len())]).collect();
        for name in &names {
            let outcome = parse(&schema, None, &[format!("{name}={word}")]);
            if matches!(name.as_str(), "zip" | "either") {
                assert_eq!(String::from(outcome.unwrap().get(name).to_text()), word);
            }
        }
        let integer = random.i128(i128::from(i64::MIN)..=i128::from(u64::MAX));
        assert_eq!(parsed(&format!("id={integer}")).unwrap(), format!("{{\"id\":{integer}}}"));
    }
}
