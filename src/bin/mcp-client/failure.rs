//! Why a command ended badly, and its exit code.

use mcp_wasm_client::{Code, Error};

use crate::terminal::{self, input};

pub type Outcome<T = ()> = Result<T, Failure>;

#[derive(Debug)]
pub enum Failure {
    /// The command line, a config file or an argument is wrong.
    Usage(String),
    /// A tool, a server, the model or this machine failed.
    Failed(String),
    /// The person backed out of a question.
    Cancelled,
}

impl Failure {
    pub fn exit_code(&self) -> u8 {
        match self {
            Failure::Failed(_) => 1,
            Failure::Usage(_) => 2,
            Failure::Cancelled => crate::stop::INTERRUPTED,
        }
    }

    pub fn report(&self) {
        match self {
            Failure::Usage(message) | Failure::Failed(message) => terminal::error(message),
            Failure::Cancelled => terminal::note("Cancelled."),
        }
    }
}

/// The library's advice names its own options, where a person here has flags.
const FLAGS: [(&str, &str); 6] = [
    ("Raise timeoutMs", "Raise --timeout"),
    ("Raise maxTotalMs", "Raise --timeout"),
    ("Raise maxMessageBytes", "Raise --max-message-bytes"),
    ("pass its `clientId`", "pass its id with --client-id"),
    ("Pass the `clientSecret` or key", "Give the --client-id and MCP_CLIENT_SECRET"),
    ("Pass a valid token or OAuth settings as `auth`", "Check MCP_TOKEN or the Authorization header"),
];

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let mut message = FLAGS.iter().fold(error.to_string(), |text, (theirs, ours)| text.replace(theirs, ours));
        if error.code() == Code::Unauthorized && message.contains("No usable OAuth metadata") {
            message.push_str("\nIf the server takes a key and not a login, set MCP_TOKEN or use --header.");
        }
        // With a JSON-RPC code, it was the server that asked for something we lack.
        if error.code() == Code::Config && error.rpc_code().is_none() {
            Failure::Usage(message)
        } else {
            Failure::Failed(message)
        }
    }
}

/// The failures of the lines of `shell` or `chat`. A person sees each one, but a script has only the exit code.
#[derive(Default)]
pub struct Tally(usize);

impl Tally {
    /// Reports a line's failure. Only Ctrl-C in a script is passed on.
    pub fn note(&mut self, outcome: Outcome) -> Outcome {
        match outcome {
            Err(Failure::Cancelled) if !input::can_ask() => return outcome,
            Err(failure) => {
                failure.report();
                self.0 += 1;
            }
            Ok(()) => {}
        }
        Ok(())
    }

    pub fn finish(self) -> Outcome {
        if self.0 == 0 || input::can_ask() {
            Ok(())
        } else {
            Err(Failure::Failed(format!("{} of the lines failed.", self.0)))
        }
    }
}

/// Returns a [`Failure::Usage`] with a formatted message.
macro_rules! misuse {
    ($($message:tt)*) => { return Err($crate::failure::Failure::Usage(format!($($message)*))) };
}
pub(crate) use misuse;
