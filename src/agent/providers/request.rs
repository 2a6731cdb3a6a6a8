//! From a provider's settings and a conversation to an HTTP request.

use super::Api;
use crate::agent::ModelRequest;
use crate::agent::arguments::as_object;
use crate::agent::content::{listed, placeholder, text_block};
use crate::agent::history::written_arguments;
use crate::agent::offer::{is_plain, short_hash};
use crate::client::{invalid, number_setting, setting};
use crate::host::{HttpRequest, Url, checked_headers, platform};
use crate::{Error, Json, Kind, Object, Result, Text, object};

const OPENAI: &str = "https://api.openai.com";
const ANTHROPIC: &str = "https://api.anthropic.com";
const GOOGLE: &str = "https://generativelanguage.googleapis.com";
/// Chat Completions takes no longer id.
const LONGEST_ID: usize = 40;

/// What a wire format may need to know besides the conversation.
#[derive(Default)]
pub(super) struct Context {
    pub model: Text,
    pub max_tokens: Option<u64>,
    pub is_openai: bool,
}

/// An assistant's message, ready to be written.
pub(super) struct Said {
    pub text: Text,
    /// Each has `id`, `name`, the JSON text `arguments`, and `input` for APIs that take an object.
    pub calls: Vec<Json>,
    /// The turn as this API gave it, if it did.
    pub native: Json,
}

impl Said {
    /// The native parts, each call's filled in by `fill`. Nothing if they no longer match the calls.
    pub fn echo(&self, is_call: fn(&Json) -> bool, fill: fn(&Json, &Json) -> Json) -> Option<Vec<Json>> {
        let (parts, mut calls, mut echo) = (self.native.get("parts"), self.calls.iter(), Vec::new());
        for part in parts.items() {
            echo.push(if is_call(&part) { fill(&part, calls.next()?) } else { part });
        }
        (!echo.is_empty() && calls.next().is_none()).then_some(echo)
    }
}

fn base_url(settings: &Json) -> Result<Option<Url>> {
    settings.get("baseUrl").present().map(|url| Url::parse(&String::from(url.to_text()))).transpose()
}

pub(super) fn api(settings: &Json) -> Result<Api> {
    match settings.string_or_empty("api").as_str() {
        "openai" if base_url(settings)?.is_none_or(|url| url.origin().is(OPENAI)) => Ok(Api::Responses),
        "openai" => Ok(Api::Chat),
        name => Api::named(name).ok_or_else(|| invalid("api", "responses or chat")),
    }
}

fn address(api: Api, settings: &Json, model: &str) -> Result<Url> {
    let (home, version, path) = match api {
        Api::Anthropic => (ANTHROPIC, "/v1", "/messages".into()),
        Api::Responses => (OPENAI, "/v1", "/responses".into()),
        Api::Chat => (OPENAI, "/v1", "/chat/completions".into()),
        Api::Gemini => {
            let model = model.strip_prefix("models/").unwrap_or(model);
            if !model.bytes().all(|byte| is_plain(byte) || byte == b'.') {
                return Err(invalid("model", "letters, digits, dots and dashes"));
            }
            (GOOGLE, "/v1beta", format!("/models/{model}:streamGenerateContent"))
        }
    };
    let base = base_url(settings)?.map_or_else(|| Url::parse(home), Ok)?;
    let prefix = String::from(base.path());
    let prefix = prefix.trim_end_matches('/');
    // Anthropic's own SDK takes a base without the version, and others take one with it.
    let lacks_version = prefix.is_empty() || (api == Api::Anthropic && !prefix.ends_with(version));
    let href = base.href();
    let query = String::from(href.slice(href.find("?", 0).unwrap_or(href.len()), href.len()));
    let streaming = match api {
        Api::Gemini if query.is_empty() => "?alt=sse",
        Api::Gemini => "&alt=sse",
        _ => "",
    };
    Url::parse(
        [&*String::from(base.origin()), prefix, if lacks_version { version } else { "" }, &path, &query, streaming]
            .concat(),
    )
}

/// The headers that may hold a secret.
pub(super) fn credentials(api: Api, settings: &Json) -> Result<Json> {
    let key = setting(settings, "apiKey", Kind::String, "a string")?.map(|key| String::from(key.to_text()));
    let key = key.as_deref().map(str::trim_ascii).filter(|key| !key.is_empty());
    let own = match api {
        Api::Anthropic => object! { "x-api-key": key },
        Api::Gemini => object! { "x-goog-api-key": key },
        Api::Responses | Api::Chat => object! { "authorization": key.map(|key| format!("Bearer {key}")) },
    };
    let given = setting(settings, "headers", Kind::Object, "an object")?.unwrap_or_default();
    Ok(Object::from(&checked_headers(&own)?).merge(&checked_headers(&given)?).into())
}

/// `echoes` says whether turns that this API wrote go back in its own form.
pub(super) fn build(api: Api, settings: &Json, request: &ModelRequest, echoes: bool) -> Result<HttpRequest> {
    let model =
        settings.text("model").filter(|name| !name.is_empty()).ok_or_else(|| invalid("model", "a model's name"))?;
    let url = address(api, settings, &String::from(model.clone()))?;
    let headers = object! {
        "content-type": "application/json",
        "anthropic-version": (api == Api::Anthropic).then_some("2023-06-01"),
        "anthropic-dangerous-direct-browser-access": url.origin().is(ANTHROPIC).then_some("true"),
    };
    let headers = Object::from(&headers).merge(&credentials(api, settings)?);
    let max_tokens = [number_setting(settings, "maxTokens", 1)?, request.max_tokens].into_iter().flatten().min();
    let context =
        Context { model, max_tokens, is_openai: url.origin().is(OPENAI) || url.host().has_suffix(".azure.com") };

    let marker = format!("arguments-{}", (platform::random_fraction() * 1e15) as u64);
    let shows_images = settings.get("images").as_bool() != Some(false);
    let mut writer = Writer { api, echoes, shows_images, marker, arguments: Vec::new() };
    let body = (api.wire().body)(writer.messages(&request.messages, &context), request, &context);
    let body = with_fields(&body, &settings.get("fields"), request.max_tokens)?;
    Ok(HttpRequest::new("POST", &url, headers.into(), Some(writer.spliced(&body.stringify()?))))
}

