//! Randomness, hashes and signatures for OAuth, by WebCrypto. The native side documents each function.

use super::promise::Settled;
use crate::host::{Work, mapped};
use crate::{Error, Json, Result, Text};

mod js {
    use wasm_bindgen::prelude::*;

    #[wasm_bindgen(module = "/src/web/crypto.js")]
    extern "C" {
        pub fn random() -> i32;
        pub fn sha256(slot: i32, text: i32);
        #[wasm_bindgen(js_name = generateKey)]
        pub fn generate_key(slot: i32);
        pub fn sign(slot: i32, algorithm: i32, pem: i32, content: i32);
    }
}

const NO_CRYPTO: &str = "OAuth needs WebCrypto, which a page has only over HTTPS or on localhost";
const BAD_KEY: &str =
    "`privateKey` must be a PKCS #8 PEM key that fits `algorithm`: ES256, ES384, RS256, PS256 or EdDSA";

pub fn random() -> Result<Json> {
    Json::attempted(js::random()).map_err(|cause| Error::thrown(NO_CRYPTO, cause))
}

fn outcome(work: Settled, fault: &'static str) -> Work<'static> {
    mapped(work, move |outcome| outcome.map_err(|cause| Error::thrown(fault, cause)))
}

pub fn sha256(text: &Text) -> Work<'static> {
    outcome(Settled::new(|slot| js::sha256(slot, text.raw())), NO_CRYPTO)
}

pub fn generate_key() -> Work<'static> {
    outcome(Settled::new(js::generate_key), NO_CRYPTO)
}

pub fn sign(algorithm: &Json, pem: &Json, content: &Text) -> Work<'static> {
    outcome(Settled::new(|slot| js::sign(slot, algorithm.raw(), pem.raw(), content.raw())), BAD_KEY)
}
