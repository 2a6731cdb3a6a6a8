//! Randomness, hashes and signatures for OAuth, by WebCrypto. The native side documents each function.

use futures::TryFutureExt;
use wasm_bindgen::prelude::*;

use super::promise::Settled;
use crate::{Error, Json, Result};

mod js {
    use wasm_bindgen::prelude::*;

    #[wasm_bindgen(module = "/src/web/crypto.js")]
    extern "C" {
        #[wasm_bindgen(catch)]
        pub fn random() -> Result<JsValue, JsValue>;
        pub fn sha256(text: &str) -> JsValue;
        #[wasm_bindgen(js_name = generateKey)]
        pub fn generate_key() -> JsValue;
        pub fn sign(algorithm: &JsValue, pem: &JsValue, content: &str) -> JsValue;
    }

    #[wasm_bindgen(module = "/src/web/host.js")]
    extern "C" {
        pub fn watch(promise: JsValue) -> JsValue;
    }
}

const NO_CRYPTO: &str = "OAuth needs WebCrypto, which a page has only over HTTPS or on localhost";
const BAD_KEY: &str =
    "`privateKey` must be a PKCS #8 PEM key that fits `algorithm`: ES256, ES384, RS256, PS256 or EdDSA";

fn outcome(promise: JsValue, fault: &'static str) -> impl Future<Output = Result<Json>> {
    Settled::new(js::watch(promise)).map_err(move |cause| Error::thrown(fault, cause))
}

pub fn random() -> Result<Json> {
    js::random().map(Json::from).map_err(|cause| Error::thrown(NO_CRYPTO, cause.into()))
}

pub fn sha256(text: &str) -> impl Future<Output = Result<Json>> + use<> {
    outcome(js::sha256(text), NO_CRYPTO)
}

pub fn generate_key() -> impl Future<Output = Result<Json>> {
    outcome(js::generate_key(), NO_CRYPTO)
}

pub fn sign(algorithm: &Json, pem: &Json, content: &str) -> impl Future<Output = Result<Json>> + use<> {
    outcome(js::sign(algorithm.as_ref(), pem.as_ref(), content), BAD_KEY)
}
