//! The floor: write a line, block until one comes back, and parse it. No handshake, deadline or matching of ids.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::time::Instant;

use native_bench::{Contender, measure, server, terms};
use serde_json::{Map, Value, json};

struct Bare(ChildStdin, RefCell<BufReader<ChildStdout>>);

impl Bare {
    fn send(&self, tool: &str, arguments: Map<String, Value>) {
        let params = json!({ "name": tool, "arguments": arguments });
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
        (&self.0).write_all(format!("{request}\n").as_bytes()).unwrap();
    }

    fn receive<T>(&self, read: fn(&str) -> T) -> T {
        let mut line = String::new();
        self.1.borrow_mut().read_line(&mut line).unwrap();
        read(line.parse::<Value>().unwrap()["result"]["content"][0]["text"].as_str().unwrap())
    }
}

impl Contender for Bare {
    async fn call<T>(&self, tool: &'static str, arguments: Map<String, Value>, read: fn(&str) -> T) -> T {
        self.send(tool, arguments);
        self.receive(read)
    }

    async fn add_many(&self, count: usize) {
        (0..count).for_each(|number| self.send("add", terms(number)));
        (0..count).for_each(|number| assert_eq!(self.receive(str::parse), Ok(number + 1)));
    }
}

fn main() {
    let started = Instant::now();
    let mut child = Command::new(server()).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let output = BufReader::with_capacity(1 << 16, child.stdout.take().unwrap());
    futures::executor::block_on(measure(started, &Bare(child.stdin.take().unwrap(), output.into())));
    child.wait().unwrap();
}
