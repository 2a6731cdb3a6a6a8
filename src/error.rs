//! The one error type.

use std::fmt;

use crate::{Json, Object, Text, text};

/// The result of everything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong. The names are stable, and the same in JavaScript.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Code {
    /// The server is unreachable, or its stream ended before the answer.
    Connection,
    /// The server is reachable, but the browser blocks it.
    Cors,
    /// An error status came with no JSON-RPC error in the body.
    Http,
    /// The server answered with a JSON-RPC error.
    Server,
    /// The reply is not MCP, or no revision is shared.
    Protocol,
    /// Structured output breaks the tool's schema.
    InvalidOutput,
    /// Credentials are missing or were refused.
    Unauthorized,
    /// The server was silent for too long, or the call took too long in all.
    Timeout,
    /// The client was closed.
    Closed,
    /// A limit of size or count was passed.
    TooLarge,
    /// An option, an argument or a callback of the caller's is at fault.
    Config,
    /// The model or its provider failed.
    Model,
    /// A fault in this library.
    Internal,
}

impl Code {
    /// The name in snake case.
    pub fn as_str(self) -> &'static str {
        match self {
            Code::Connection => "connection",
            Code::Cors => "cors",
            Code::Http => "http",
            Code::Server => "server",
            Code::Protocol => "protocol",
            Code::InvalidOutput => "invalid_output",
            Code::Unauthorized => "unauthorized",
            Code::Timeout => "timeout",
            Code::Closed => "closed",
            Code::TooLarge => "too_large",
            Code::Config => "config",
            Code::Model => "model",
            Code::Internal => "internal",
        }
    }
}

/// What a failure says about the request that met it, which decides whether it may be sent again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It may have run.
    Unknown,
    /// It never left, or the server turned it away unrun.
    NotRun,
    /// It was not run, because the session that it names is gone.
    SessionGone,
    /// The server handled it and answered with this error.
    Answered,
}

/// Where a failure arose, for the few decisions that turn on it. Callers never see it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Origin {
    Unmarked,
    Redirect,
    /// An HTTP+SSE stream did not open.
    StreamOpening,
    /// The server had answered `initialize` already.
    AfterHandshake,
    /// On a shared channel, the answer to this request alone was unreadable.
    #[cfg_attr(any(target_arch = "wasm32", not(feature = "stdio")), expect(dead_code))]
    Answer(u32),
}

/// A failure, with a stable [`Code`] and a message that names the cause.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    code: Code,
    fate: Fate,
    origin: Origin,
    message: Text,
    /// The optional parts, under their JavaScript names.
    fields: Object,
}

const NO_NUMBER: i32 = i32::MIN;
/// How much of a server's own text goes into a message.
const EXCERPT_LENGTH: usize = 300;
/// Shorter header values are not taken for secrets, as blanking them would garble messages.
const SHORTEST_SECRET: usize = 6;

impl Error {
    /// An error with a code and a message. Its request's fate is unknown until [`Error::with_fate`] says otherwise.
    pub fn new(code: Code, message: impl Into<Text>) -> Self {
        Self::build(code, message.into())
    }

    fn build(code: Code, message: Text) -> Self {
        Error(Box::new(Details { code, fate: Fate::Unknown, origin: Origin::Unmarked, message, fields: Object::new() }))
    }

    pub(crate) fn config(message: impl Into<Text>) -> Self {
        Self::new(Code::Config, message)
    }

    pub(crate) fn protocol(message: impl Into<Text>) -> Self {
        Self::new(Code::Protocol, message)
    }

    pub(crate) fn connection(message: impl Into<Text>) -> Self {
        Self::new(Code::Connection, message)
    }

    pub(crate) fn closed() -> Self {
        Self::new(Code::Closed, "The client is closed.")
    }

    pub(crate) fn too_large(limit: usize) -> Self {
        Self::new(Code::TooLarge, text!("A message is over {} bytes. Raise maxMessageBytes to accept it.", limit))
    }

    /// A `config` error for something that foreign code threw.
    pub(crate) fn thrown(what: impl Into<Text>, cause: Json) -> Self {
        let reason = crate::host::platform::describe(&cause).excerpt(EXCERPT_LENGTH);
        Self::config(text!("{}: {}", what.into(), reason)).with("cause", cause)
    }

    /// A `server` error from the `error` member of a JSON-RPC response.
    pub(crate) fn rpc(error: &Json, credentials: &Json) -> Self {
        let said = redact(error.get("message").or(error.clone()).to_text(), credentials).excerpt(EXCERPT_LENGTH * 10);
        let data = error.get("data").present().and_then(|data| {
            let text = data.stringify().ok()?;
            Json::parse(&redact(text, credentials)).ok()
        });
        Self::new(Code::Server, text!("The server answered with an error: {}", said))
            .with("rpcCode", error.get("code").as_f64())
            .with("data", data)
            .with_fate(Fate::Answered)
    }

