//! From a provider's settings and a conversation to an HTTP request.

use super::messages::Writer;
use super::{Api, anthropic, chat};
use crate::agent::names::is_plain_or_dot;
use crate::agent::shape::{Shape, concatenated};
use crate::client::{invalid, number_setting, setting};
use crate::host::{HttpRequest, Url, checked_headers};
use crate::{Error, Json, Kind, Object, Result, Text, object, text};

fn base_url(settings: &Json, home: &str) -> Result<Url> {
    Url::parse(settings.get("baseUrl").or(home.into()).to_text())
}

pub(super) fn api(settings: &Json) -> Result<Api> {
    let name = settings.get("api");
    if !name.is("openai") {
        return Api::of(&name).ok_or_else(|| invalid("api", "responses or chat"));
    }
    Ok(if base_url(settings, chat::WIRE.home)?.origin().is(chat::WIRE.home) { Api::Responses } else { Api::Chat })
}

pub(super) fn address(api: Api, settings: &Json) -> Result<Url> {
    let model = settings.given("model").ok_or_else(|| invalid("model", "a model's name"))?;
    let base = base_url(settings, api.wire().home)?;
    let (href, mut path) = (base.href().split_on(&"#".into()).at(0).to_text(), base.path());
    let mut query = href.tail(base.origin().len() + path.len());
    while path.has_suffix("/") {
        path = path.slice(0, path.len() - 1);
    }
    // Anthropic's own SDK takes a base without the version, and others take one with it.
    if path.is_empty() || (api == Api::Anthropic && !path.has_suffix("/v1")) {
        path.append(&if api == Api::Gemini { "/v1beta" } else { "/v1" }.into());
    }
    if api == Api::Gemini {
        let model = model.strip_prefix("models/").unwrap_or(model);
        if !model.is_all(is_plain_or_dot) {
            return Err(invalid("model", "letters, digits, dots and dashes"));
        }
        path.append(&text!("/models/{}", model));
        query.append(&if query.is_empty() { "?alt=sse" } else { "&alt=sse" }.into());
    }
    Url::parse(text!("{}{}{}{}", base.origin(), path, api.wire().path, query))
}

/// The headers that may hold a secret.
pub(super) fn credentials(api: Api, settings: &Json) -> Result<Json> {
    setting(settings, "apiKey", Kind::String, "a string")?;
    setting(settings, "headers", Kind::Object, "an object")?;
    let (key, mut own) = (settings.text_or_empty("apiKey").trimmed(), Object::new());
    if !key.is_empty() {
        let is_bearer = matches!(api, Api::Responses | Api::Chat);
        own.set(api.wire().key_header, if is_bearer { text!("Bearer {}", key) } else { key });
    }
    checked_headers(&own.merge(&settings.get("headers").without_nulls()).into())
}

/// All that a request is made from.
pub(super) struct Plan<'a> {
    pub api: Api,
    pub url: Url,
    pub credentials: Json,
    pub settings: &'a Json,
    /// The members of the [`ModelRequest`](crate::agent::ModelRequest).
    pub conversation: Json,
    /// Whether turns that this API wrote go back in its own form.
    pub echoes: bool,
}

impl Plan<'_> {
    pub fn request(&self) -> Result<HttpRequest> {
        let headers = object! {
            "content-type": "application/json",
            "anthropic-version": (self.api == Api::Anthropic).then_some("2023-06-01"),
            "anthropic-dangerous-direct-browser-access": self.url.origin().is(anthropic::WIRE.home).then_some("true"),
        };
        let body = self.body()?;
        Ok(HttpRequest::new("POST", &self.url, headers.merged(&self.credentials), Some(body)))
    }

    fn body(&self) -> Result<Text> {
        let Plan { api, url, settings, conversation, .. } = self;
        let (tools, most_tokens) = (api.tools(&conversation.get("tools")).filled(), conversation.get("maxTokens"));
        let mut turn = Object::from(conversation)
            .with("model", settings.get("model"))
            .with("isOpenAi", url.origin().is(chat::WIRE.home) || url.host().has_suffix(".azure.com"));
        if let Some(tokens) = number_setting(settings, "maxTokens", 1)? {
            turn.set("maxTokens", tokens);
        }
        if tools.is_null() {
            turn.remove("toolChoice");
        }
        let turn = capped(turn.with("tools", tools), &most_tokens);
        let mut writer = Writer::new(*api, self.echoes, settings.get("images").as_bool() != Some(false));
        let body = (api.wire().write.body)(turn.with("messages", writer.messages(&turn)));
        Ok(writer.spliced(&with_fields(&body, &settings.get("fields"), &most_tokens)?.stringify()?))
    }
}

/// Adds the caller's fields. Objects are merged, `tools` are added to ours, and null removes a field.
fn with_fields(body: &Json, fields: &Json, most_tokens: &Json) -> Result<Json> {
    let mut merged = Object::from(body);
    for (name, value) in fields.entries() {
        // Left alone, a misspelt `baseUrl` would send the key and the conversation to the default host.
        if name.is_one_of("baseURL base_url url api_key apikey") {
            return Err(Error::config(text!("`{}` is no setting. They are spelt `baseUrl` and `apiKey`.", name)));
        }
        let ours = body.member(&name);
        let value = match value.kind() {
            Kind::Null => Json::default(),
            Kind::Array if name.is("tools") => concatenated(&ours, &value),
            Kind::Object => capped(Object::from(&ours).merge(&value), most_tokens),
            _ => value,
        };
        merged.set_member(&name, value);
    }
    Ok(capped(merged, most_tokens))
}

/// A sampling server's limit holds whatever the caller's settings and fields say.
fn capped(mut fields: Object, most_tokens: &Json) -> Json {
    if let Some(most) = most_tokens.as_f64() {
        for name in &["maxTokens", "max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens"] {
            if fields.get(name).as_f64().is_some_and(|tokens| tokens > most) {
                fields.set(name, most_tokens);
            }
        }
    }
    fields.into()
}
