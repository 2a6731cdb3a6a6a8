//! From the body of a response to a turn.

use super::Api;
use super::draft::Draft;
use super::failures::{model_error, outage, refusal, reported};
use super::request::Plan;
use crate::agent::limits::MAX_TURN_BYTES;
use crate::agent::shape::{Shape, parsed};
use crate::agent::{End, ModelRequest, Turn};
use crate::error::sample;
use crate::host::{Chunk, Response};
use crate::transport::events::Parser;
use crate::{Code, Error, Fate, Result, Text, text};

/// How much of the end of a body is kept, since that is where an error outside any event would be.
const TAIL_LENGTH: usize = 16_384;

pub(super) struct Reading<'a> {
    plan: &'a Plan<'a>,
    pub response: Response,
    draft: Draft<'a>,
    parser: Parser,
    tail: Text,
    bytes: usize,
    has_enough: bool,
}

impl<'a> Reading<'a> {
    pub fn new(plan: &'a Plan, request: &'a ModelRequest, response: Response) -> Self {
        let draft = Draft { audience: Some(request), ..Draft::default() };
        let parser = Parser::new(request.options.max_message_bytes);
        Reading { plan, response, draft, parser, tail: Text::default(), bytes: 0, has_enough: false }
    }

    pub fn wants_more(&self) -> bool {
        !self.has_enough && !self.draft.is_closed
    }

    /// Takes the next chunk, or the end of the body.
    pub fn take(&mut self, chunk: Option<Chunk>) -> Result<()> {
        let Some(chunk) = chunk else {
            self.has_enough = true;
            return self.parser.finish().map_or(Ok(()), |event| self.read(&event.data));
        };
        self.bytes = self.bytes.saturating_add(chunk.bytes);
        if self.bytes > MAX_TURN_BYTES {
            return Err(Error::new(Code::TooLarge, text!("The model's turn is over {} bytes.", MAX_TURN_BYTES)));
        }
        if self.tail.len() > TAIL_LENGTH * 2 {
            self.tail = self.tail.tail(self.tail.len() - TAIL_LENGTH);
        }
        self.tail.append(&chunk.text);
        if !self.response.is_ok() {
            self.has_enough = self.bytes >= TAIL_LENGTH;
            return Ok(());
        }
        self.parser.feed(chunk);
        while !self.draft.is_closed
            && let Some(event) = self.parser.next_event()?
        {
            self.read(&event.data)?;
        }
        Ok(())
    }

    /// The turn, unless the reading failed or the body held none.
    pub fn conclude(&mut self, outcome: Result<()>, now: u64) -> Result<Turn> {
        let ended = outcome.and_then(|()| {
            self.response.body.expect_end();
            self.check_end(now)
        });
        match ended {
            Ok(()) => Ok(self.draft.finish(self.plan.api.wire())),
            Err(error) if self.draft.has_spoken() => Err(error.with_fate(Fate::Unknown)),
            Err(error) => Err(error),
        }
    }

    fn read(&mut self, data: &Text) -> Result<()> {
        let (Plan { api, credentials, .. }, draft) = (self.plan, &mut self.draft);
        if data.starts_with("[DONE]") {
            draft.is_closed = true;
            // Some compatible servers never give a reason for the end. A call of theirs still has to parse.
            if *api == Api::Chat && (draft.has_spoken() || !draft.parts.is_empty()) {
                draft.end.get_or_insert(End::Done);
            }
            return Ok(());
        }
        let event = parsed(data);
        // Skipping it could lose a piece of a call's arguments.
        if event.is_missing() && data.starts_with("{") {
            return Err(outage(text!(
                "The model sent an event that is not JSON: {}",
                sample(data.clone(), credentials)
            )));
        }
        let reason = event.get("error").or(event.get("response").get("error"));
        if !reason.is_null() || event.is_a("error") {
            return Err(reported(&reason.or(event), credentials));
        }
        (api.wire().read)(draft, &event, data)
    }

    fn check_end(&self, now: u64) -> Result<()> {
        let (Plan { api, url, credentials, .. }, Reading { response, tail, .. }) = (self.plan, self);
        if !response.is_ok() {
            let error = refusal(response, tail, credentials, now);
            return Err(error.and(text!("The request went to {}.", url)));
        }
        let has_end = self.draft.end.is_some();
        if self.draft.is_closed && has_end {
            return Ok(());
        }
        // Gemini ends a stream with bare JSON when it fails, and some servers send nothing else.
        let mut start = 0;
        while let Some(position) = tail.find("\n{", start) {
            start = position + 1;
        }
        Err(match parsed(&tail.tail(start)).get("error").present() {
            Some(reason) => reported(&reason, credentials),
            None if has_end && *api != Api::Anthropic => return Ok(()),
            None if response.is_event_stream() => outage("The model's stream ended before its turn did."),
            None => model_error(text!(
                "The model's reply is no event stream. Check `baseUrl`. It was: {}",
                sample(tail.clone(), credentials)
            )),
        })
    }
}
