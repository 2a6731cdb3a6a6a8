use mcp_wasm_client::Client;
use serde::{Deserialize, Serialize};
use wasm_bindgen::prelude::*;

#[derive(Serialize)]
struct Dice {
    count: u32,
}

#[derive(Deserialize)]
struct Throw {
    rolls: Vec<u32>,
}

#[wasm_bindgen]
pub async fn roll(url: String, count: u32) -> Result<Vec<u32>, JsError> {
    let client = Client::connect(url).await?;
    let throw: Option<Throw> = client.call_tool("roll_dice", Dice { count }).await?.structured()?;
    client.close().await;
    Ok(throw.map(|throw| throw.rolls).unwrap_or_default())
}
