//! Finding a server's era, revision and transport, and opening a session with it.

use super::call::{Call, CallOptions};
use super::exchange::Request;
use super::retry::blames_session;
use super::session::{Session, capabilities};
use super::shutdown::Debt;
use crate::error::Origin;
use crate::host::{BoxFuture, Shared, Work, boxed, platform};
use crate::limits::{HTTP_PROBE_TIMEOUT_MS, JOB_LEASE_MS, PROBE_TIMEOUT_MS};
use crate::protocol::rpc::{HEADER_MISMATCH, MISSING_CAPABILITY, UNSUPPORTED_VERSION};
use crate::transport::TransportKind;
use crate::{Code, Error, Json, Result, Revision, object};

#[derive(Clone, Copy, PartialEq)]
enum Step {
    /// `server/discover`, with a short deadline, since an older server may never answer it.
    Probe,
    /// `server/discover`, for a server that is known to be modern.
    Discover,
    Handshake,
    HandshakeOverSse,
}

/// The pure part of negotiation: what to try after each failure. No step is taken twice.
struct Plan {
    pinned: Option<Revision>,
    /// The revision to offer in a handshake.
    older: Revision,
    /// Whether each step, by its number, may still be taken.
    untried: [bool; 4],
    probe_timed_out: bool,
    handshake_error: Option<Error>,
}

impl Plan {
    fn new(pinned: Option<Revision>, kind: TransportKind, has_fallback: bool) -> Self {
        let may_be_older = !pinned.is_some_and(Revision::is_modern);
        let may_probe = pinned.is_none() && kind != TransportKind::Sse;
        let untried = [may_probe, pinned.is_none_or(Revision::is_modern), may_be_older, may_be_older && has_fallback];
        let older = pinned.unwrap_or(Revision::NEWEST_WITH_HANDSHAKE);
        Plan { pinned, older, untried, probe_timed_out: false, handshake_error: None }
    }

    fn take(&mut self, wanted: &[Step]) -> Option<Step> {
        wanted.iter().copied().find(|step| self.untried.get_mut(*step as usize).is_some_and(std::mem::take))
    }

    fn after(&mut self, failed: Step, error: Error) -> Result<Step> {
        let supported = error.field("data").get("supported");
        let is_final = matches!(error.code(), Code::Unauthorized | Code::Config | Code::Closed | Code::TooLarge)
            || error.status() == Some(429)
            || error.origin() == Origin::Redirect;
        let is_refusal =
            matches!(error.code(), Code::Cors | Code::Protocol) || matches!(error.status(), Some(400..500));
        let next: &[Step] = match failed {
            _ if is_final => &[],
            _ if error.rpc_code() == Some(UNSUPPORTED_VERSION) && !supported.is_empty() => {
                match Revision::choose(&supported, self.pinned)? {
                    revision if revision.is_modern() => &[Step::Discover],
                    revision => {
                        self.older = revision;
                        &[Step::Handshake]
                    }
                }
            }
            Step::Probe if !matches!(error.rpc_code(), Some(HEADER_MISMATCH | MISSING_CAPABILITY)) => {
                self.probe_timed_out = error.code() == Code::Timeout;
                &[Step::Handshake, Step::HandshakeOverSse]
            }
            Step::Discover
                if self.pinned.is_some()
                    && (is_refusal || error.code() == Code::Server)
                    && error.code() != Code::Cors =>
            {
                return Err(error
                    .with_code(Code::Protocol)
                    .and("The server may not speak 2026-07-28: leave `protocolVersion` out."));
            }
            Step::Probe | Step::Discover => &[],
            Step::Handshake if self.probe_timed_out && error.code() == Code::Server => &[Step::Discover],
            Step::Handshake if is_refusal && error.origin() != Origin::AfterHandshake => {
                self.handshake_error = Some(error.clone());
                &[Step::Probe, Step::HandshakeOverSse]
            }
            Step::HandshakeOverSse if error.origin() == Origin::StreamOpening => {
                // It is no HTTP+SSE server, so the earlier error is the one that explains.
                let next = if is_refusal { self.take(&[Step::Probe, Step::Handshake]) } else { None };
                return next.ok_or_else(|| self.handshake_error.take().unwrap_or(error));
            }
            _ => &[],
        };
        self.take(next).ok_or(error)
    }
}