/// Adds the caller's fields. Objects are merged, `tools` are added to ours, and null removes a field.
fn with_fields(body: &Json, fields: &Json, most_tokens: Option<u64>) -> Result<Json> {
    let mut merged = Object::from(body);
    for (name, value) in fields.entries() {
        // Left alone, a misspelt `baseUrl` would send the key and the conversation to the default host.
        if ["baseURL", "base_url", "url", "api_key", "apikey"].iter().any(|wrong| name.is(wrong)) {
            return Err(Error::config(format!("`{name}` is no setting. They are spelt `baseUrl` and `apiKey`.")));
        }
        let ours = merged.member(&name);
        let value = match value.kind() {
            Kind::Null => Json::default(),
            Kind::Array if name.is("tools") => ours.items().chain(value.items()).collect(),
            Kind::Object => capped(Object::from(&ours).merge(&value), most_tokens),
            _ => value,
        };
        merged.set_member(&name, value);
    }
    Ok(capped(merged, most_tokens))
}

/// A sampling server's limit holds whatever the caller's fields say.
fn capped(mut fields: Object, most_tokens: Option<u64>) -> Json {
    for name in ["max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens"] {
        if let Some(most) = most_tokens.filter(|most| fields.get(name).as_f64().is_some_and(|it| it > *most as f64)) {
            fields.set(name, most);
        }
    }
    fields.into()
}

struct Writer {
    api: Api,
    echoes: bool,
    shows_images: bool,
    /// Stands for a call's arguments until the body is text, so that the model reads its own digits again.
    marker: String,
    arguments: Vec<Text>,
}

impl Writer {
    fn messages(&mut self, messages: &Json, context: &Context) -> Vec<Json> {
        let (wire, mut written, mut rest) = (self.api.wire(), Vec::new(), messages.items());
        while let Some(message) = rest.next() {
            if !message.get("role").is("assistant") {
                written.push((wire.user)(&self.visible(message.get("content"))));
                continue;
            }
            let said = self.said(&message);
            written.extend((wire.assistant)(&said));
            let mut results = Vec::new();
            for (call, result) in said.calls.iter().zip(&mut rest) {
                results.push(
                    result.with("toolCallId", call.get("id")).with("content", self.visible(result.get("content"))),
                );
            }
            if !results.is_empty() {
                written.extend((wire.results)(&results, context));
            }
        }
        written
    }

    fn said(&mut self, message: &Json) -> Said {
        let is_own = message.get("native").get("api").is(self.api.as_str());
        let native = Json::from((is_own && self.echoes).then(|| message.get("native")));
        let mut calls = Vec::new();
        for call in message.get("toolCalls").items() {
            // Some servers fail on broken arguments in a history. The call's result quotes them.
            let arguments = as_object(written_arguments(&call)).unwrap_or_else(|| "{}".into()).well_formed();
            let id = call.string_or_empty("id");
            let is_accepted = is_own || (id.len() <= LONGEST_ID && id.bytes().all(is_plain));
            let id = if is_accepted { id } else { short_hash(&id) };
            // Gemini pairs results with calls by their order, unless it gave ids itself.
            let id = (self.api != Api::Gemini || native.flag("hasIds")).then_some(id);
            calls.push(object! { "id": id, "name": call.get("name"), "arguments": &arguments, "input": &self.marker });
            self.arguments.push(arguments);
        }
        let text = message.text("content").filter(|text| !text.excerpt(1_000).trimmed().is_empty());
        Said { text: text.unwrap_or_default(), calls, native }
    }

    /// Content as an array of blocks that this model takes.
    fn visible(&self, content: Json) -> Json {
        let is_shown =
            |image: &Json| self.shows_images && !(self.api == Api::Gemini && image.get("mimeType").is("image/gif"));
        let shown =
            |block: Json| if !block.has("data") || is_shown(&block) { block } else { text_block(placeholder(&block)) };
        listed(content).items().map(shown).collect()
    }

    fn spliced(&self, body: &Text) -> Text {
        let marker = format!("\"{}\"", self.marker);
        let (mut spliced, mut from) = (Text::default(), 0);
        for arguments in &self.arguments {
            let Some(position) = body.find(&marker, from) else { break };
            spliced.append(&body.slice(from, position));
            spliced.append(arguments);
            from = position + marker.len();
        }
        spliced.append(&body.slice(from, body.len()));
        spliced
    }
}

/// An array, unless it is empty, which the APIs refuse.
pub(super) fn filled(array: Json) -> Option<Json> {
    (!array.is_empty()).then_some(array)
}

pub(super) fn images(content: &Json) -> impl Iterator<Item = Json> + use<> {
    content.items().filter(|block| block.has("data"))
}

pub(super) fn data_url(image: &Json) -> Text {
    let mut url = Text::from(format!("data:{};base64,", image.get("mimeType").to_text()));
    url.append(&image.get("data").to_text());
    url
}

/// A result's content for an API that has no flag for errors.
pub(super) fn flagged(result: &Json) -> Json {
    let notice = result.flag("isError").then(|| text_block("The tool call failed:"));
    notice.into_iter().chain(result.get("content").items()).collect()
}
