//! What to connect to, and how.

use std::time::Duration;

use crate::host::{Handler, Http, Listener, Reply, Runtime, Shareable, Shared, Validator, platform};
use crate::limits::{MAX_MESSAGE_BYTES, MAX_TOTAL_MS, TIMEOUT_MS};
use crate::transport::{Channel, Transport, TransportKind};
use crate::{Error, Json, Kind, Result, Revision, Text, object, text};

/// A server to connect to. A string converts to a URL.
pub enum Server {
    /// A server over HTTP.
    Url(Text),
    /// A server at the other end of a connection that all requests share.
    Channel(Box<dyn Channel>),
    /// A server that is started as a child process.
    #[cfg(all(feature = "stdio", not(target_arch = "wasm32")))]
    Command(crate::native::Command),
    /// A server behind a transport of your own.
    Transport(Shared<dyn Transport>),
}

impl<T: AsRef<str> + ?Sized> From<&T> for Server {
    fn from(url: &T) -> Self {
        Server::Url(url.as_ref().into())
    }
}

impl From<String> for Server {
    fn from(url: String) -> Self {
        Server::Url(url.into())
    }
}

/// A client's settings. `docs/reference.md` describes each, under its JavaScript name.
#[derive(Clone)]
#[must_use]
pub struct Options {
    pub(crate) transport: Option<TransportKind>,
    pub(crate) protocol_version: Option<Revision>,
    pub(crate) headers: Json,
    pub(crate) header_source: Option<Handler>,
    pub(crate) token: Json,
    pub(crate) token_source: Option<Handler>,
    #[cfg(feature = "oauth")]
    pub(crate) oauth: Option<crate::OAuth>,
    pub(crate) timeout_ms: u64,
    pub(crate) max_total_ms: u64,
    pub(crate) max_message_bytes: usize,
    pub(crate) cache_ttl_ms: u64,
    pub(crate) cache_tools: Json,
    pub(crate) resume: Json,
    pub(crate) client_info: Json,
    pub(crate) log_level: Json,
    pub(crate) on_elicit: Option<Handler>,
    pub(crate) on_sample: Option<Handler>,
    pub(crate) samples_with_tools: bool,
    pub(crate) roots: Option<Handler>,
    pub(crate) on_log: Option<Listener>,
    pub(crate) on_warning: Listener,
    /// It is asked `{ schema, value }`, and gives what is wrong, if anything.
    pub(crate) validator: Option<Handler>,
    pub(crate) http: Option<Shared<dyn Http>>,
    pub(crate) runtime: Shared<dyn Runtime>,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            transport: None,
            protocol_version: None,
            headers: Json::default(),
            header_source: None,
            token: Json::default(),
            token_source: None,
            #[cfg(feature = "oauth")]
            oauth: None,
            timeout_ms: TIMEOUT_MS,
            max_total_ms: MAX_TOTAL_MS,
            max_message_bytes: MAX_MESSAGE_BYTES,
            cache_ttl_ms: 0,
            cache_tools: Json::default(),
            resume: Json::default(),
            client_info: object! { "name": "mcp-wasm-client", "version": env!("CARGO_PKG_VERSION") },
            log_level: "info".into(),
            on_elicit: None,
            on_sample: None,
            samples_with_tools: false,
            roots: None,
            on_log: None,
            on_warning: Listener::new(platform::warn),
            validator: platform::validator().map(as_handler),
            http: None,
            runtime: platform::runtime(),
        }
    }
}

fn as_handler(validator: Shared<dyn Validator>) -> Handler {
    Handler::from_async(move |question| {
        let validator = validator.clone();
        async move { validator.check(&question.get("schema"), &question.get("value")).await.map(Json::from) }
    })
}

pub(crate) fn millis(duration: Duration) -> u64 {
    duration.as_millis().try_into().unwrap_or(u64::MAX)
}

/// The member `key` of a settings object, or an error if it is there but not of `kind`.
pub(crate) fn setting(settings: &Json, key: &str, kind: Kind, expected: &str) -> Result<Option<Json>> {
    match settings.get(key).present() {
        Some(value) if value.kind() != kind => Err(invalid(key, expected)),
        value => Ok(value),
    }
}

