//! The command line. Its doc comments are the text of `--help`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand};

const AFTER_HELP: &str = "\
Examples:
  mcp-client --server https://example.com/mcp tools
  mcp-client --server server.py call add a=25 b=75
  mcp-client --config mcp.json chat --model anthropic:MODEL

MCP_TOKEN in the environment is sent as a bearer token to the URL in --server.
Exit codes: 0 on success, 1 when a tool, server or model fails, 2 for wrong usage.";

/// Use Model Context Protocol servers from a terminal or a script.
#[derive(Parser)]
#[command(name = "mcp-client", version, after_help = AFTER_HELP, max_term_width = 110)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub target: Target,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
#[command(next_help_heading = "Servers")]
pub struct Target {
    /// A URL, a .py or .js file, or a command in quotes
    #[arg(long, short, global = true, value_name = "SERVER")]
    pub server: Option<String>,
    /// A file of servers, such as mcp.json. None is ever looked for
    #[arg(long, short, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Use just this server of the config file
    #[arg(long, global = true, value_name = "NAME")]
    pub only: Option<String>,
    /// Send a header to the URL; may be repeated
    #[arg(long = "header", short = 'H', global = true, value_name = "NAME: VALUE")]
    pub headers: Vec<String>,
    /// Give the server's process a variable, ours if there is no value; may be repeated
    #[arg(long = "env", short = 'e', global = true, value_name = "NAME[=VALUE]")]
    pub variables: Vec<String>,
    /// The id of an OAuth client that you registered. Its secret, if any, goes in MCP_CLIENT_SECRET
    #[arg(long, global = true, value_name = "ID")]
    pub client_id: Option<String>,
    /// The longest that a server may be silent [default: 60]
    #[arg(long, global = true, value_name = "SECONDS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// The largest message that is accepted [default: 32 MiB]
    #[arg(long, global = true, value_name = "BYTES", value_parser = clap::value_parser!(u32).range(1..))]
    pub max_message_bytes: Option<u32>,
    /// Show the servers' logs
    #[arg(long, short, global = true)]
    pub verbose: bool,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// Print results as JSON, and save no files
    #[arg(long, global = true)]
    pub json: bool,
    /// Write text and binary content byte for byte, to a pipe or a file
    #[arg(long, global = true)]
    pub raw: bool,
    /// Where images and other binary content are saved
    #[arg(long, short, global = true, value_name = "FOLDER", default_value = ".")]
    pub output_dir: PathBuf,
}

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Request(Request),
    /// Pick tools and be asked for their arguments
    Shell,
    /// Talk with a model that can use the tools
    Chat(Chat),
    /// Log in to a server with OAuth
    Login(Login),
    /// Forget a server's login
    Logout,
}

/// The commands that `shell` has too.
#[derive(Subcommand)]
pub enum Request {
    /// List the tools, or describe one
    Tools {
        /// The tool to describe
        tool: Option<String>,
    },
    /// Call a tool
    Call {
        /// The tool's name
        tool: String,
        /// Arguments, which are converted to the types that the tool asks for
        #[arg(value_name = "KEY=VALUE")]
        pairs: Vec<String>,
        /// Arguments as a JSON object, or - to read one from standard input
        #[arg(long, value_name = "JSON")]
        args: Option<String>,
    },
    /// List the resources and their templates
    Resources,
    /// Read a resource
    Read {
        /// The resource's address
        uri: String,
    },
    /// List the prompts
    Prompts,
    /// Fill in a prompt
    Prompt {
        /// The prompt's name
        name: String,
        /// Its arguments
        #[arg(value_name = "KEY=VALUE")]
        pairs: Vec<String>,
    },
}

#[derive(Args)]
pub struct Chat {
    /// Answer this and exit; - reads it from standard input
    pub prompt: Option<String>,
    /// anthropic:NAME, openai:NAME or gemini:NAME
    #[arg(long, short, value_name = "PROVIDER:NAME")]
    pub model: String,
    /// The address of a compatible server, such as http://localhost:11434/v1
    #[arg(long, value_name = "URL")]
    pub base_url: Option<String>,
    /// Instructions for the model
    #[arg(long, value_name = "TEXT")]
    pub system: Option<String>,
    /// Offer only this tool; may be repeated
    #[arg(long = "tool", value_name = "NAME")]
    pub tools: Vec<String>,
    /// Further fields for each request to the model, such as '{"temperature":0}'
    #[arg(long, value_name = "JSON")]
    pub model_args: Option<String>,
    /// The most replies from the model in one turn [default: 20]
    #[arg(long, value_name = "COUNT", value_parser = clap::value_parser!(u16).range(1..))]
    pub max_steps: Option<u16>,
    /// Run every tool without asking
    #[arg(long, short)]
    pub yes: bool,
}

#[derive(Args)]
pub struct Login {
    /// Print the address without opening it
    #[arg(long)]
    pub no_browser: bool,
    /// The scopes to ask for, a space apart. This replaces an earlier login
    #[arg(long)]
    pub scope: Option<String>,
    /// The port of the callback, http://127.0.0.1:PORT/callback [default: any free one]
    #[arg(long)]
    pub port: Option<u16>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| duration.as_millis() > 0).ok_or("expected a number of seconds above zero")
}
