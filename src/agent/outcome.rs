//! Typed views of what a run reports. The loop itself builds the JSON that JavaScript callers see.

use std::ops::Deref;
use std::time::Duration;

use crate::{Json, Object, Progress, ToolResult, object};

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StopReason {
    /// The model answered.
    Done,
    /// The model has had all its turns.
    MaxSteps,
    /// The model ran out of tokens.
    Length,
    /// The model, or a filter, refused.
    Refusal,
    /// Calls are waiting. Run the messages again to go on.
    NeedsApproval,
    /// The signal fired.
    Aborted,
}

impl StopReason {
    /// The name in snake case.
    pub fn as_str(self) -> &'static str {
        match self {
            StopReason::Done => "done",
            StopReason::MaxSteps => "max_steps",
            StopReason::Length => "length",
            StopReason::Refusal => "refusal",
            StopReason::NeedsApproval => "needs_approval",
            StopReason::Aborted => "aborted",
        }
    }
}

/// Tokens spent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// All input, cached or not.
    pub input_tokens: u64,
    /// All output, reasoning included.
    pub output_tokens: u64,
    /// The part of the input that was read from the provider's cache.
    pub cached_input_tokens: u64,
}

/// The members of a [`Usage`] as JSON.
pub(super) const USAGE_KEYS: &[&str; 3] = &["inputTokens", "outputTokens", "cachedInputTokens"];

/// The sum of two usages as JSON. What is no count is taken for zero.
pub(super) fn total_usage(first: &Json, second: &Json) -> Json {
    let mut total = Object::new();
    for key in USAGE_KEYS {
        total.set(key, tokens(first.get(key)).saturating_add(tokens(second.get(key))));
    }
    total.into()
}

pub(super) fn tokens(count: Json) -> u64 {
    count.as_count().unwrap_or(0)
}

impl From<Json> for Usage {
    fn from(usage: Json) -> Self {
        let [input_tokens, output_tokens, cached_input_tokens] = USAGE_KEYS.map(|key| tokens(usage.get(key)));
        Usage { input_tokens, output_tokens, cached_input_tokens }
    }
}

impl From<Usage> for Json {
    fn from(Usage { input_tokens, output_tokens, cached_input_tokens }: Usage) -> Self {
        object! { "inputTokens": input_tokens, "outputTokens": output_tokens, "cachedInputTokens": cached_input_tokens }
    }
}

/// A call that a model asked for. It derefs to its [`Json`].
#[derive(Clone, Debug, PartialEq)]
pub struct Call(pub(super) Json);

impl Call {
    /// The id, which is unique in its history.
    pub fn id(&self) -> String {
        self.string_or_empty("id")
    }

    /// The tool's real name.
    pub fn name(&self) -> String {
        self.string_or_empty("name")
    }

    /// The arguments as the tool gets them; empty if the model's were no JSON object.
    pub fn arguments(&self) -> Json {
        self.get("arguments")
    }

    /// Whether the tool says that it changes nothing.
    pub fn is_read_only(&self) -> bool {
        self.get("annotations").flag("readOnlyHint")
    }

    /// Whether the tool says that it may destroy something.
    pub fn is_destructive(&self) -> bool {
        self.get("annotations").flag("destructiveHint")
    }
}

impl Deref for Call {
    type Target = Json;

    fn deref(&self) -> &Json {
        &self.0
    }
}

/// How a run ended. It derefs to its [`Json`].
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome(pub(crate) Json);

impl Outcome {
    /// The text of the model's last turn.
    pub fn text(&self) -> String {
        self.string_or_empty("text")
    }

    /// The whole history, valid to run again with any model.
    pub fn messages(&self) -> Vec<Json> {
        self.get("messages").items().collect()
    }

    /// Why it ended.
    pub fn stop_reason(&self) -> StopReason {
        use StopReason::{Aborted, Done, Length, MaxSteps, NeedsApproval, Refusal};
        let name = self.get("stopReason");
        [MaxSteps, Length, Refusal, NeedsApproval, Aborted].into_iter().find(|it| name.is(it.as_str())).unwrap_or(Done)
    }

    /// The tokens of all its turns.
    pub fn usage(&self) -> Usage {
        self.get("usage").into()
    }

    /// How many turns the model took.
    pub fn steps(&self) -> usize {
        self.count("steps").unwrap_or(0) as usize
    }

    /// Each call of this run with its result, untrimmed, in the order that they ended.
    pub fn tool_results(&self) -> Vec<(Call, ToolResult)> {
        self.get("toolResults").items().map(|entry| (Call(entry.get("call")), entry.get("result").into())).collect()
    }

    /// The calls that wait for approval, or behind one that does.
    pub fn pending(&self) -> Vec<Call> {
        self.get("pending").items().map(Call).collect()
    }
}

impl Deref for Outcome {
    type Target = Json;

    fn deref(&self) -> &Json {
        &self.0
    }
}

/// Something that happened in a run.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// A piece of the answer.
    Text(String),
    /// A piece of the model's reasoning.
    Reasoning(String),
    /// The model finished a turn, at this cost.
    Step(Usage),
    /// A call is next, subject to approval.
    ToolCall(Call),
    /// A server reported on a call.
    Progress(Call, Progress),
    /// A call has its result, which is untrimmed here.
    ToolResult(Call, ToolResult),
    /// The provider failed, and will be asked again.
    Retry {
        /// The wait before that.
        delay: Duration,
        /// What went wrong.
        message: String,
    },
    /// The run is over.
    Done(Outcome),
}

impl From<Json> for Event {
    fn from(event: Json) -> Self {
        let call = Call(event.get("call"));
        match event.string_or_empty("type").as_str() {
            "text" => Event::Text(event.string_or_empty("text")),
            "reasoning" => Event::Reasoning(event.string_or_empty("text")),
            "step" => Event::Step(event.get("usage").into()),
            "tool_call" => Event::ToolCall(call),
            "progress" => Event::Progress(call, event.get("progress").into()),
            "tool_result" => Event::ToolResult(call, event.get("result").into()),
            "retry" => Event::Retry {
                delay: Duration::from_millis(event.count("delayMs").unwrap_or(0)),
                message: event.string_or_empty("message"),
            },
            _ => Event::Done(Outcome(event.get("result"))),
        }
    }
}
