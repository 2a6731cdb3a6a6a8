//! The two JWTs that the client signs: its own identity (RFC 7523), and proof that it holds a token's key (RFC 9449).

use super::{Login, crypto};
use crate::host::{BoxFuture, HttpRequest};
use crate::{Json, Result, object};

const ASSERTION_LIFETIME_S: u64 = 300;

/// JSON in the URL-safe alphabet of base64, with no padding.
fn segment(part: &Json) -> String {
    let standard = String::from(crate::host::platform::base64(&part.to_text()));
    let url_safe = standard.bytes().filter(|byte| *byte != b'=').map(|byte| match byte {
        b'+' => '-',
        b'/' => '_',
        other => char::from(other),
    });
    url_safe.collect()
}

impl Login {
    fn signed(&self, header: Json, claims: Json, pem: Json) -> BoxFuture<'_, Result<Json>> {
        Box::pin(async move {
            let claims = claims.with("jti", crypto::random()?).with("iat", self.now() / 1000);

            let content = format!("{}.{}", segment(&header), segment(&claims));
            let signature = crypto::sign(&header.get("alg"), &pem, &content).await?;
            Ok(format!("{content}.{}", signature.to_text()).into())
        })
    }

    /// A missing value unless the party's client is the caller's, and has a key.
    pub(super) async fn client_assertion(&self, party: &Json) -> Result<Json> {
        let (settings, client) = (&self.settings, party.get("client"));
        if !client.flag("isGiven") || !settings.data.has("privateKey") {
            return Ok(Json::default());
        }
        let header = object! { "alg": settings.get("algorithm").or("ES256".into()), "kid": settings.get("keyId") };
        let claims = object! {
            "iss": client.get("client_id"),
            "sub": client.get("client_id"),
            "aud": party.get("provider").get("issuer"),
            "exp": self.now() / 1000 + ASSERTION_LIFETIME_S,
        };
        self.signed(header, claims, settings.get("privateKey")).await
    }

    /// The `DPoP` header for `request`, which goes to the `resource` or to the `issuer`.
    pub(super) fn proof<'a>(&'a self, party: &Json, request: &HttpRequest, to: &str) -> BoxFuture<'a, Result<Json>> {
        let (key, url) = (party.get("dpopKey"), &request.url);
        let token = party.string("access_token").filter(|_| to == "resource");
        let mut claims = object! {
            "htm": request.method,
            "htu": format!("{}{}", url.origin(), url.path()),
            "nonce": self.nonces.get().get(to),
        };
        Box::pin(async move {
            if let Some(token) = token {
                claims = claims.with("ath", crypto::sha256(&token).await?);
            }
            self.signed(object! { "typ": "dpop+jwt", "alg": "ES256", "jwk": key.get("jwk") }, claims, key.get("pem"))
                .await
        })
    }
}
