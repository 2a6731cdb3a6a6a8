//! Calls a tool of the demo server, with typed arguments and a typed result.
//!
//! `cargo run --features stdio --example typed_call`

use mcp_wasm_client::native::Command;
use mcp_wasm_client::{Client, Result};
use serde::{Deserialize, Serialize};

#[derive(Serialize)]
struct Dice {
    count: u32,
    sides: u32,
}

#[derive(Deserialize)]
struct Throw {
    rolls: Vec<u32>,
    total: u32,
}

fn main() -> Result<()> {
    futures::executor::block_on(async {
        let client = Client::connect(Command::script("examples/demo/stdio.ts")).await?;
        let result = client.call_tool("roll_dice", Dice { count: 3, sides: 6 }).await?;
        if let Some(Throw { rolls, total }) = result.structured()? {
            println!("{rolls:?} makes {total}");
        }
        client.close().await;
        Ok(())
    })
}
