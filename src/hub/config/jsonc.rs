//! JSON with comments and trailing commas. The library finds the tokens, and the values are built in the host.

use jsonc_parser::tokens::Token;
use jsonc_parser::{Scanner, ScannerOptions};

use crate::limits::{MAX_DEPTH, MAX_DOCUMENT_BYTES};
use crate::{Code, Error, Json, Object, Result};

const STRICT: ScannerOptions = ScannerOptions {
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub(super) fn too_large() -> Error {
    Error::new(Code::TooLarge, format!("The config is over {MAX_DOCUMENT_BYTES} bytes."))
}

/// An error gives the line and the column, but never the text there, which may be a key.
pub(super) fn parse(text: &str) -> Result<Json> {
    if text.len() > MAX_DOCUMENT_BYTES {
        return Err(too_large());
    }
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut reader = Reader(Scanner::new(text, &STRICT));
    let Ok(Some(Token::OpenBrace)) = reader.next() else {
        return Err(reader.expected("the JSON text of a config file, which starts with {"));
    };
    let root = reader.object(1)?;
    match reader.next()? {
        None => Ok(root),
        Some(_) => Err(reader.expected("nothing after the last }")),
    }
}

struct Reader<'a>(Scanner<'a>);

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<Option<Token<'a>>> {
        loop {
            match self.0.scan() {
                Ok(Some(Token::CommentLine(_) | Token::CommentBlock(_))) => {}
                Ok(token) => return Ok(token),
                Err(error) => return Err(self.fault(error.range().start, &error.kind().to_string())),
            }
        }
    }

    fn value(&mut self, first: Option<Token<'a>>, depth: usize) -> Result<Json> {
        match first {
            Some(Token::OpenBrace | Token::OpenBracket) if depth > MAX_DEPTH => {
                Err(self.expected(&format!("at most {MAX_DEPTH} levels")))
            }
            Some(Token::OpenBrace) => self.object(depth),
            Some(Token::OpenBracket) => self.array(depth),
            Some(Token::String(text)) => Ok((&*text).into()),
            Some(Token::Number(digits)) => digits.parse().map_err(|_| self.expected("a number")),
            Some(Token::Boolean(value)) => Ok(value.into()),
            Some(Token::Null) => Ok(Json::null()),
            _ => Err(self.expected("a value")),
        }
    }

    fn object(&mut self, depth: usize) -> Result<Json> {
        let mut object = Object::new();
        loop {
            let key = match self.next()? {
                Some(Token::CloseBrace) => return Ok(object.into()),
                Some(Token::String(key)) => key,
                _ => return Err(self.expected("a name in double quotes, or }")),
            };
            let Some(Token::Colon) = self.next()? else { return Err(self.expected("a colon")) };
            let first = self.next()?;
            object.set(&key, self.value(first, depth + 1)?);
            match self.next()? {
                Some(Token::Comma) => {}
                Some(Token::CloseBrace) => return Ok(object.into()),
                _ => return Err(self.expected("a comma or }")),
            }
        }
    }

    fn array(&mut self, depth: usize) -> Result<Json> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Some(Token::CloseBracket) => return Ok(items.into()),
                first => items.push(self.value(first, depth + 1)?),
            }
            match self.next()? {
                Some(Token::Comma) => {}
                Some(Token::CloseBracket) => return Ok(items.into()),
                _ => return Err(self.expected("a comma or ]")),
            }
        }
    }

    fn expected(&self, what: &str) -> Error {
        self.fault(self.0.token_start(), &format!("Expected {what}"))
    }

    fn fault(&self, position: usize, problem: &str) -> Error {
        let (mut line, mut column, mut previous) = (1_usize, 1_usize, ' ');
        for character in self.0.file_text().get(..position).unwrap_or_default().chars() {
            match (previous, character) {
                ('\r', '\n') => {}
                (_, '\r' | '\n') => (line, column) = (line + 1, 1),
                _ => column += 1,
            }
            previous = character;
        }
        let error = Error::config(format!("The config is broken at line {line}, column {column}. {problem}."));
        if crate::Text::from(problem).has_any(&["escape"]) {
            error.and("In a Windows path, write each \\ as \\\\.")
        } else {
            error
        }
    }
}
