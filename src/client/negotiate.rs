//! Finding a server's era, revision and transport, and opening a session with it.

use super::State;
use super::call::{Call, CallOptions};
use super::exchange::Request;
use super::retry::blames_session;
use super::session::{Session, capabilities};
use crate::host::{BoxFuture, Shared, platform, unless};
use crate::limits::{HTTP_PROBE_TIMEOUT_MS, JOB_LEASE_MS, PROBE_TIMEOUT_MS};
use crate::protocol::rpc::{HEADER_MISMATCH, MISSING_CAPABILITY, UNSUPPORTED_VERSION};
use crate::transport::{Transport, TransportKind};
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
    untried: Vec<Step>,
    probe_timed_out: bool,
    handshake_error: Option<Error>,
}

impl Plan {
    fn new(pinned: Option<Revision>, kind: TransportKind, has_fallback: bool) -> Self {
        let mut untried = vec![Step::Probe, Step::Discover, Step::Handshake, Step::HandshakeOverSse];
        untried.retain(|step| match step {
            Step::Probe => pinned.is_none() && kind != TransportKind::Sse,
            Step::Discover => pinned.is_none_or(Revision::is_modern),
            Step::Handshake => !pinned.is_some_and(Revision::is_modern),
            Step::HandshakeOverSse => !pinned.is_some_and(Revision::is_modern) && has_fallback,
        });
        let older = pinned.unwrap_or(Revision::NEWEST_WITH_HANDSHAKE);
        Plan { pinned, older, untried, probe_timed_out: false, handshake_error: None }
    }

    fn take(&mut self, wanted: &[Step]) -> Option<Step> {
        let step = *wanted.iter().find(|step| self.untried.contains(step))?;
        self.untried.retain(|untried| *untried != step);
        Some(step)
    }

    fn after(&mut self, failed: Step, error: Error) -> Result<Step> {
        let supported = error.data().unwrap_or_default().get("supported");
        let is_final = matches!(error.code(), Code::Unauthorized | Code::Config | Code::Closed | Code::TooLarge)
            || error.status() == Some(429)
            || error.field("redirected").as_bool().is_some();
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
            Step::Handshake if is_refusal && error.field("shookHands").is_null() => {
                self.handshake_error = Some(error.clone());
                &[Step::Probe, Step::HandshakeOverSse]
            }
            Step::HandshakeOverSse if error.field("noStream").as_bool().is_some() => {
                // It is no HTTP+SSE server, so the earlier error is the one that explains.
                let next = if is_refusal { self.take(&[Step::Probe, Step::Handshake]) } else { None };
                return next.ok_or_else(|| self.handshake_error.take().unwrap_or(error));
            }
            _ => &[],
        };
        self.take(next).ok_or(error)
    }
}

impl State {
    /// The current session, after opening another if it has ended.
    pub(super) async fn live_session(self: &Shared<Self>, call: &Call) -> Result<Shared<Session>> {
        let mut session = self.session.get();
        if session.ended.has_fired() {
            session = self.open_session(call).await?;
        }
        if !session.is_modern() && self.handlers_lack_stream() {
            self.listen_for_handlers().await;
        }
        Ok(session)
    }

    /// Negotiates, once for all the calls that are waiting.
    pub(super) fn open_session<'a>(self: &'a Shared<Self>, call: &'a Call) -> BoxFuture<'a, Result<Shared<Session>>> {
        Box::pin(async move {
            let turn = self.negotiating.enter(self.runtime(), JOB_LEASE_MS).await?;
            let previous = self.session.get();
            if !previous.ended.has_fired() {
                return Ok(previous);
            }
            let outcome =
                unless(Box::pin(turn.keep(self.runtime(), JOB_LEASE_MS)), Box::pin(self.negotiate(&previous, call)))
                    .await;
            let session = outcome.ok_or_else(Error::closed)?.map_err(|error| turn.fail(error))?;
            self.session.set(session.clone());
            self.forget_cached();
            Ok(session)
        })
    }

