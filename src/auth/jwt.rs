//! The two JWTs that the client signs: its own identity (RFC 7523), and proof that it holds a token's key (RFC 9449).

use super::address::without_query;
use super::{Login, crypto};
use crate::host::{Url, Work, done, mapped, platform};
use crate::{Json, Text, object, text};

const ASSERTION_LIFETIME_S: u64 = 300;

/// JSON in the URL-safe alphabet of base64, with no padding.
fn segment(part: &Json) -> Text {
    let standard = platform::base64(&part.to_text());
    standard.replacing(&"+".into(), "-").replacing(&"/".into(), "_").replacing(&"=".into(), "")
}

impl Login {
    fn signed(&self, header: &Json, claims: &Json, pem: &Json) -> Work<'static> {
        let claims = match crypto::random() {
            Ok(id) => claims.with("jti", id).with("iat", self.now() / 1000),
            failure => return done(failure),
        };
        let content = text!("{}.{}", segment(header), segment(&claims));
        mapped(crypto::sign(&header.get("alg"), pem, &content), move |signature| {
            Ok(text!("{}.{}", &content, signature?).into())
        })
    }

    /// A missing value unless the party's client is the caller's, and has a key.
    pub(super) fn client_assertion(&self, party: &Json) -> Work<'static> {
        let (settings, client) = (&self.settings, party.get("client"));
        if !client.flag("isGiven") || !settings.has("privateKey") {
            return done(Ok(Json::default()));
        }
        let header = object! { "alg": settings.get("algorithm").or("ES256".into()), "kid": settings.get("keyId") };
        let claims = object! {
            "iss": client.get("client_id"),
            "sub": client.get("client_id"),
            "aud": party.get("provider").get("issuer"),
            "exp": self.now() / 1000 + ASSERTION_LIFETIME_S,
        };
        self.signed(&header, &claims, &settings.get("privateKey"))
    }

    /// The `DPoP` header of a request. `token_hash` is that of the access token that goes with it, if one does.
    pub(super) fn proof(&self, party: &Json, method: &str, url: &Url, nonce: Json, token_hash: Json) -> Work<'static> {
        let key = party.get("dpopKey");
        let header = object! { "typ": "dpop+jwt", "alg": "ES256", "jwk": key.get("jwk") };
        let claims = object! { "htm": method, "htu": without_query(url), "nonce": nonce, "ath": token_hash };
        self.signed(&header, &claims, &key.get("pem"))
    }
}
