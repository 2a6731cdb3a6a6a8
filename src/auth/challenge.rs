//! `WWW-Authenticate`, read leniently: servers leave out quotes and commas, and proxies add schemes of their own.

use super::unauthorized;
use crate::error::sample;
use crate::host::Url;
use crate::{Error, Json, Object, object};

/// What the `Bearer` and `DPoP` challenges of a header say.
pub(super) struct Challenge {
    params: Json,
    /// Whether it offers DPoP, and not Bearer.
    pub needs_dpop: bool,
}

/// Takes a quoted string, or else a run of characters up to one of `ends`, from the start of `rest`.
fn take(rest: &mut &str, ends: &[char]) -> String {
    let Some(quoted) = rest.strip_prefix('"') else {
        let (word, after) = rest.split_at_checked(rest.find(ends).unwrap_or(rest.len())).unwrap_or_default();
        *rest = after;
        return word.into();
    };
    let (mut word, mut characters) = (String::new(), quoted.chars());
    while let Some(character) = characters.next().filter(|character| *character != '"') {
        word.push(if character == '\\' { characters.next().unwrap_or(character) } else { character });
    }
    *rest = characters.as_str();
    word
}

impl Challenge {
    pub fn parse(header: &str) -> Challenge {
        let (mut params, mut rest) = (Object::new(), header);
        let (mut has_bearer, mut has_dpop, mut is_ours) = (false, false, true);
        while !rest.is_empty() {
            rest = rest.trim_start_matches([' ', '\t', ',']);
            let name = take(&mut rest, &[' ', '\t', ',', '=']).to_ascii_lowercase();
            if let Some(after) = rest.trim_ascii_start().strip_prefix('=') {
                rest = after.trim_ascii_start();
                let value = take(&mut rest, &[' ', '\t', ',']);
                if is_ours && !value.is_empty() && params.get(&name).is_null() {
                    params.set(&name, value);
                }
            } else {
                has_bearer |= name == "bearer";
                has_dpop |= name == "dpop";
                is_ours = name == "bearer" || name == "dpop";
            }
        }
        Challenge { params: params.into(), needs_dpop: has_dpop && !has_bearer }
    }

    pub fn get(&self, name: &str) -> Json {
        self.params.get(name)
    }

    pub fn is(&self, error: &str) -> bool {
        self.get("error").is(error)
    }

    /// The error for a server that refuses even the token of a new `session`.
    pub fn refusal(&self, server: &Url, session: &Json) -> Error {
        let said = sample(self.params.to_text(), &object! { "token": session.get("access_token") });
        unauthorized(format!("{server} refuses the token that the login gave: {said}. Check `scope` and `resource`."))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_schemes_and_their_tokens_are_passed_over() {
        let challenge =
            Challenge::parse(r#"Negotiate YWJj/+==, Basic scope="no", bearer Scope = "a \"b\", c",error=x"#);
        assert_eq!(challenge.params, object! { "scope": "a \"b\", c", "error": "x" });
    }

    #[test]
    fn missing_quotes_and_commas_are_tolerated() {
        let challenge = Challenge::parse("Bearer realm=\"\" resource_metadata=https://h/m?a=b scope=\"unclosed");
        assert_eq!(challenge.params, object! { "resource_metadata": "https://h/m?a=b", "scope": "unclosed" });
    }

    #[test]
    fn dpop_is_needed_only_when_bearer_is_not_offered() {
        assert!(Challenge::parse("DPoP algs=\"ES256\"").needs_dpop);
        assert!(!Challenge::parse("DPoP algs=\"ES256\", Bearer").needs_dpop);
    }

    #[test]
    fn any_header_is_read_to_its_end_and_any_quoted_value_comes_back() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..std::env::var("FUZZ_CASES").map_or(2_000, |cases| cases.parse().unwrap()) {
            let pieces = ["\"", "\\", ",", "=", " ", "\t", "\n", "a", "é", "Bearer", "scope"];
            let noise: String = (0..random.usize(1..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            Challenge::parse(&noise);
            let quoted = noise.replace('\\', "\\\\").replace('"', "\\\"");
            let challenge = Challenge::parse(&format!("Basic realm=\"{quoted}\", Bearer scope=\"{quoted}\", error=x"));
            assert_eq!(challenge.params, object! { "scope": noise, "error": "x" });
        }
    }
}
