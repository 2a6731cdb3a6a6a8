//! The hosted APIs. Each has a file that writes its requests and reads its events; the rest is shared.
//!
//! `exchange` sends a turn and tries again. It gets its request from `request` and `messages`, and hands the response
//! to `reading`, which fills a `draft` or fails with one of `failures`.

mod anthropic;
mod chat;
mod draft;
mod exchange;
mod failures;
mod gemini;
mod messages;
mod reading;
mod request;
mod responses;

use std::time::Duration;

use draft::Draft;
use messages::Said;

use super::{Model, ModelRequest, Turn};
use crate::client::millis;
use crate::host::{BoxFuture, Http, Shared, platform};
use crate::{Array, Json, Object, Result, Text, object};

/// A wire format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Api {
    /// Anthropic Messages.
    Anthropic,
    /// OpenAI Responses.
    Responses,
    /// Chat Completions, at OpenAI or any compatible server.
    Chat,
    /// Gemini's `streamGenerateContent`.
    Gemini,
}

/// What differs between the APIs.
struct Wire {
    name: &'static str,
    /// The origin of the provider's own server.
    home: &'static str,
    /// The end of the address's path.
    path: &'static str,
    key_header: &'static str,
    /// Where the counts of input, output and cached input are, each as a sum of paths such as `a+b.c`.
    usage: [&'static str; 3],
    write: Writers,
    /// Takes one event, parsed and as text.
    read: fn(&mut Draft, &Json, &Text) -> Result<()>,
    /// Turns the parts into the calls and the `native`.
    finish: fn(&mut Draft),
}

/// How each part of a request is written.
struct Writers {
    /// The request's `tools`, from an array of `{ name, description, inputSchema }`.
    tools: fn(&Json) -> Json,
    /// The message for an array of text and image blocks.
    user: fn(Json) -> Json,
    assistant: fn(&Said, &mut Array),
    /// Adds the messages for an array of results. The second argument has the `model`.
    results: fn(&Json, &Json, &mut Array),
    /// The body, from the members of a [`ModelRequest`] with its `tools` and `messages` in this format, and with
    /// `model` and `isOpenAi`.
    body: fn(Json) -> Json,
}

impl Api {
    /// The API called `anthropic`, `responses`, `chat` or `gemini`.
    pub fn named(name: &str) -> Option<Api> {
        Self::of(&name.into())
    }

    pub(crate) fn of(name: &Json) -> Option<Api> {
        [Api::Anthropic, Api::Responses, Api::Chat, Api::Gemini].iter().copied().find(|api| name.is(api.as_str()))
    }

    /// The name in lower case.
    pub fn as_str(self) -> &'static str {
        self.wire().name
    }

    #[inline(never)] // Each copy would bring a table of its own.
    fn wire(self) -> &'static Wire {
        match self {
            Api::Anthropic => &anthropic::WIRE,
            Api::Responses => &responses::WIRE,
            Api::Chat => &chat::WIRE,
            Api::Gemini => &gemini::WIRE,
        }
    }

    pub(super) fn tools(self, shown: &Json) -> Json {
        (self.wire().write.tools)(shown)
    }

    pub(super) fn results(self, messages: &Json) -> Json {
        let mut written = Array::new();
        (self.wire().write.results)(messages, &Json::default(), &mut written);
        written.into()
    }

    /// Whether the `native` of `message` is in this format.
    fn wrote(self, message: &Json) -> bool {
        message.get("native").get("api").is(self.as_str())
    }
}

/// A model behind an HTTP API. Its settings are checked when it is first asked.
#[derive(Clone)]
#[must_use]
pub struct Provider {
    /// Under their JavaScript names, with the further request fields in `fields`.
    pub(crate) settings: Json,
    pub(crate) http: Option<Shared<dyn Http>>,
}

fn provider(api: &str, model: &str) -> Provider {
    Provider { settings: object! { "api": api, "model": model }, http: platform::http() }
}

/// A model behind Anthropic's Messages API.
pub fn anthropic(model: &str) -> Provider {
    provider("anthropic", model)
}

/// A model at OpenAI, through Responses; or with another [`Provider::base_url`], through Chat Completions.
pub fn openai(model: &str) -> Provider {
    provider("openai", model)
}

/// A model behind Google's Gemini API.
pub fn gemini(model: &str) -> Provider {
    provider("gemini", model)
}

impl Provider {
    fn with(self, key: &str, value: impl Into<Json>) -> Self {
        Provider { settings: self.settings.with(key, value), ..self }
    }

    fn with_member(self, key: &str, name: &str, value: Json) -> Self {
        let members = Object::from(&self.settings.get(key)).with(name, value);
        self.with(key, members)
    }

    /// The key. It is never read from the environment.
    pub fn api_key(self, key: &str) -> Self {
        self.with("apiKey", key)
    }

    /// Another server, such as `http://localhost:11434/v1`.
    pub fn base_url(self, url: &str) -> Self {
        self.with("baseUrl", url)
    }

    /// Overrides the choice of API.
    pub fn api(self, api: Api) -> Self {
        self.with("api", api.as_str())
    }

    /// Adds a header to each request.
    pub fn header(self, name: &str, value: &str) -> Self {
        self.with_member("headers", name, value.into())
    }

    /// Adds a field to each request, under the API's own name. [`Json::null`] removes one of ours.
    pub fn field(self, name: &str, value: impl Into<Json>) -> Self {
        self.with_member("fields", name, value.into())
    }

    /// The most output in one turn.
    pub fn max_tokens(self, tokens: u64) -> Self {
        self.with("maxTokens", tokens)
    }

    /// With `false`, a line of text stands in for each image.
    pub fn images(self, accepts_images: bool) -> Self {
        self.with("images", accepts_images)
    }

    /// The longest silence.
    pub fn timeout(self, timeout: Duration) -> Self {
        self.with("timeoutMs", millis(timeout))
    }

    /// How often a failed request is sent again.
    pub fn max_retries(self, retries: u32) -> Self {
        self.with("maxRetries", retries)
    }

    /// Sends the requests through `http`. A client's own is not used, as it may lead to its server alone.
    pub fn http(self, http: Shared<dyn Http>) -> Self {
        Provider { http: Some(http), ..self }
    }
}

impl Model for Provider {
    fn respond<'a>(&'a self, request: &'a ModelRequest<'a>) -> BoxFuture<'a, Result<Turn>> {
        exchange::respond(self, request)
    }

    fn schema_rules(&self) -> Option<Api> {
        request::api(&self.settings).ok()
    }

    fn name(&self) -> Text {
        self.settings.get("model").to_text()
    }
}
