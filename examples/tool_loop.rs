//! Lets a model use every server of a config file, local and remote, through any OpenAI-compatible endpoint.
//!
//! `cargo run --features stdio --example tool_loop -- mcp.json http://localhost:11434/v1 MODEL "What is 12 times 15?"`

use futures::TryStreamExt;
use mcp_wasm_client::Hub;
use mcp_wasm_client::agent::{Event, RunOptions, openai};
use mcp_wasm_client::hub::Config;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [config, base_url, model, prompt] = arguments.as_slice() else {
        return Err("usage: tool_loop CONFIG BASE_URL MODEL PROMPT".into());
    };
    futures::executor::block_on(async {
        let hub = Hub::connect(Config::read(config)?).await?;
        let options = RunOptions::new(openai(model).base_url(base_url));
        let mut events = hub.stream(prompt, &options);
        while let Some(event) = events.try_next().await? {
            match event {
                Event::ToolResult(call, result) => println!("{} gave {:?}", call.name(), result.text()),
                Event::Done(outcome) => println!("{:?}", outcome.text()),
                _ => {}
            }
        }
        hub.close().await;
        Ok(())
    })
}
