//! Randomness, hashes and signatures for OAuth. Each gives a base64url string, and is async because WebCrypto is.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use ring::rand::SystemRandom;
use ring::signature::{self, EcdsaKeyPair, Ed25519KeyPair, KeyPair, RsaKeyPair};
use rustls_pki_types::PrivatePkcs8KeyDer;
use rustls_pki_types::pem::PemObject;

use crate::host::{Work, done};
use crate::{Code, Error, Json, Result, Text, object};

fn encode(bytes: impl AsRef<[u8]>) -> Json {
    URL_SAFE_NO_PAD.encode(bytes).into()
}

fn no_randomness<E>(_: E) -> Error {
    Error::new(Code::Internal, "The system gave no random numbers.")
}

/// 256 secret bits.
pub fn random() -> Result<Json> {
    Ok(encode(ring::rand::generate::<[u8; 32]>(&SystemRandom::new()).map_err(no_randomness)?.expose()))
}

pub fn sha256(text: &Text) -> Work<'static> {
    done(Ok(encode(ring::digest::digest(&ring::digest::SHA256, text.as_bytes()))))
}

/// A key for ES256: the private half as `pem`, and the public half as `jwk`.
pub async fn generate_key() -> Result<Json> {
    let (curve, random) = (&signature::ECDSA_P256_SHA256_FIXED_SIGNING, SystemRandom::new());
    let der = EcdsaKeyPair::generate_pkcs8(curve, &random).map_err(no_randomness)?;
    let pair = EcdsaKeyPair::from_pkcs8(curve, der.as_ref(), &random).map_err(no_randomness)?;
    // The point is a format byte, x and y.
    let point = pair.public_key().as_ref();
    Ok(object! {
        "pem": format!("-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----\n", STANDARD.encode(der)),
        "jwk": object! { "kty": "EC", "crv": "P-256", "x": point.get(1..33).map(encode), "y": point.get(33..).map(encode) },
    })
}

/// The JWS signature of `content`.
pub fn sign(algorithm: &Json, pem: &Json, content: &Text) -> Work<'static> {
    let der = PrivatePkcs8KeyDer::from_pem_slice(pem.to_text().as_bytes()).ok();
    let signature = der.and_then(|der| sign_with(&algorithm.to_text(), der.secret_pkcs8_der(), content.as_bytes()));
    done(signature.ok_or_else(|| {
        Error::config(
            "`privateKey` must be a PKCS #8 PEM key that fits `algorithm`: ES256, ES384, RS256, PS256 or EdDSA.",
        )
    }))
}

fn sign_with(algorithm: &str, der: &[u8], content: &[u8]) -> Option<Json> {
    let random = SystemRandom::new();
    let ecdsa = |curve| EcdsaKeyPair::from_pkcs8(curve, der, &random).ok()?.sign(&random, content).ok().map(encode);
    let rsa = |padding: &'static dyn signature::RsaEncoding| {
        let pair = RsaKeyPair::from_pkcs8(der).ok()?;
        let mut signed = vec![0; pair.public().modulus_len()];
        pair.sign(padding, &random, content, &mut signed).ok()?;
        Some(encode(signed))
    };
    match algorithm {
        "ES256" => ecdsa(&signature::ECDSA_P256_SHA256_FIXED_SIGNING),
        "ES384" => ecdsa(&signature::ECDSA_P384_SHA384_FIXED_SIGNING),
        "RS256" => rsa(&signature::RSA_PKCS1_SHA256),
        "PS256" => rsa(&signature::RSA_PSS_SHA256),
        "EdDSA" => Some(encode(Ed25519KeyPair::from_pkcs8_maybe_unchecked(der).ok()?.sign(content))),
        _ => None,
    }
}
