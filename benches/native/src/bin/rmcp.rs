//! The official Rust SDK with its defaults, on either of tokio's runtimes.

use std::time::Instant;

use native_bench::{Contender, executor, measure, server};
use rmcp::model::CallToolRequestParams;
use rmcp::service::RunningService;
use rmcp::transport::TokioChildProcess;
use rmcp::{RoleClient, ServiceExt};
use serde_json::{Map, Value};
use tokio::runtime::Builder;

struct Rmcp(RunningService<RoleClient, ()>);

impl Contender for Rmcp {
    async fn call<T>(&self, tool: &'static str, arguments: Map<String, Value>, read: fn(&str) -> T) -> T {
        let result = self.0.call_tool(CallToolRequestParams::new(tool).with_arguments(arguments)).await.unwrap();
        read(&result.content[0].as_text().unwrap().text)
    }
}

fn main() {
    let started = Instant::now();
    let mut builder =
        if executor() == "multi-thread" { Builder::new_multi_thread() } else { Builder::new_current_thread() };
    builder.enable_all().build().unwrap().block_on(async {
        let process = TokioChildProcess::new(tokio::process::Command::new(server())).unwrap();
        let client = Rmcp(().serve(process).await.unwrap());
        measure(started, &client).await;
        client.0.cancel().await.unwrap();
    });
}
