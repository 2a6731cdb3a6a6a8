//! `WWW-Authenticate`, read leniently: servers leave out quotes and commas, and proxies add schemes of their own.

use super::unauthorized;
use crate::error::sample;
use crate::host::Url;
use crate::{Error, Json, Object, Text, object, text};

/// What the `Bearer` and `DPoP` challenges of a header say.
#[derive(Default)]
pub(super) struct Challenge {
    pub params: Json,
    /// Whether it offers DPoP, and not Bearer.
    pub needs_dpop: bool,
    /// The `Authorization` that it answers, if the request had one.
    pub refused: Json,
}

/// The part of a header that is yet to be read. Every delimiter is ASCII.
struct Reader<'a>(&'a str);

impl Reader<'_> {
    fn take(&mut self, length: usize) -> Text {
        let (taken, rest) = self.0.split_at_checked(length).unwrap_or_default();
        self.0 = rest;
        taken.into()
    }

    /// Takes the next character if it is one of `set`.
    fn one_of(&mut self, set: &[u8]) -> Option<Text> {
        self.0.bytes().next().filter(|next| set.iter().any(|byte| byte == next)).map(|_| self.take(1))
    }

    fn skip(&mut self, set: &[u8]) {
        while self.one_of(set).is_some() {}
    }

    fn up_to(&mut self, ends: &[u8]) -> Text {
        self.take(self.0.bytes().take_while(|next| ends.iter().all(|end| end != next)).count())
    }

    /// Takes a quoted string, or else a run of characters up to one of `ends`.
    fn word(&mut self, ends: &[u8]) -> Text {
        const SPECIAL: &[u8] = br#""\"#;
        if self.one_of(b"\"").is_none() {
            return self.up_to(ends);
        }
        let mut word = Text::default();
        loop {
            word.append(&self.up_to(SPECIAL));
            if !self.one_of(SPECIAL).is_some_and(|special| special.is("\\")) {
                return word;
            }
            word.append(&self.one_of(SPECIAL).unwrap_or_default());
        }
    }
}

impl Challenge {
    pub fn parse(header: &Text, refused: Json) -> Challenge {
        let header = String::from(header);
        let (mut params, mut reader) = (Object::new(), Reader(&header));
        let (mut has_bearer, mut has_dpop, mut is_ours) = (false, false, true);
        while !reader.0.is_empty() {
            reader.skip(b" \t,");
            let name = reader.word(b" \t,=").lowercase();
            reader.skip(b" \t");
            if reader.one_of(b"=").is_some() {
                reader.skip(b" \t");
                let value = reader.word(b" \t,");
                if is_ours && !value.is_empty() && params.member(&name).is_null() {
                    params.set_member(&name, value.into());
                }
            } else {
                has_bearer |= name.is("bearer");
                has_dpop |= name.is("dpop");
                is_ours = name.is_one_of("bearer dpop");
            }
        }
        Challenge { params: params.into(), needs_dpop: has_dpop && !has_bearer, refused }
    }

    pub fn get(&self, name: &str) -> Json {
        self.params.get(name)
    }

    pub fn lacks_scope(&self) -> bool {
        self.get("error").is("insufficient_scope")
    }

    /// The error for a server that refuses even the token of a new `session`.
    pub fn refusal(&self, server: &Url, session: &Json) -> Error {
        let said = sample(self.params.to_text(), &object! { "token": session.get("access_token") });
        unauthorized(text!("{} refuses the token that the login gave: {}. Check `scope` and `resource`.", server, said))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(header: &str) -> Challenge {
        Challenge::parse(&header.into(), Json::default())
    }

    #[test]
    fn other_schemes_and_their_tokens_are_passed_over() {
        let challenge = parse(r#"Negotiate YWJj/+==, Basic scope="no", bearer Scope = "a \"b\", c",error=x"#);
        assert_eq!(challenge.params, object! { "scope": "a \"b\", c", "error": "x" });
    }

    #[test]
    fn missing_quotes_and_commas_are_tolerated() {
        let challenge = parse("Bearer realm=\"\" resource_metadata=https://h/m?a=b scope=\"unclosed");
        assert_eq!(challenge.params, object! { "resource_metadata": "https://h/m?a=b", "scope": "unclosed" });
    }

    #[test]
    fn dpop_is_needed_only_when_bearer_is_not_offered() {
        assert!(parse("DPoP algs=\"ES256\"").needs_dpop);
        assert!(!parse("DPoP algs=\"ES256\", Bearer").needs_dpop);
    }

    #[test]
    fn any_header_is_read_to_its_end_and_any_quoted_value_comes_back() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..std::env::var("FUZZ_CASES").map_or(2_000, |cases| cases.parse().unwrap()) {
            let pieces = ["\"", "\\", ",", "=", " ", "\t", "\n", "a", "é", "Bearer", "scope"];
            let noise: String = (0..random.usize(1..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            parse(&noise);
            let quoted = noise.replace('\\', "\\\\").replace('"', "\\\"");
            let challenge = parse(&format!("Basic realm=\"{quoted}\", Bearer scope=\"{quoted}\", error=x"));
            assert_eq!(challenge.params, object! { "scope": noise, "error": "x" });
        }
    }
}