impl Call {
    /// The current session, after opening another if it has ended.
    pub(super) fn live_session(&self) -> BoxFuture<'_, Result<Shared<Session>>> {
        boxed(async move {
            let state = &self.state;
            if state.session().ended.has_fired() {
                // Once for all the calls that are waiting.
                state.negotiating.run(&self.clock, JOB_LEASE_MS, self.negotiate()).await?;
            }
            let session = state.session();
            if state.handlers_lack_stream(&session) {
                state.start_keeper(None).await;
            }
            Ok(session)
        })
    }

    fn negotiate(&self) -> Work<'_> {
        boxed(async move {
            let (state, previous) = (&self.state, self.state.session());
            if !previous.ended.has_fired() {
                return Ok(Json::default());
            }
            let mut plan = Plan::new(state.options.protocol_version, state.transport.kind(), state.fallback.is_some());
            let first: &[Step] = match previous.kind {
                _ if previous.is_modern => &[Step::Probe, Step::Handshake],
                TransportKind::Sse => &[Step::HandshakeOverSse, Step::Handshake],
                _ => &[Step::Handshake],
            };
            let mut step = plan.take(first).unwrap_or(Step::Discover);
            loop {
                let transport =
                    state.fallback.as_ref().filter(|_| step == Step::HandshakeOverSse).unwrap_or(&state.transport);
                let is_modern = matches!(step, Step::Probe | Step::Discover);
                let session =
                    Session::new(transport, if is_modern { Revision::NEWEST } else { plan.older }, &state.options);
                state.newest_session.set(session.clone());
                let outcome = if is_modern { self.discover(&session, step) } else { self.shake_hands(&session) }.await;
                let Err(error) = outcome else {
                    state.session.set(session);
                    state.forget_cached();
                    return outcome;
                };
                if session.has_id() && session.is_http() {
                    Debt::new(state).pay(session.end());
                }
                step = plan.after(step, error)?;
            }
        })
    }

    fn discover<'a>(&self, session: &'a Shared<Session>, step: Step) -> Work<'a> {
        let probe_ms =
            if session.is_http() { HTTP_PROBE_TIMEOUT_MS } else { PROBE_TIMEOUT_MS }.min(self.timeout_ms / 2);
        let probe = self
            .state
            .call_with(&CallOptions { timeout_ms: (step == Step::Probe).then_some(probe_ms), ..CallOptions::new() });
        // The probe's own deadline stands in for the call's.
        let pause = self.clock.pause();
        probe.clone().bound(boxed(async move {
            let _pause = pause;
            let result = probe.send_in(Some(session), Request::harmless(session)).await?;
            let supported = result.get("supportedVersions");
            if !supported.includes(Revision::NEWEST.as_str()) {
                let error = Error::protocol("The server does not speak 2026-07-28.");
                return Err(error
                    .with("rpcCode", UNSUPPORTED_VERSION)
                    .with("data", object! { "supported": supported }));
            }
            session.describe(&result);
            Ok(result)
        }))
    }

    fn shake_hands<'a>(&'a self, session: &'a Shared<Session>) -> Work<'a> {
        let (options, offer) = (&self.state.options, session.revision.get());
        let params = object! {
            "protocolVersion": offer.as_str(),
            "capabilities": capabilities(offer, options),
            "clientInfo": &options.client_info,
        };
        session.headers.set(Json::default());
        boxed(async move {
            let result = self.send_in(Some(session), Request::new("initialize", params)).await?;
            let revision = Revision::choose(&result.get("protocolVersion").listed(), options.protocol_version);
            session.agree_on(revision.map_err(after_handshake)?.min(Revision::NEWEST_WITH_HANDSHAKE));
            session.describe(&result);
            while let Err(error) = session.notify("notifications/initialized", Json::default()).await
                && self.is_worth_repeating(session, error).map_err(after_handshake)?
            {}
            if options.on_log.is_some() && session.capabilities().has("logging") {
                let request = Request::new("logging/setLevel", object! { "level": &options.log_level });
                if let Err(error) = self.send_in(Some(session), request).await {
                    self.state.warn_of(error, "The log level was not set.");
                }
            }
            Ok(result)
        })
    }

    /// For a failed end of the handshake. As the first message with the session's headers, it shows whether a browser allows them.
    fn is_worth_repeating(&self, session: &Session, error: Error) -> Result<bool> {
        let is_id_missing = !session.has_id() && error.status().is_some() && blames_session(&error);
        match error.code() {
            Code::Cors if session.headers.get().is_object() => {
                session.headers.set(Json::default());
                Ok(true)
            }
            _ if is_id_missing && platform::is_page() => {
                let fix = "The browser hides the session id: the server must list Mcp-Session-Id in Access-Control-Expose-Headers.";
                Err(error.with_code(Code::Cors).and(fix))
            }
            Code::Http | Code::Server if session.is_http() => {
                self.state.warn_of(error, "Going on although the end of the handshake was refused.");
                Ok(false)
            }
            _ => Err(error),
        }
    }
}

fn after_handshake(error: Error) -> Error {
    error.with_origin(Origin::AfterHandshake)
}
