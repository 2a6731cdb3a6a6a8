//! What the caller says about logging in.

use super::Store;
use crate::client::invalid;
use crate::host::{Handler, Reply, Shareable, Shared, boxed, mapped};
use crate::{Json, Kind, Result, Text, object};

/// OAuth settings. `docs/oauth.md` describes each, under its JavaScript name.
#[derive(Clone, Default)]
#[must_use]
pub struct OAuth {
    /// The settings that are plain data.
    pub(crate) data: Json,
    pub(crate) store: Option<Shared<dyn Store>>,
    pub(crate) login: Option<Handler>,
    /// Gives the callback that is waiting, if its `state` starts with the argument.
    pub(crate) callback: Option<Handler>,
    pub(crate) assertion: Option<Handler>,
    pub(crate) id_token: Option<Handler>,
}

const STRINGS: &str =
    "clientId clientSecret privateKey algorithm keyId clientMetadataUrl issuer redirectUri callback user assertion";
const OBJECTS: &str = "clientMetadata serverMetadata params tokenParams enterprise";

/// What the setting `name` must be, if `value` isn't that.
fn unmet_expectation(name: &Text, value: &Json) -> Option<&'static str> {
    let kind = value.kind();
    let (is_met, expected) = if name.is_one_of(STRINGS) {
        (kind == Kind::String, "a string")
    } else if name.is_one_of(OBJECTS) {
        (kind == Kind::Object, "an object")
    } else if name.is("dpop") {
        (kind == Kind::Bool, "a boolean")
    } else if name.is("resource") {
        (kind == Kind::String || value.as_bool() == Some(false), "a string or false")
    } else if name.is("scope") {
        (value.clone().listed().items().all(|scope| scope.kind() == Kind::String), "a string or an array of strings")
    } else {
        (!name.is("grant") || value.is("client_credentials"), "client_credentials, or left out")
    };
    (!is_met).then_some(expected)
}

/// A Rust function that gives a string, as a handler.
fn handler<F: Reply<String>>(answer: impl Fn(Json) -> F + Shareable + 'static) -> Option<Handler> {
    Some(Handler::new(move |question| mapped(boxed(answer(question)), |text| text.map(Json::from))))
}

impl OAuth {
    /// The defaults: the client registers itself, and keeps its tokens in memory.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes the settings that are plain data from an object, under their JavaScript names.
    pub fn apply(mut self, settings: &Json) -> Result<Self> {
        let settings = settings.without_nulls();
        for (name, value) in settings.entries() {
            if let Some(expected) = unmet_expectation(&name, &value) {
                return Err(invalid(&String::from(name), expected));
            }
        }
        self.data = self.data.merged(&settings);
        Ok(self)
    }

    fn with(self, key: &str, value: impl Into<Json>) -> Self {
        OAuth { data: self.data.with(key, value), ..self }
    }

    /// Shows a person the address that it is given, and gives the URL that they were sent back to.
    ///
    /// Without it, a request that needs a login fails with [`Error::authorization_url`](crate::Error::authorization_url).
    pub fn login<F: Reply<String>>(self, visit: impl Fn(String) -> F + Shareable + 'static) -> Self {
        OAuth { login: handler(move |address| visit(address.to_text().into())), ..self }
    }

    /// Where the authorization server sends the person back to.
    pub fn redirect_uri(self, uri: &str) -> Self {
        self.with("redirectUri", uri)
    }

    /// Finishes, on connecting, a login that an earlier client with the same store and user started.
    pub fn callback(self, url: &str) -> Self {
        self.with("callback", url)
    }

    /// Keeps credentials in `store`, apart from those of any other `user`.
    pub fn store(self, store: Shared<dyn Store>, user: &str) -> Self {
        OAuth { store: Some(store), ..self.with("user", user) }
    }

    /// The id of a client that is registered already.
    pub fn client_id(self, id: &str) -> Self {
        self.with("clientId", id)
    }

    /// That client's secret.
    pub fn client_secret(self, secret: &str) -> Self {
        self.with("clientSecret", secret)
    }

    /// That client's PKCS #8 key in PEM form, for `ES256`, `ES384`, `RS256`, `PS256` or `EdDSA`.
    pub fn private_key(self, pem: &str, algorithm: &str) -> Self {
        self.with("privateKey", pem).with("algorithm", algorithm)
    }

    /// The address of the client's metadata document, which is its id wherever that is supported.
    pub fn client_metadata_url(self, url: &str) -> Self {
        self.with("clientMetadataUrl", url)
    }

    /// The only authorization server to use.
    pub fn issuer(self, issuer: &str) -> Self {
        self.with("issuer", issuer)
    }

    /// The scopes to ask for, with spaces between them, in place of those that the server suggests.
    pub fn scope(self, scope: &str) -> Self {
        self.with("scope", scope)
    }

    /// Adds a parameter to the address that the person visits.
    pub fn param(self, name: &str, value: &str) -> Self {
        let params = self.data.get("params").with(name, value);
        self.with("params", params)
    }

    /// Whether tokens are bound to a key. By default they are if the server requires it.
    pub fn dpop(self, is_on: bool) -> Self {
        self.with("dpop", is_on)
    }

    /// Logs in as the client itself, with its secret or its key.
    pub fn client_credentials(self) -> Self {
        self.with("grant", "client_credentials")
    }

    /// Logs in with a JWT, such as a workload's identity. `source` is given the issuer that it is for.
    pub fn assertion<F: Reply<String>>(self, source: impl Fn(String) -> F + Shareable + 'static) -> Self {
        OAuth { assertion: handler(move |audience| source(audience.string_or_empty("issuer"))), ..self }
    }

    /// Logs in with the ID token of a company's identity provider, where this client has the given id and secret.
    pub fn enterprise<F: Reply<String>>(
        self,
        token_endpoint: &str,
        (client_id, client_secret): (&str, Option<&str>),
        id_token: impl Fn() -> F + Shareable + 'static,
    ) -> Self {
        let provider =
            object! { "tokenEndpoint": token_endpoint, "clientId": client_id, "clientSecret": client_secret };
        OAuth { id_token: handler(move |_| id_token()), ..self.with("enterprise", provider) }
    }

    pub(super) fn get(&self, key: &str) -> Json {
        self.data.get(key)
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.data.has(key)
    }

    pub(super) fn needs_person(&self) -> bool {
        !(self.assertion.is_some() || self.has("assertion") || self.has("grant") || self.has("enterprise"))
    }

    /// Finds settings that make no sense without another.
    pub(super) fn check(&self) -> Result<()> {
        let has = |key| self.has(key);
        if self.store.is_some() && self.data.text_or_empty("user").is_empty() {
            return Err(invalid("user", "given with `store`, to keep each user's tokens apart"));
        }
        if (has("clientSecret") || has("grant")) && !has("clientId") && !has("clientMetadataUrl") {
            return Err(invalid("clientId", "given with `clientSecret` or `grant`"));
        }
        if has("enterprise") && !self.get("enterprise").has("tokenEndpoint") {
            return Err(invalid("enterprise.tokenEndpoint", "the identity provider's token endpoint"));
        }
        Ok(())
    }
}
