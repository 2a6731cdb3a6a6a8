//! The same code under `futures::executor` and spawned on your own tokio runtime.
//!
//! `cargo run --features stdio --example any_executor [URL]`

use mcp_wasm_client::native::Command;
use mcp_wasm_client::{Client, Result, Server, object};

async fn add(a: u32, b: u32) -> Result<String> {
    let server: Server = match std::env::args().nth(1) {
        Some(url) => url.into(),
        None => Command::script("examples/demo/stdio.ts").into(),
    };
    let client = Client::connect(server).await?;
    let sum = client.call_tool("add", object! { "a": a, "b": b }).await?;
    client.close().await;
    Ok(sum.text())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("futures: {}", futures::executor::block_on(add(25, 75))?);

    let runtime = tokio::runtime::Runtime::new()?;
    println!("tokio: {}", runtime.block_on(runtime.spawn(add(40, 2)))??);
    Ok(())
}
