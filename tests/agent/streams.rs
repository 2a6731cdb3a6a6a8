//! Random turns, and each API's events for them.

use fastrand::Rng;
use mcp_wasm_client::agent::Api;
use serde_json::{Value, json};

pub const APIS: [Api; 4] = [Api::Anthropic, Api::Responses, Api::Chat, Api::Gemini];

#[derive(Default)]
pub struct Said {
    pub text: String,
    pub calls: Vec<(&'static str, Value)>,
}

fn awkward_text(rng: &mut Rng) -> String {
    let pieces = ["a", "é", "😀", "\"", "\\", "\n", "\r", " ", "{", "}", "[", "]", ",", ":", "null", "data: "];
    (0..rng.usize(..8)).map(|_| rng.choice(pieces).unwrap()).collect()
}

pub fn any_value(rng: &mut Rng, depth: u8) -> Value {
    match rng.u8(..if depth == 0 { 4 } else { 6 }) {
        0 => Value::Null,
        1 => rng.bool().into(),
        2 => (rng.u64(..) >> rng.u8(..64)).into(),
        3 => awkward_text(rng).into(),
        4 => (0..rng.usize(..3)).map(|_| any_value(rng, depth - 1)).collect(),
        _ => (0..rng.usize(..3)).map(|_| (awkward_text(rng), any_value(rng, depth - 1))).collect(),
    }
}

/// Each call's arguments have a number of their own in `n`.
pub fn any_turn(rng: &mut Rng) -> Said {
    let call = |rng: &mut Rng| {
        let name = rng.choice(["read", "write", "files.delete"]).unwrap();
        (name, json!({ "n": rng.u64(..), "value": any_value(rng, 3) }))
    };
    Said { text: awkward_text(rng), calls: (0..rng.usize(..4)).map(|_| call(rng)).collect() }
}

/// `text` in random pieces.
pub fn cut(rng: &mut Rng, mut text: &str) -> Vec<String> {
    let (mut pieces, longest) = (Vec::new(), 1 << rng.u8(1..9));
    while !text.is_empty() {
        let (piece, rest) = text.split_at(text.ceil_char_boundary(rng.usize(1..longest)));
        pieces.push(piece.into());
        text = rest;
    }
    pieces
}

/// The last event is the one that makes the turn whole.
pub fn events(rng: &mut Rng, api: Api, said: &Said) -> Vec<Value> {
    let chat = |delta| json!({ "choices": [{ "delta": delta }] });
    let gemini = |part| json!({ "candidates": [{ "content": { "parts": [part] } }] });
    let start = |index, block| json!({ "type": "content_block_start", "index": index, "content_block": block });
    let more = |index, delta| json!({ "type": "content_block_delta", "index": index, "delta": delta });
    let mut events = Vec::from_iter((api == Api::Anthropic).then(|| start(9, json!({ "type": "text", "text": "" }))));
    events.extend(cut(rng, &said.text).into_iter().map(|text| match api {
        Api::Anthropic => more(9, json!({ "text": text })),
        Api::Responses => json!({ "type": "response.output_text.delta", "delta": text }),
        Api::Chat => chat(json!({ "content": text })),
        _ => gemini(json!({ "text": text })),
    }));
    for (index, (name, arguments)) in said.calls.iter().enumerate() {
        let id = rng.choice(["", "same", "functions.x:0", &format!("id{index}")]).unwrap().to_owned();
        let pieces = cut(rng, &arguments.to_string()).into_iter();
        match api {
            Api::Anthropic => {
                events.push(start(index, json!({ "type": "tool_use", "id": id, "name": name, "input": {} })));
                events.extend(pieces.map(|piece| more(index, json!({ "partial_json": piece }))));
                events.push(json!({ "type": "content_block_stop", "index": index }));
            }
            Api::Responses => {
                let item =
                    json!({ "type": "function_call", "call_id": id, "name": name, "arguments": arguments.to_string() });
                events.push(json!({ "type": "response.output_item.done", "item": item }));
            }
            Api::Chat => {
                let index = rng.choice([json!(index), json!(0), Value::Null]).unwrap();
                let piece =
                    |function| chat(json!({ "tool_calls": [{ "index": index, "id": id, "function": function }] }));
                events.push(piece(json!({ "name": name })));
                events.extend(pieces.map(|text| piece(json!({ "arguments": text }))));
            }
            _ => events.push(gemini(json!({ "functionCall": { "name": name, "args": arguments } }))),
        }
    }
    let reason = if said.calls.is_empty() { "end_turn" } else { "tool_use" };
    events.extend(match api {
        Api::Anthropic => vec![
            json!({ "type": "message_delta", "delta": { "stop_reason": reason } }),
            json!({ "type": "message_stop" }),
        ],
        Api::Responses => vec![json!({ "type": "response.completed" })],
        Api::Chat => vec![json!({ "choices": [{ "finish_reason": "stop" }] })],
        _ => vec![json!({ "candidates": [{ "finishReason": "STOP" }] })],
    });
    events
}

pub fn framed(rng: &mut Rng, events: &[Value]) -> String {
    let end = rng.choice(["\n", "\r\n", "\r"]).unwrap();
    events.iter().map(|event| format!("{}data: {event}{end}{end}", if rng.bool() { "" } else { ": hi\n" })).collect()
}

pub fn body(rng: &mut Rng, api: Api, said: &Said) -> Vec<String> {
    let events = events(rng, api, said);
    let text = framed(rng, &events);
    cut(rng, &text)
}
