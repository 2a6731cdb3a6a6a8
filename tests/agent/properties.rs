//! `FUZZ_CASES` sets how many seeds each property gets.

use std::collections::HashSet;
use std::future::ready;
use std::sync::Mutex;

use fastrand::Rng;
use futures::executor::block_on;
use mcp_wasm_client::agent::{Api, Approval, Offer, Provider, RunOptions, StopReason, user};
use mcp_wasm_client::host::Signal;
use mcp_wasm_client::{Code, Fate, Json, object};
use serde_json::{Value, json};

use crate::streams::{APIS, Said, any_turn, any_value, body, cut, events, framed};
use crate::world::{Server, connect, playing};

fn for_each_seed(property: impl Fn(&mut Rng, Api)) {
    for seed in 0..std::env::var("FUZZ_CASES").map_or(200, |cases| cases.parse().unwrap()) {
        let case = || property(&mut Rng::with_seed(seed), APIS[seed as usize % APIS.len()]);
        assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(case)).is_ok(), "seed {seed}");
    }
}

fn one_step(model: Provider) -> RunOptions {
    RunOptions::new(model).max_steps(1).approve(|_| ready(Ok(Approval::Allow)))
}

fn sent(server: &Server) -> Vec<(Value, Value)> {
    let params = server.calls().into_iter().map(|body| serde_json::from_str::<Value>(&body).unwrap()["params"].take());
    params.map(|mut params| (params["name"].take(), params["arguments"].take())).collect()
}

/// Replaces one value somewhere inside.
fn damage(rng: &mut Rng, value: &mut Value) {
    let mut inner: Vec<&mut Value> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(members) => members.values_mut().collect(),
        _ => Vec::new(),
    };
    if inner.is_empty() || rng.u8(..6) == 0 {
        return *value = any_value(rng, 2);
    }
    let chosen = inner.swap_remove(rng.usize(..inner.len()));
    damage(rng, chosen);
}

#[test]
fn a_turn_is_read_exactly_however_it_is_cut_up() {
    for_each_seed(|rng, api| {
        let ((client, server), said) = (connect(), any_turn(rng));
        let out = block_on(client.run("Go.", &one_step(playing(api, vec![body(rng, api, &said)]).0))).unwrap();
        assert_eq!(out.text(), said.text);
        assert_eq!(sent(&server), Vec::from_iter(said.calls.into_iter().map(|(name, it)| (name.into(), it))));
    });
}

#[test]
fn a_stream_that_ends_early_fails_and_runs_nothing() {
    for_each_seed(|rng, api| {
        let ((client, server), said) = (connect(), any_turn(rng));
        let whole = body(rng, api, &said).concat();
        let start = &whole[..whole.floor_char_boundary(rng.usize(..whole.trim_end().len()))];
        let error = block_on(client.run("Go.", &one_step(playing(api, vec![cut(rng, start)]).0))).unwrap_err();
        assert_eq!((error.code(), error.fate(), server.calls().len()), (Code::Model, Fate::Unknown, 0));
    });
}

#[test]
fn a_damaged_stream_leaves_a_history_that_runs_again() {
    for_each_seed(|rng, api| {
        let ((client, _), said) = (connect(), any_turn(rng));
        let mut events = events(rng, api, &said);
        for _ in 0..3 {
            let position = rng.usize(..events.len());
            damage(rng, &mut events[position]);
        }
        let ended = block_on(client.run("Go.", &one_step(playing(api, vec![vec![framed(rng, &events)]]).0)));
        let messages = ended.map_or_else(|error| error.messages().unwrap(), |out| out.messages());
        let (model, _) = playing(api, vec![body(rng, api, &Said::default())]);
        assert_eq!(block_on(client.run(messages, &one_step(model))).unwrap().stop_reason(), StopReason::Done);
    });
}

/// The calls and the results of a request, in order: `true` and the id or name for a call, `false` for a result.
fn pairing(value: &Value, found: &mut Vec<(bool, String)>) {
    let name = |key: &str| value[key].as_str().unwrap().to_owned();
    match value["type"].as_str().or(value["role"].as_str()) {
        Some("tool_use") => found.push((true, name("id"))),
        Some("function_call") => found.push((true, name("call_id"))),
        Some("function") if value["id"].is_string() => found.push((true, name("id"))),
        Some("tool_result") => found.push((false, name("tool_use_id"))),
        Some("function_call_output") => found.push((false, name("call_id"))),
        Some("tool") => found.push((false, name("tool_call_id"))),
        _ if value["functionCall"].is_object() => found.push((true, value["functionCall"]["name"].to_string())),
        _ if value["functionResponse"].is_object() => {
            found.push((false, value["functionResponse"]["name"].to_string()))
        }
        _ => {
            let members = value.as_object().into_iter().flat_map(|members| members.values());
            members.chain(value.as_array().into_iter().flatten()).for_each(|inner| pairing(inner, found));
        }
    }
}