    /// Says what became of the request.
    pub fn with_fate(mut self, fate: Fate) -> Self {
        self.0.fate = fate;
        self
    }

    pub(crate) fn with(mut self, field: &str, value: impl Into<Json>) -> Self {
        self.0.fields.set(field, value);
        self
    }

    pub(crate) fn with_code(mut self, code: Code) -> Self {
        self.0.code = code;
        self
    }

    /// The first mark, which is the nearest to the cause, stays.
    pub(crate) fn with_origin(mut self, origin: Origin) -> Self {
        if self.0.origin == Origin::Unmarked {
            self.0.origin = origin;
        }
        self
    }

    pub(crate) fn origin(&self) -> Origin {
        self.0.origin
    }

    /// Blanks the values of `secrets` in the message, and drops a cause that quotes one.
    pub(crate) fn hiding(mut self, secrets: &Json) -> Self {
        let message = redact(self.message().clone(), secrets);
        if message != self.0.message {
            self.0.fields.remove("cause");
        }
        self.0.message = message;
        self
    }

    /// Adds a sentence to the message.
    pub(crate) fn and(mut self, sentence: impl Into<Text>) -> Self {
        self.add_sentence(sentence.into());
        self
    }

    fn add_sentence(&mut self, sentence: Text) {
        let message = &mut self.0.message;
        let is_closed = message.has_suffix(".") || message.has_suffix("?") || message.has_suffix("!");
        message.append(&text!("{} {}", if is_closed { "" } else { "." }, sentence));
    }

    /// What went wrong.
    pub fn code(&self) -> Code {
        self.0.code
    }

    /// What became of the request.
    pub fn fate(&self) -> Fate {
        self.0.fate
    }

    /// The cause and, where there is one, the fix.
    pub fn message(&self) -> &Text {
        &self.0.message
    }

    /// The HTTP status.
    #[inline(always)]
    pub fn status(&self) -> Option<u16> {
        self.number("status").try_into().ok()
    }

    /// The JSON-RPC error code.
    #[inline(always)]
    pub fn rpc_code(&self) -> Option<i32> {
        Some(self.number("rpcCode")).filter(|code| *code != NO_NUMBER)
    }

    /// The `data` of a JSON-RPC error.
    pub fn data(&self) -> Option<Json> {
        self.field("data").present()
    }

    /// The result that broke its schema, for [`Code::InvalidOutput`].
    pub fn result(&self) -> Option<crate::ToolResult> {
        self.field("result").present().map(Into::into)
    }

    /// The history so far, when a run failed. It is valid to run again.
    pub fn messages(&self) -> Option<Vec<Json>> {
        self.field("messages").present().map(|messages| messages.items().collect())
    }

    /// The address where a person can log in, for [`Code::Unauthorized`].
    pub fn authorization_url(&self) -> Option<String> {
        self.field("authorizationUrl").into_text().map(String::from)
    }

    /// Whether a request that changes things may have run, so that sending it again is the caller's decision.
    pub fn outcome_unknown(&self) -> bool {
        !self.field("outcomeUnknown").is_null()
    }

    /// Not an `Option`, which wasm would return through memory at each of the many checks of a status or a code.
    fn number(&self, name: &str) -> i32 {
        self.field(name).as_f64().map_or(NO_NUMBER, |number| number as i32)
    }

    pub(crate) fn field(&self, name: &str) -> Json {
        self.0.fields.get(name)
    }

    /// The error as the object that JavaScript callers see.
    pub fn to_json(&self) -> Json {
        self.0.fields.clone().with("code", self.code().as_str()).with("message", self.message()).into()
    }
}

/// Blanks the values of the headers in `credentials` wherever a server has echoed them.
pub(crate) fn redact(mut text: Text, credentials: &Json) -> Text {
    for (_, value) in credentials.entries() {
        // The last word, to catch a token that is echoed without its `Bearer`.
        if let Some(secret) = value.to_text().pieces(" ").last().filter(|secret| secret.len() >= SHORTEST_SECRET) {
            text = text.replacing(&secret, "[hidden]");
        }
    }
    text
}

/// The start of a body, fit for a message.
pub(crate) fn sample(body: Text, credentials: &Json) -> Text {
    redact(body, credentials).excerpt(EXCERPT_LENGTH)
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.message().fmt(formatter)
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {}", self.code().as_str(), self.message())
    }
}

impl std::error::Error for Error {}
