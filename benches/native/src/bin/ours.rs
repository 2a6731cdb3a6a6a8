//! This crate with its defaults, on `futures::executor`.

use std::time::Instant;

use mcp_wasm_client::Client;
use mcp_wasm_client::native::Command;
use native_bench::{Contender, measure, server};
use serde_json::{Map, Value};

struct Ours(Client);

impl Contender for Ours {
    async fn call<T>(&self, tool: &'static str, arguments: Map<String, Value>, read: fn(&str) -> T) -> T {
        let result = self.0.call_tool(tool, arguments).await.unwrap();
        read(&result.get("content").at(0).text("text").unwrap())
    }
}

fn main() {
    let started = Instant::now();
    futures::executor::block_on(async {
        let client = Ours(Client::connect(Command::new(server())).await.unwrap());
        measure(started, &client).await;
        client.0.close().await;
    });
}