/// The member `key` of a settings object as a number from `least` up.
pub(crate) fn number_setting(settings: &Json, key: &str, least: u64) -> Result<Option<u64>> {
    let Some(value) = settings.get(key).present() else { return Ok(None) };
    let number = value.as_f64().filter(|number| *number >= least as f64);
    number.map(|number| Some(number as u64)).ok_or_else(|| invalid(key, text!("a number from {} up", least)))
}

/// The member `key` of a settings object as a size from 1 up, or else `default`.
pub(crate) fn size_setting(settings: &Json, key: &str, default: usize) -> Result<usize> {
    Ok(number_setting(settings, key, 1)?.map_or(default, |size| size.try_into().unwrap_or(usize::MAX)))
}

pub(crate) fn invalid(key: &str, expected: impl Into<Json>) -> Error {
    Error::config(text!("`{}` must be {}.", key, expected))
}

impl Options {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the settings that are plain data from an object, under their JavaScript names.
    pub fn apply(mut self, settings: &Json) -> Result<Self> {
        self.read(settings)?;
        Ok(self)
    }

    pub(crate) fn read(&mut self, settings: &Json) -> Result<()> {
        match settings.get("transport") {
            name if name.is("http") => self.transport = Some(TransportKind::Http),
            name if name.is("sse") => self.transport = Some(TransportKind::Sse),
            name if name.is("auto") || name.is_null() => {}
            _ => return Err(invalid("transport", "auto, http, sse or a transport object")),
        }
        if let Some(name) = settings.get("protocolVersion").present() {
            let revision =
                Revision::named(&name).ok_or_else(|| invalid("protocolVersion", "a revision, such as 2026-07-28"))?;
            self.protocol_version = Some(revision);
        }
        if let Some(headers) = setting(settings, "headers", Kind::Object, "an object or a function")? {
            self.headers = self.headers.merged(&headers);
        }
        let replace = |field: &mut Json, key, kind, expected| {
            setting(settings, key, kind, expected).map(|value| *field = value.unwrap_or_else(|| field.clone()))
        };
        match settings.get("auth") {
            #[cfg(feature = "oauth")]
            auth if auth.is_object() => self.oauth = Some(self.oauth.take().unwrap_or_default().apply(&auth)?),
            _ => replace(
                &mut self.token,
                "auth",
                Kind::String,
                "a token, a function or, where OAuth is built in, its settings",
            )?,
        }
        replace(&mut self.cache_tools, "cacheTools", Kind::Array, "an array of names")?;
        replace(&mut self.resume, "resume", Kind::Object, "a snapshot")?;
        replace(&mut self.client_info, "clientInfo", Kind::Object, "an object")?;
        replace(&mut self.log_level, "logLevel", Kind::String, "a string")?;
        let replace = |field: &mut u64, key, least| {
            number_setting(settings, key, least).map(|number| *field = number.unwrap_or(*field))
        };
        replace(&mut self.timeout_ms, "timeoutMs", 1)?;
        replace(&mut self.max_total_ms, "maxTotalMs", 1)?;
        replace(&mut self.cache_ttl_ms, "cacheTtlMs", 0)?;
        self.max_message_bytes = size_setting(settings, "maxMessageBytes", self.max_message_bytes)?;
        Ok(())
    }

    /// Uses only [`TransportKind::Http`] or only [`TransportKind::Sse`] for a URL.
    pub fn transport(self, kind: TransportKind) -> Self {
        Options { transport: Some(kind), ..self }
    }

    /// Pins one revision.
    pub fn protocol_version(self, revision: Revision) -> Self {
        Options { protocol_version: Some(revision), ..self }
    }

    /// Adds a header to every request to the server.
    pub fn header(self, name: &str, value: &str) -> Self {
        Options { headers: self.headers.with(name, value), ..self }
    }

    /// Asks for an object of further headers before each request.
    pub fn headers_from<F: Reply<Json>>(self, source: impl Fn() -> F + Shareable + 'static) -> Self {
        Options { header_source: Some(Handler::from_async(move |_| source())), ..self }
    }

