//! `shell`: one connection and many commands.

use clap::{Parser, Subcommand};
use mcp_wasm_client::{Json, Tool};

use crate::arguments::{self, Schema, form};
use crate::cli::Request;
use crate::failure::{Failure, Outcome, Tally, misuse};
use crate::requests::Session;
use crate::show::{self, Row};
use crate::stop::{self, Turn};
use crate::terminal::input::{self, Candidates, Question, Typed};
use crate::{files, terminal};

const HELP: [(&str, &str, &str); 9] = [
    ("TOOL", "", "Call a tool, by name or number, and be asked for each argument"),
    ("TOOL", " key=value …", "Call it with these arguments"),
    ("call", " TOOL …", "The same, for a tool that is named like a command"),
    ("tools", " [TOOL]", "List the tools, or describe one"),
    ("resources", "", "List the resources"),
    ("read", " URI", "Read a resource"),
    ("prompts", "", "List the prompts"),
    ("prompt", " NAME …", "Fill in a prompt"),
    ("exit", "", "Leave; so does Ctrl-D. Ctrl-C cancels a call"),
];
const COMMANDS: [&str; 8] = ["call", "exit", "help", "prompt", "prompts", "read", "resources", "tools"];

#[derive(Parser)]
#[command(multicall = true, disable_help_flag = true)]
struct Line {
    #[command(subcommand)]
    request: Request,
}

pub async fn run(session: Session<'_>) -> Outcome {
    let mut shell = Shell { session, numbered: Vec::new(), offer: Offer::default() };
    if input::can_ask() {
        shell.session.servers.introduce();
        shell.list_tools().await.unwrap_or_else(|failure| failure.report());
        terminal::note("Type a tool's name or number. Tab completes, and help says more.");
    }
    let mut failures = Tally::default();
    loop {
        let candidates = Some(shell.offer.clone().candidates());
        let line =
            match (Question { candidates, history: files::history("shell"), ..Question::new("mcp> ") }).read().await {
                Typed::Line(line) if !matches!(line.trim(), "exit" | "quit") => line,
                Typed::Interrupt => continue,
                _ => break,
            };
        let turn = Turn::begin();
        failures.note(stop::unless(&turn.0, shell.obey(&line)).await.unwrap_or(Err(Failure::Cancelled)))?;
    }
    failures.finish()
}

struct Shell<'a> {
    session: Session<'a>,
    /// The tools as they were last shown, so that a number means what the person saw.
    numbered: Vec<String>,
    offer: Offer,
}

impl Shell<'_> {
    async fn obey(&mut self, line: &str) -> Outcome {
        let Some(mut words) = shlex::split(line) else { misuse!("A quote is not closed.") };
        let Some(first) = words.first() else { return Ok(()) };
        match first.as_str() {
            "help" | "?" if words.len() > 1 && !COMMANDS.contains(&words[1].as_str()) => words[0] = "tools".into(),
            "help" | "?" => {
                let row = |(name, detail, text): (&str, &str, &str)| Row {
                    name: name.into(),
                    detail: detail.into(),
                    description: Some(text.into()),
                };
                show::table(&HELP.map(row), "commands");
                return Ok(());
            }
            "tools" if words.len() == 1 && input::can_ask() => return self.list_tools().await,
            name if Request::has_subcommand(name) => {}
            _ if words.last().is_some_and(|last| last == "--help") => words = vec!["tools".into(), first.clone()],
            _ => words.insert(0, "call".into()),
        }
        let mut request = Line::try_parse_from(words).map_err(usage)?.request;
        if let Request::Call { tool, .. } | Request::Tools { tool: Some(tool) } = &mut request
            && let Some(name) = tool.parse().ok().and_then(|number: usize| self.numbered.get(number.checked_sub(1)?))
        {
            terminal::note(name);
            tool.clone_from(name);
        }
        self.session.perform(request).await
    }

    async fn list_tools(&mut self) -> Outcome {
        let servers = self.session.servers;
        let _busy = terminal::busy("Waiting for the server");
        let (tools, resources, prompts) =
            futures::future::join3(servers.tools(), servers.resources(), servers.prompts()).await;
        let tools = tools?;
        let digits = tools.len().to_string().len();
        let row = |(index, tool): (usize, &Tool)| Row {
            name: format!("{:>digits$} {}", index + 1, tool.name()),
            ..show::tool_row(tool)
        };
        show::table(&tools.iter().enumerate().map(row).collect::<Vec<_>>(), "tools");
        self.numbered = tools.iter().map(Tool::name).collect();
        // The other two lists only feed Tab, so their failure waits until someone asks for them.
        let prompts = prompts.unwrap_or_default();
        self.offer = Offer {
            tools: tools.iter().map(|tool| (tool.name(), Schema::new(tool.input_schema()))).collect(),
            prompts: prompts.iter().map(|prompt| (prompt.name(), arguments::prompt_schema(prompt))).collect(),
            uris: resources.unwrap_or_default().iter().filter_map(|item: &Json| item.string("uri")).collect(),
        };
        Ok(())
    }
}

fn usage(error: clap::Error) -> Failure {
    Failure::Usage(error.render().to_string().trim_start_matches("error: ").trim_end().into())
}

/// What Tab can complete.
#[derive(Clone, Default)]
struct Offer {
    tools: Vec<(String, Schema)>,
    prompts: Vec<(String, Schema)>,
    uris: Vec<String>,
}

impl Offer {
    fn candidates(self) -> Candidates {
        let names = |items: &[(String, Schema)]| items.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>();
        Box::new(move |before| match before {
            [] => [names(&self.tools), COMMANDS.map(String::from).into()].concat(),
            ["call" | "tools"] => names(&self.tools),
            ["prompt"] => names(&self.prompts),
            ["read"] => self.uris.clone(),
            ["prompt", name, ..] => pairs(&self.prompts, name),
            ["call", name, ..] | [name, ..] => pairs(&self.tools, name),
        })
    }
}

/// `key=` for each argument of `name`, or `key=value` where the values are known.
fn pairs(items: &[(String, Schema)], name: &str) -> Vec<String> {
    let fields = items.iter().filter(|(own, _)| own == name).flat_map(|(_, schema)| schema.fields());
    let pairs = fields.flat_map(|field| {
        let mut values = form::suggestions(&field.schema);
        values.iter_mut().for_each(|value| *value = shlex::try_quote(value).unwrap_or_default().into());
        values.resize(values.len().max(1), String::new());
        values.into_iter().map(move |value| format!("{}={value}", field.name))
    });
    pairs.collect()
}
