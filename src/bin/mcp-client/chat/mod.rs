//! `chat`: a conversation with a model that can use the servers' tools.

mod approval;
mod events;
mod keys;

use mcp_wasm_client::agent::{self, Provider, RunOptions, StopReason};
use mcp_wasm_client::{Json, object};

use crate::arguments;
use crate::cli::{Chat, Output};
use crate::failure::{Failure, Outcome, Tally, misuse};
use crate::servers::Servers;
use crate::stop::Turn;
use crate::terminal::input::{self, Question, Typed};
use crate::{files, suggest, terminal};

/// The model with its key, so that a mistake shows before any server is started.
pub fn model(chat: &Chat) -> Outcome<Provider> {
    let Some((provider, name)) = chat.model.split_once(':').filter(|(_, name)| !name.is_empty()) else {
        misuse!("--model is written as provider:name, where the provider is anthropic, openai or gemini.");
    };
    let (mut model, key_names, url_name): (_, &[_], _) = match provider {
        "anthropic" => (agent::anthropic(name), &["ANTHROPIC_API_KEY"], "ANTHROPIC_BASE_URL"),
        "openai" => (agent::openai(name), &["OPENAI_API_KEY"], "OPENAI_BASE_URL"),
        "gemini" => (agent::gemini(name), &["GEMINI_API_KEY", "GOOGLE_API_KEY"], "GOOGLE_GEMINI_BASE_URL"),
        _ => misuse!(
            "There is no provider \"{provider}\".{} For a compatible server, use openai:NAME with --base-url.",
            suggest::hint(provider, &["anthropic", "openai", "gemini"].map(String::from))
        ),
    };
    let keys::Access { key, base_url } = keys::find(key_names, url_name, chat.base_url.clone())?;
    if key.is_none() && base_url.is_none() {
        misuse!("Set {} in the environment or in .env, or name a local server with --base-url.", key_names[0]);
    }
    model = key.iter().fold(model, |model, key| model.api_key(key));
    model = base_url.iter().fold(model, |model, url| model.base_url(url));
    let fields = arguments::object_in("--model-args", chat.model_args.as_deref())?;
    Ok(fields.entries().fold(model, |model, (name, value)| model.field(&name, value)))
}

pub async fn run(servers: &Servers, model: Provider, chat: Chat, output: Output) -> Outcome {
    let mut tools = Vec::new();
    for name in &chat.tools {
        tools.push(servers.find("tool", name, Servers::tools).await?.get("name"));
    }
    let tools = (!tools.is_empty()).then_some(tools);
    let is_json = output.json;
    let options = RunOptions::new(model)
        .apply(&object! { "system": chat.system, "maxSteps": chat.max_steps, "tools": tools })?
        .approve(approval::policy(chat.yes))
        .on_event(move |event| events::show(event, &output));
    let mut conversation = Conversation { servers, messages: Vec::new(), is_json };
    match chat.prompt {
        Some(prompt) if prompt.trim().is_empty() => misuse!("The prompt is empty."),
        Some(prompt) => conversation.say(&prompt, &options).await,
        None => conversation.hold(options, &chat.model).await,
    }
}

struct Conversation<'a> {
    servers: &'a Servers,
    messages: Vec<Json>,
    is_json: bool,
}

impl Conversation<'_> {
    async fn hold(&mut self, options: RunOptions, model: &str) -> Outcome {
        if input::can_ask() {
            self.servers.introduce();
            terminal::note(&format!(
                "Chatting with {model}. Ctrl-C ends a turn, /clear starts afresh, and exit quits."
            ));
        }
        let mut failures = Tally::default();
        loop {
            if input::can_ask() {
                terminal::aside(&[]);
            }
            let line = match (Question { history: files::history("chat"), ..Question::new("you> ") }).read().await {
                Typed::Line(line) => line,
                Typed::Interrupt => continue,
                Typed::End => break,
            };
            match line.trim() {
                "" => {}
                "exit" | "quit" | "/exit" | "/quit" => break,
                "/clear" => {
                    self.messages.clear();
                    terminal::note("The conversation starts afresh.");
                }
                prompt => {
                    let turn = Turn::begin();
                    failures.note(self.say(prompt, &options.clone().signal(turn.0.clone())).await)?;
                }
            }
        }
        failures.finish()
    }

    async fn say(&mut self, prompt: &str, options: &RunOptions) -> Outcome {
        let input = [self.messages.clone(), vec![agent::user(prompt)]].concat();
        let asked = input.len();
        let _busy = terminal::busy(events::THINKING);
        let ended = match self.servers {
            Servers::One(client) => client.run(input, options).await,
            Servers::Many(hub) => hub.run(input, options).await,
        };
        terminal::end_line();
        let outcome = ended.inspect_err(|error| {
            // The model must know of tools that have run. A prompt that got nowhere is dropped, as it may be the cause.
            if let Some(messages) = error.messages().filter(|messages| messages.len() > asked) {
                self.messages = messages;
            }
        })?;
        self.messages = outcome.messages();
        if self.is_json {
            terminal::print_json(&outcome);
        }
        Err(Failure::Failed(match outcome.stop_reason() {
            StopReason::Done => return Ok(()),
            StopReason::Aborted => return Err(Failure::Cancelled),
            StopReason::MaxSteps => format!("No answer after {} steps. Raise --max-steps for more.", outcome.steps()),
            StopReason::Length => "The answer was cut off at the model's limit of tokens.".into(),
            StopReason::Refusal => "The model refused to answer.".into(),
            other => format!("The turn ended early: {}.", other.as_str()),
        }))
    }
}
