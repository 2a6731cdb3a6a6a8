//! Every bound on size, depth, count and time. `docs/limits.md` explains them to users.

#[cfg(feature = "agent")]
pub use crate::agent::limits::*;

/// The default for the longest silence on a request.
pub const TIMEOUT_MS: u64 = 60_000;
/// The default for the longest call, however much progress it reports.
pub const MAX_TOTAL_MS: u64 = 3_600_000;
/// The default for the largest message.
pub const MAX_MESSAGE_BYTES: usize = 32 << 20;
/// How long a silent server on a shared channel has to answer the era probe.
pub const PROBE_TIMEOUT_MS: u64 = 3_000;
/// The same over HTTP, where silence more often means a slow start than an older server.
pub const HTTP_PROBE_TIMEOUT_MS: u64 = 7_000;
/// How long a cancellation notice or the end of a session may take.
pub const FAREWELL_MS: u64 = 2_000;
/// Pages in one list.
pub const MAX_PAGES: usize = 1_000;
/// Times that one call may be sent back for more input.
pub const MAX_INPUT_ROUNDS: usize = 32;
/// Questions from one server that may be open at once.
pub const MAX_OPEN_QUESTIONS: usize = 256;
/// Times that one request is sent again.
pub const MAX_RETRIES: u32 = 3;
/// Redirects followed for one request.
pub const MAX_REDIRECTS: usize = 5;
/// Levels of a schema or a config file that are walked.
pub const MAX_DEPTH: usize = 128;
/// Text held by each of a client's two caches.
pub const MAX_CACHE_BYTES: usize = 8 << 20;
/// Entries held by each of a client's two caches.
pub const MAX_CACHE_ENTRIES: usize = 2_000;
/// The default for model turns in one run.
pub const MAX_STEPS: usize = 20;
/// The default for the text of one tool result that a model sees.
pub const MAX_RESULT_CHARS: usize = 100_000;
/// The default for the longest silence from a model.
pub const MODEL_TIMEOUT_MS: u64 = 300_000;
/// The longest delay asked for by a model provider that is waited out.
pub const MAX_MODEL_DELAY_MS: u64 = 60_000;
/// The default for how long a hub waits for a remote server before it goes on without it.
pub const CONNECT_TIMEOUT_MS: u64 = 2_000;
/// The same for a command, which may have to download itself first.
pub const COMMAND_CONNECT_TIMEOUT_MS: u64 = 15_000;
/// The largest config file or OAuth reply.
pub const MAX_DOCUMENT_BYTES: usize = 1 << 20;
/// How long an authorization server has to answer.
pub const OAUTH_TIMEOUT_MS: u64 = 20_000;
/// How long a person has to log in.
pub const LOGIN_TIMEOUT_MS: u64 = 600_000;
/// How long a job that others wait for may go without a sign of life before another takes over.
pub const JOB_LEASE_MS: u64 = 3_000;