fn assert_each_call_is_answered_once(request: &Value, api: Api) {
    let mut found = Vec::new();
    pairing(request, &mut found);
    let runs: Vec<Vec<&String>> =
        found.chunk_by(|a, b| a.0 == b.0).map(|run| run.iter().map(|it| &it.1).collect()).collect();
    assert!(
        found.first().is_none_or(|first| first.0) && runs.chunks(2).all(|pair| pair.get(1) == pair.first()),
        "{request}"
    );
    let ids: HashSet<_> = runs.iter().flatten().collect();
    assert!(api == Api::Gemini || ids.len() * 2 == found.len(), "{request}");
}

#[test]
fn l8_through_pauses_aborts_and_changes_of_provider_each_call_is_answered_once_and_runs_at_most_once() {
    for_each_seed(|rng, _| {
        let ((client, server), mut history) = (connect(), vec![user("Go.")]);
        for _ in 0..6 {
            let (api, turns) = (rng.choice(APIS).unwrap(), [any_turn(rng), any_turn(rng)]);
            let (model, script) = playing(api, turns[..rng.usize(..3)].iter().map(|it| body(rng, api, it)).collect());
            let (signal, for_approval, for_abort) = (Signal::new(), Mutex::new(rng.fork()), Mutex::new(rng.fork()));
            let answers = [Approval::Allow, Approval::Allow, Approval::Deny, Approval::Pause];
            let options = RunOptions::new(model)
                .max_steps(2)
                .parallel(rng.bool())
                .signal(signal.clone())
                .approve(move |_| ready(Ok(for_approval.lock().unwrap().choice(answers).unwrap())))
                .on_event(move |_| {
                    if for_abort.lock().unwrap().u8(..30) == 0 {
                        signal.fire()
                    }
                });
            let messages = match block_on(client.run(history, &options)) {
                Ok(out) => out.messages(),
                Err(error) => error.messages().filter(|_| error.code() == Code::Model).unwrap(),
            };
            script.requests.lock().unwrap().iter().for_each(|request| assert_each_call_is_answered_once(request, api));
            history = Json::from(messages).to_string().parse::<Json>().unwrap().items().collect();
            history.extend((rng.u8(..3) == 0).then(|| user("More.")));
        }
        let numbers: HashSet<_> = sent(&server).iter().map(|(_, arguments)| arguments["n"].as_u64()).collect();
        assert_eq!(numbers.len(), server.calls().len());
    });
}

#[test]
fn a_damaged_history_is_refused_or_sent_with_each_call_answered() {
    for_each_seed(|rng, api| {
        let ((client, _), said) = (connect(), any_turn(rng));
        let out = block_on(client.run("Go.", &one_step(playing(api, vec![body(rng, api, &said)]).0))).unwrap();
        let mut history: Value = out.get("messages").deserialize_into().unwrap();
        damage(rng, &mut history);
        let (model, script) = playing(api, vec![body(rng, api, &Said::default())]);
        match block_on(client.run(Json::from_serialize(&history).unwrap(), &one_step(model))) {
            Ok(_) => assert_each_call_is_answered_once(&script.requests.lock().unwrap()[0], api),
            Err(error) => assert_eq!((error.code(), script.requests.lock().unwrap().len()), (Code::Config, 0)),
        }
    });
}

#[test]
fn l7_dropping_a_null_changes_nothing_else() {
    let schema =
        json!({ "properties": { "note": { "type": "string" }, "inner": { "$ref": "#" }, "list": { "items": {} } } });
    let offer = Offer::new([object! { "name": "x", "inputSchema": Json::from_serialize(&schema).unwrap() }], None);
    for_each_seed(|rng, _| {
        let kept = json!({ "list": [any_value(rng, 3), any_value(rng, 3)], "inner": { "other": any_value(rng, 3) } });
        let mut written = kept.clone();
        (written["note"], written["inner"]["note"]) = (Value::Null, Value::Null);
        let text = if rng.bool() { format!(" {written:#}\n") } else { written.to_string() };
        let (_, arguments) = offer.resolve(&"x".into(), text.into()).unwrap();
        assert_eq!(serde_json::from_str::<Value>(&arguments).unwrap(), kept);
    });
}

#[test]
fn l2_a_damaged_schema_is_adapted_or_dropped_with_a_warning() {
    for_each_seed(|rng, api| {
        let branch =
            json!({ "type": "object", "properties": { "a b": { "$ref": "#/$defs/list" } }, "required": ["a b"] });
        let mut schema = json!({ "anyOf": [branch, { "allOf": [branch] }], "$defs": { "list": { "type": "array" } } });
        damage(rng, &mut schema);
        let offer =
            Offer::new([object! { "name": "x", "inputSchema": Json::from_serialize(&schema).unwrap() }], Some(api));
        assert_eq!(offer.tools().len() + offer.warnings().len(), 1);
    });
}
