//! `mcp-client`: MCP servers from a terminal or a script. `docs/cli.md` is its manual.

mod arguments;
mod browser;
mod chat;
mod cli;
mod failure;
mod files;
mod login;
mod plan;
mod questions;
mod requests;
mod servers;
mod shell;
mod show;
mod stop;
mod suggest;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

use crate::cli::{Cli, Command, Request};
use crate::failure::{Failure, Outcome, misuse};
use crate::plan::Plan;
use crate::requests::Session;
use crate::servers::Servers;

fn main() -> ExitCode {
    let cli = Cli::parse();
    let restore_terminal = terminal::input::remember_mode();
    let mut servers = None;
    let outcome = async_io::block_on(stop::unless_quit(run(cli, &mut servers)));
    restore_terminal();
    let failure = outcome.and_then(Result::err);
    failure.iter().for_each(Failure::report);
    if let Some(servers) = servers {
        async_io::block_on(servers.close());
    }
    // A closed pipe quits with 0, which must not hide a failure.
    let quit_code = stop::exit_code().filter(|code| *code != 0);
    quit_code.or(failure.map(|failure| failure.exit_code())).unwrap_or(0).into()
}

/// Leaves the servers in `opened`, so that they are closed even if this future is dropped.
async fn run(Cli { mut command, target, output }: Cli, opened: &mut Option<Servers>) -> Outcome {
    if output.raw && (output.json || terminal::is_output_shown()) {
        misuse!("--raw needs a pipe or a file to write to, and doesn't go with --json.");
    }
    let plan = Plan::new(&target)?;
    read_piped_argument(&mut command)?;
    stop::listen().map_err(|cause| Failure::Failed(format!("Ctrl-C can't be handled: {cause}")))?;
    match command {
        Command::Request(request) => {
            let servers = opened.insert(plan.connect().await?);
            Session { servers, output, is_shell: false }.perform(request).await
        }
        Command::Shell => {
            let servers = opened.insert(plan.connect().await?);
            shell::run(Session { servers, output, is_shell: true }).await
        }
        Command::Chat(settings) => {
            let model = chat::model(&settings)?;
            chat::run(opened.insert(plan.connect().await?), model, settings, output).await
        }
        Command::Login(settings) => login::log_in(plan.remote()?, settings).await,
        Command::Logout => login::log_out(plan.remote()?).await,
    }
}

fn read_piped_argument(command: &mut Command) -> Outcome {
    if let Command::Request(Request::Call { args: Some(text), .. })
    | Command::Chat(cli::Chat { prompt: Some(text), .. }) = command
        && text == "-"
    {
        let unreadable = |cause| Failure::Usage(format!("Standard input can't be read: {cause}"));
        *text = std::io::read_to_string(std::io::stdin()).map_err(unreadable)?;
    }
    Ok(())
}