    async fn negotiate(self: &Shared<Self>, previous: &Session, call: &Call) -> Result<Shared<Session>> {
        let mut plan = Plan::new(self.options.protocol_version, self.transport.kind(), self.fallback.is_some());
        let first: &[Step] = match previous.transport.kind() {
            _ if previous.is_modern() => &[Step::Probe, Step::Handshake],
            TransportKind::Sse => &[Step::HandshakeOverSse, Step::Handshake],
            _ => &[Step::Handshake],
        };
        let mut step = plan.take(first).unwrap_or(Step::Discover);
        loop {
            let transport =
                self.fallback.as_ref().filter(|_| step == Step::HandshakeOverSse).unwrap_or(&self.transport);
            let outcome = match step {
                Step::Probe | Step::Discover => self.discover(step, call).await,
                Step::Handshake | Step::HandshakeOverSse => self.shake_hands(transport, plan.older, call).await,
            };
            match outcome {
                Ok(session) => return Ok(session),
                Err(error) => step = plan.after(step, error)?,
            }
        }
    }

    async fn discover(self: &Shared<Self>, step: Step, call: &Call) -> Result<Shared<Session>> {
        let session = || Session::new(&self.transport, Revision::NEWEST, &self.options);
        let (opening, request) = (Shared::new(session()), Request::new("server/discover", Json::default()));
        let mut probe = self.call(&CallOptions::new());
        if step == Step::Probe {
            let is_http = self.transport.kind() == TransportKind::Http;
            probe.timeout_ms = if is_http { HTTP_PROBE_TIMEOUT_MS } else { PROBE_TIMEOUT_MS }.min(call.timeout_ms / 2);
        }
        // The probe's own deadline stands in for the call's.
        let _pause = call.clock.pause();
        let result =
            probe.bound(Box::pin(async { Ok(self.send(&request, &probe, Some(&opening)).await?.result) })).await?;
        let supported = result.get("supportedVersions");
        if !supported.includes(Revision::NEWEST.as_str()) {
            let error = Error::protocol("The server does not speak 2026-07-28.");
            return Err(error.with("rpcCode", UNSUPPORTED_VERSION).with("data", object! { "supported": supported }));
        }
        let mut session = session();
        session.describe(&result);
        Ok(Shared::new(session))
    }

    async fn shake_hands(
        self: &Shared<Self>,
        transport: &Shared<dyn Transport>,
        offer: Revision,
        call: &Call,
    ) -> Result<Shared<Session>> {
        let options = &self.options;
        let mut opening = Session::new(transport, offer, options);
        opening.route.headers = Json::default();
        let params = object! {
            "protocolVersion": offer.as_str(),
            "capabilities": capabilities(offer, options),
            "clientInfo": &options.client_info,
        };
        let reply = self.send(&Request::new("initialize", params), call, Some(&Shared::new(opening))).await?;
        let revision = Revision::choose(&[reply.result.get("protocolVersion")].into(), options.protocol_version);
        let revision = revision.map_err(|error| error.with("shookHands", true))?;
        let mut session = Session::new(transport, revision.min(Revision::NEWEST_WITH_HANDSHAKE), options);
        session.route.session = reply.session;
        session.describe(&reply.result);
        self.confirm(&mut session).await.map_err(|error| error.with("shookHands", true))?;
        let session = Shared::new(session);
        if options.on_log.is_some() && session.server.get("capabilities").has("logging") {
            let request = Request::new("logging/setLevel", object! { "level": &options.log_level });
            if let Err(error) = self.send(&request, call, Some(&session)).await {
                self.warn(error.and("The log level was not set.").message());
            }
        }
        Ok(session)
    }

    /// Ends the handshake. As the first message with the session's headers, it shows whether a browser allows them.
    async fn confirm(&self, session: &mut Session) -> Result<()> {
        loop {
            let Err(error) = Self::post_notification(session, "notifications/initialized", Json::default()).await
            else {
                return Ok(());
            };
            let is_id_missing = session.route.session.is_none() && error.status().is_some() && blames_session(&error);
            match error.code() {
                Code::Cors if session.route.headers.is_object() => session.route.headers = Json::default(),
                _ if is_id_missing && platform::is_page() => {
                    let fix = "The browser hides the session id: the server must list Mcp-Session-Id in Access-Control-Expose-Headers.";
                    return Err(error.with_code(Code::Cors).and(fix));
                }
                Code::Http | Code::Server if session.transport.kind() == TransportKind::Http => {
                    self.warn(error.and("Going on although the end of the handshake was refused.").message());
                    return Ok(());
                }
                _ => return Err(error),
            }
        }
    }
}
