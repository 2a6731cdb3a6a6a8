//! A stdio server of revision 2025-11-25 that does as little as it can, so that the client is what is measured.

use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::sync::LazyLock;

use serde::Deserialize;

#[derive(Deserialize)]
struct Request<'a> {
    id: Option<u64>,
    method: &'a str,
    #[serde(default, borrow)]
    params: Params<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Params<'a> {
    name: &'a str,
    arguments: Terms,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Terms {
    a: u64,
    b: u64,
}

const GREETING: &str =
    r#"{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"fast","version":"1"}}"#;

/// Lines of 80 bytes, escaped, as a text file would be.
static LARGE: LazyLock<String> =
    LazyLock::new(|| format!("{}\\n", "x".repeat(79)).repeat(native_bench::LARGE_BYTES / 80));

fn main() -> io::Result<()> {
    let (mut input, mut output) = (BufReader::with_capacity(1 << 16, io::stdin()), BufWriter::new(io::stdout().lock()));
    let mut line = String::new();
    while input.read_line(&mut line)? > 0 {
        answer(&serde_json::from_str(&line)?, &mut output)?;
        line.clear();
        if input.buffer().is_empty() {
            output.flush()?;
        }
    }
    Ok(())
}

fn answer(Request { id, method, params }: &Request, output: &mut impl Write) -> io::Result<()> {
    let Some(id) = id else { return Ok(()) };
    write!(output, r#"{{"jsonrpc":"2.0","id":{id},"#)?;
    let mut say = |text: &str| write!(output, r#""result":{{"content":[{{"type":"text","text":"{text}"}}]}}"#);
    match (*method, params.name) {
        ("tools/call", "add") => say(&(params.arguments.a + params.arguments.b).to_string()),
        ("tools/call", "large") => say(&LARGE),
        ("initialize", _) => write!(output, r#""result":{GREETING}"#),
        _ => write!(output, r#""error":{{"code":-32601,"message":"Method not found"}}"#),
    }?;
    output.write_all(b"}\n")
}