    /// Sends a bearer token.
    pub fn token(self, token: &str) -> Self {
        Options { token: token.into(), ..self }
    }

    /// Asks for a bearer token before each request. The argument is `true` when the last one was refused.
    pub fn token_from<F: Reply<String>>(self, source: impl Fn(bool) -> F + Shareable + 'static) -> Self {
        let ask = move |context: Json| futures::TryFutureExt::map_ok(source(context.flag("rejected")), Json::from);
        Options { token_source: Some(Handler::from_async(ask)), ..self }
    }

    /// Logs in when the server asks for it.
    #[cfg(feature = "oauth")]
    pub fn oauth(self, settings: crate::OAuth) -> Self {
        Options { oauth: Some(settings), ..self }
    }

    /// The longest silence on a request.
    pub fn timeout(self, timeout: Duration) -> Self {
        Options { timeout_ms: millis(timeout), ..self }
    }

    /// The longest call, however much progress it reports.
    pub fn max_total(self, limit: Duration) -> Self {
        Options { max_total_ms: millis(limit), ..self }
    }

    /// The largest message that is accepted.
    pub fn max_message_bytes(self, max_message_bytes: usize) -> Self {
        Options { max_message_bytes, ..self }
    }

    /// Reuses the results of read-only tools for this long.
    pub fn cache_ttl(self, ttl: Duration) -> Self {
        Options { cache_ttl_ms: millis(ttl), ..self }
    }

    /// Names further tools whose results may be reused.
    pub fn cache_tools<'a>(self, names: impl IntoIterator<Item = &'a str>) -> Self {
        Options { cache_tools: names.into_iter().map(Json::from).collect(), ..self }
    }

    /// Starts from a snapshot in place of a handshake.
    pub fn resume(self, snapshot: Json) -> Self {
        Options { resume: snapshot, ..self }
    }

    /// The name and version that the server is told.
    pub fn client_info(self, name: &str, version: &str) -> Self {
        Options { client_info: object! { "name": name, "version": version }, ..self }
    }

    /// Answers the server's questions to the user, with an object such as `{ action: "accept", content }`.
    pub fn on_elicit<F: Reply<Json>>(self, handler: impl Fn(Json) -> F + Shareable + 'static) -> Self {
        Options { on_elicit: Some(Handler::from_async(handler)), ..self }
    }

    /// Answers the server's requests for a model's reply.
    pub fn on_sample<F: Reply<Json>>(self, handler: impl Fn(Json) -> F + Shareable + 'static) -> Self {
        Options { on_sample: Some(Handler::from_async(handler)), ..self }
    }

    /// Gives the array of `{ uri, name }` roots that the server may work in.
    pub fn roots<F: Reply<Json>>(self, source: impl Fn() -> F + Shareable + 'static) -> Self {
        Options { roots: Some(Handler::from_async(move |_| source())), ..self }
    }

    /// Receives the server's log messages from `level` up.
    pub fn on_log(self, level: &str, listener: impl Fn(Json) + Shareable + 'static) -> Self {
        Options { on_log: Some(Listener::new(listener)), log_level: level.into(), ..self }
    }

    /// Hears of what was tolerated or dropped. By default that goes to standard error.
    pub fn on_warning(self, listener: impl Fn(&str) + Shareable + 'static) -> Self {
        Options { on_warning: Listener::new(move |text| listener(&String::from(text.to_text()))), ..self }
    }

    /// Replaces the validator of structured output. `None` turns validation off.
    pub fn validator(self, validator: Option<Shared<dyn Validator>>) -> Self {
        Options { validator: validator.map(as_handler), ..self }
    }

    /// Sends every request, OAuth's included, through `http`.
    pub fn http(self, http: Shared<dyn Http>) -> Self {
        Options { http: Some(http), ..self }
    }

    /// Takes time and background tasks from `runtime`.
    pub fn runtime(self, runtime: Shared<dyn Runtime>) -> Self {
        Options { runtime, ..self }
    }
}
