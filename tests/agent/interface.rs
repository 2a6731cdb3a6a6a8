use std::future::ready;

use futures::executor::block_on;
use futures::{StreamExt, TryStreamExt};
use mcp_wasm_client::agent::{Approval, End, Event, Model, ModelRequest, RunOptions, StopReason, Turn, Usage};
use mcp_wasm_client::host::BoxFuture;
use mcp_wasm_client::{Code, Result, object};

use crate::world::connect;

/// Calls one tool, and then repeats its result.
struct Caller(&'static str);

impl Model for Caller {
    fn respond<'a>(&'a self, request: &'a ModelRequest<'a>) -> BoxFuture<'a, Result<Turn>> {
        Box::pin(async move {
            Ok(match request.messages().items().find(|message| message.get("role").is("tool")) {
                Some(result) => Turn::saying(result.get("content").at(0).string_or_empty("text")),
                None => Turn::default().calling(self.0, r#"{"n":9007199254740993}"#),
            })
        })
    }
}

#[tokio::test]
async fn a_run_can_be_spawned_paused_and_resumed() {
    let (client, server) = connect();
    let task = tokio::spawn(async move {
        let options = RunOptions::new(Caller("files.delete"));
        let paused = client.run("Go.", &options).await.unwrap();
        assert_eq!(paused.stop_reason(), StopReason::NeedsApproval);
        assert!(paused.pending()[0].is_destructive());
        let options = options.approve(|_| ready(Ok(Approval::Allow)));
        client.stream(paused.messages(), &options).try_collect::<Vec<_>>().await.unwrap()
    });
    let events = task.await.unwrap();
    let [Event::ToolCall(call), Event::ToolResult(_, result), Event::Text(text), Event::Step(_), Event::Done(out)] =
        &events[..]
    else {
        panic!("{events:?}");
    };
    assert_eq!([call.name(), result.text(), text.clone(), out.text()], ["files.delete", "done", "done", "done"]);
    assert_eq!(server.calls().iter().filter(|body| body.contains("9007199254740993")).count(), 1);
}

#[test]
fn local_tools_run_and_filtered_ones_do_not() {
    let (client, server) = connect();
    let options = RunOptions::new(Caller("echo")).local_tool(object! { "name": "echo" }, |it| ready(Ok(it.get("n"))));
    assert_eq!(block_on(client.run("Go.", &options)).unwrap().text(), "9007199254740993");
    let options = RunOptions::new(Caller("write")).filter_tools(|tool| tool.is_read_only());
    assert!(block_on(client.run("Go.", &options)).unwrap().tool_results()[0].1.is_error());
    assert!(server.calls().is_empty());
}

#[test]
fn a_stream_ends_with_its_error() {
    let (client, _) = connect();
    block_on(client.close());
    let items: Vec<_> = block_on(client.stream("Go.", &RunOptions::new(Caller("read"))).collect());
    assert!(matches!(&items[..], [Err(error)] if error.code() == Code::Closed));
}

/// Always gives the same turn.
struct Fixed(Turn);

impl Model for Fixed {
    fn respond<'a>(&'a self, _: &'a ModelRequest<'a>) -> BoxFuture<'a, Result<Turn>> {
        Box::pin(ready(Ok(self.0.clone())))
    }
}

#[test]
fn a_turn_tells_its_end_its_cost_and_what_to_keep() {
    let (client, server) = connect();
    let run = |turn: Turn| block_on(client.run("Go.", &RunOptions::new(Fixed(turn)).max_steps(2))).unwrap();
    let usage = |times: u64| Usage { input_tokens: 3 * times, output_tokens: 2 * times, cached_input_tokens: times };

    let out = run(Turn::saying("Wait").ending(End::Unfinished).costing(usage(1)).keeping(object! { "seed": 7 }));
    assert_eq!((out.stop_reason(), out.usage()), (StopReason::MaxSteps, usage(2)));
    assert_eq!(out.messages()[1].get("native"), object! { "seed": 7 });

    let out = run(Turn::saying("Half").calling("write", "{}").ending(End::Length));
    assert_eq!((out.stop_reason(), out.text(), server.calls().len()), (StopReason::Length, "Half".into(), 0));
}
