//! A hub over child processes.

use std::fs;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::executor::block_on;
use mcp_wasm_client::hub::{Config, HubOptions, Status};
use mcp_wasm_client::transport::TransportKind;
use mcp_wasm_client::{Code, Hub, Json, Options, Server, object};

const EVERYTHING: &str = "node_modules/@modelcontextprotocol/server-everything/dist/index.js";

fn node(arguments: &[&str]) -> Json {
    object! { "command": "node", "args": arguments.iter().map(|argument| Json::from(*argument)).collect::<Json>() }
}

fn patient() -> HubOptions {
    HubOptions::from(Options::new().on_warning(|_| {})).connect_timeout(Duration::from_secs(120))
}

#[test]
fn l10_a_missing_or_hung_command_leaves_the_others_working() {
    let folder = tempfile::tempdir().unwrap();
    let env_file = folder.path().join(".env");
    fs::write(&env_file, "\u{feff}FROM_FILE=été\r\nBOTH=file\r\n").unwrap();
    let everything = node(&[EVERYTHING]).with("envFile", env_file.to_str()).with("env", object! { "BOTH": "entry" });
    let config = Config::from_json(object! {
        "everything": everything,
        "missing": object! { "command": "no-such-program-here" },
        "hung": node(&["-e", "process.stdin.resume()"]).with("connectTimeoutMs", 0),
    });
    let options = patient().per_server(|entry, server, options| match server {
        Server::Command(command) => (Server::Command(command.env("NAME", entry.name())), options),
        server => (server, options),
    });
    block_on(async {
        let hub = Hub::connect_with(config.unwrap(), options).await.unwrap();
        let servers = hub.servers();
        let statuses: Vec<_> = servers.iter().map(|server| server.status).collect();
        assert_eq!(statuses, [Status::Ready, Status::Failed, Status::Connecting]);
        assert_eq!(servers[0].transport, Some(TransportKind::Stdio));
        assert!(servers[1].error.as_ref().unwrap().message().contains("no-such-program-here"));
        assert_eq!(hub.tools().len(), servers[0].tool_count);
        assert!(hub.list_tools().await.unwrap().iter().all(|tool| tool.name().starts_with("everything__")));

        let result = hub.call_tool("get-env", ()).await.unwrap();
        let environment: Json = result.get("content").at(0).string_or_empty("text").parse().unwrap();
        let seen = ["FROM_FILE", "BOTH", "NAME"].map(|name| environment.string_or_empty(name));
        assert_eq!(seen, ["été", "entry", "everything"]);
        hub.close().await;
        assert_eq!(hub.list_tools().await.unwrap_err().code(), Code::Closed);
    });
}

#[test]
fn c3_only_connecting_runs_a_command_and_never_a_disabled_one() {
    let folder = tempfile::tempdir().unwrap();
    let marking =
        |name| node(&["-e", "fs.writeFileSync(process.argv[1], '')", name]).with("cwd", folder.path().to_str());
    let servers = object! { "on": marking("on"), "off": marking("off").with("disabled", true) };
    let file = folder.path().join(".mcp.json");
    fs::write(&file, object! { "mcpServers": servers }.to_string()).unwrap();
    let markers = || ["on", "off"].map(|name| folder.path().join(name).exists());

    assert!(Config::read(folder.path()).is_err(), "a folder is not searched for a config");
    let config = Config::read(&file).unwrap();
    assert!(config.entries()[0].server().is_ok());
    assert_eq!(markers(), [false, false]);

    let heard = Arc::new(Mutex::new(Vec::new()));
    let log = heard.clone();
    let options = patient().on_status(move |server| log.lock().unwrap().push(server.name));
    let hub = block_on(Hub::connect_with(config, options)).unwrap();
    assert!(block_on(hub.ready("off")).is_err());
    assert_eq!(markers(), [true, false]);
    assert_eq!(*heard.lock().unwrap(), ["on"]);
}

#[test]
fn a_token_for_all_servers_is_refused() {
    fn spawnable<T: Send>(future: T) -> T {
        future
    }
    let connecting = Hub::connect_with(Config::parse("{}").unwrap(), Options::new().token("secret"));
    assert!(block_on(spawnable(connecting)).err().unwrap().message().contains("every server"));
}
