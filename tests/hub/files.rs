//! The files of each app.

use std::fs;
use std::path::Path;

use mcp_wasm_client::hub::Config;
use mcp_wasm_client::{Code, Json, object};

fn settings_of(config: Config) -> Vec<Json> {
    let config = config.variables(|name| match name {
        "KEY" => Some("k-123".into()),
        "ROOT" => Some("/données/été".into()),
        _ => None,
    });
    config.entries().iter().map(|entry| entry.settings().unwrap().with("name", entry.name())).collect()
}

fn with_trailing_commas(text: &str) -> String {
    let close = |line: &str| if line.ends_with(['{', ',']) || line == "}" { "\n" } else { ",\n" };
    text.lines().flat_map(|line| [line, close(line)]).collect()
}

#[test]
fn c1_each_apps_file_gives_the_same_servers_however_it_is_saved() {
    let notes = object! {
        "name": "notes",
        "command": r"C:\Users\Zoë\bin\notes.exe",
        "args": ["--root".into(), "/données/été".into()],
        "env": object! { "NOTES_KEY": "k-123" },
    };
    let headers = object! { "Authorization": "Bearer k-123" };
    let search = object! { "name": "search", "url": "https://example.com/mcp", "headers": headers };
    let over_http = search.with("transport", "http");
    let folder = tempfile::tempdir().unwrap();
    let saved = folder.path().join("réglages à moi.json");
    for (app, remote) in [
        ("claude-desktop", None),
        ("claude-code", Some(&over_http)),
        ("vs-code", Some(&over_http)),
        ("cursor", Some(&search)),
        ("windsurf", Some(&search)),
        ("gemini-cli", Some(&over_http)),
        ("langchain", Some(&over_http)),
    ] {
        let expected: Vec<Json> = [&notes].into_iter().chain(remote).cloned().collect();
        let text = fs::read_to_string(format!("tests/hub/configs/{app}.json")).unwrap();
        let comment = |text: &str| text.replace('\n', " /* \"é\" */ // }\n");
        for variant in [
            text.clone(),
            format!("\u{feff}{text}"),
            text.replace('\n', "\r\n"),
            comment(&text),
            with_trailing_commas(&text),
            text.replace('é', r"\u00e9"),
            format!("\u{feff}{}", comment(&with_trailing_commas(&text)).replace('\n', "\r\n")),
        ] {
            fs::write(&saved, &variant).unwrap();
            assert_eq!(settings_of(Config::read(&saved).unwrap()), expected, "{variant}");
        }
    }
}

#[test]
fn c1_a_file_that_is_unusable_is_named_with_the_cause() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("mcp.json");
    let error = || Config::read(&file).err().unwrap();
    assert!(error().message().contains("mcp.json: The config can't be read"));
    fs::write(&file, "{\r\n  \"é\": {} \"b\": {}\r\n}").unwrap();
    assert!(error().message().contains("mcp.json: The config is broken at line 2, column 11."), "{}", error());
    fs::write(&file, b"\xff\xfe{\0}\0").unwrap();
    assert!(error().message().contains("not UTF-8"));
    fs::write(&file, " ".repeat((1 << 20) + 1)).unwrap();
    assert_eq!(error().code(), Code::TooLarge);
}

#[test]
fn retain_leaves_out_the_other_servers() {
    let config = Config::read("tests/hub/configs/cursor.json").unwrap().retain(|name| name == "search");
    assert_eq!(settings_of(config).iter().map(|entry| entry.string_or_empty("name")).collect::<Vec<_>>(), ["search"]);
}

#[test]
fn c2_variables_come_from_the_environment_and_the_files_place() {
    let project = tempfile::tempdir().unwrap();
    let file = project.path().join(".vscode/mcp.json");
    fs::create_dir(file.parent().unwrap()).unwrap();
    let entry = r#"{"command": "${CARGO_PKG_NAME}", "cwd": "${workspaceFolder}${/}a", "args": ["echo $HOME", 80]}"#;
    fs::write(&file, format!(r#"{{"servers": {{"one": {entry}}}}}"#)).unwrap();
    let settings = Config::read(&file).unwrap().entries()[0].settings().unwrap();
    assert!(settings.get("command").is("mcp-wasm-client"));
    assert_eq!(Path::new(&settings.string_or_empty("cwd")), project.path().join("a"));
    assert_eq!(settings.get("args").to_string(), r#"["echo $HOME","80"]"#);
    let error = Config::read(&file).unwrap().variables(|_| None).entries()[0].settings().unwrap_err();
    assert!(error.message().contains("CARGO_PKG_NAME is not set"));
}
