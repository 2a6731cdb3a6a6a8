//! What one client knows and holds. The other files of this module add its behaviour.

use super::cache::Cache;
use super::inbound::Question;
use super::options::{Options, Server};
use super::session::Session;
use super::stream::Keeper;
use super::subscriptions::Watchers;
use super::tools::Catalog;
use crate::host::{
    Clock, Gate, Listener, Lock, Registry, Shared, Signal, Url, Work, boxed, checked_headers, mapped, platform,
};
use crate::transport::authorizer::{TokenSource, bearer};
use crate::transport::remote::Remote;
use crate::transport::{LegacySse, Multiplexer, Streamable, Transport, TransportKind};
use crate::{Error, Json, Result, Revision, Text};

pub(crate) struct State {
    pub options: Options,
    pub clock: Clock,
    pub(super) remote: Option<Shared<Remote>>,
    #[cfg(feature = "oauth")]
    pub oauth: Option<Shared<crate::auth::Login>>,
    /// The transport to try first.
    pub(super) transport: Shared<dyn Transport>,
    /// HTTP+SSE, when the choice was left to us.
    pub(super) fallback: Option<Shared<dyn Transport>>,
    pub(super) session: Lock<Shared<Session>>,
    /// The same, or the one that is being opened. What arrives unasked belongs to it.
    pub(super) newest_session: Lock<Shared<Session>>,
    pub(super) negotiating: Gate,
    pub(super) last_id: Lock<u32>,
    pub(super) catalog: Catalog,
    pub(super) lists: Cache,
    /// Tool results and resource contents, which a write may outdate.
    pub(super) contents: Cache,
    pub(super) watchers: Watchers,
    pub(super) keeper: Keeper,
    /// The server's requests that are being answered.
    pub(super) questions: Registry<Question>,
    /// Requests and notices that still owe the server a word, which `close` waits for.
    pub(super) unfinished: Lock<usize>,
    pub closing: Signal,
    pub(super) closed: Signal,
}

impl State {
    pub fn new(server: Server, options: Options) -> Result<Shared<State>> {
        let clock = Clock::new(options.runtime.clone());
        let multiplex = |channel| Shared::new(Multiplexer::new(channel, clock.clone())) as Shared<dyn Transport>;
        #[cfg(feature = "oauth")]
        let mut oauth = None;
        let (remote, transport, fallback) = match server {
            Server::Transport(transport) => (None, transport, None),
            Server::Channel(channel) => (None, multiplex(channel), None),
            #[cfg(all(feature = "stdio", not(target_arch = "wasm32")))]
            Server::Command(command) => (None, multiplex(command.into_channel(&options)), None),
            Server::Url(url) => {
                #[cfg_attr(not(feature = "oauth"), expect(unused_mut))]
                let mut remote = remote(url, &clock, &options)?;
                #[cfg(feature = "oauth")]
                if let Some(settings) = &options.oauth {
                    let login = crate::auth::Login::new(settings.clone(), &remote, &clock, &options)?;
                    remote.authorizer = Some(Box::new(login.clone()));
                    oauth = Some(login);
                }
                let remote = Shared::new(remote);
                let (http, sse) =
                    (Shared::new(Streamable(remote.clone())), multiplex(Box::new(LegacySse(remote.clone()))));
                match options.transport {
                    Some(TransportKind::Sse) => (Some(remote), sse, None),
                    chosen => (Some(remote), http as _, chosen.is_none().then_some(sse)),
                }
            }
        };
        let unopened = Session::new(&transport, Revision::NEWEST, &options);
        unopened.ended.fire();
        let state = Shared::new(State {
            options,
            clock,
            remote,
            #[cfg(feature = "oauth")]
            oauth,
            transport,
            fallback,
            session: Lock::new(unopened.clone()),
            newest_session: Lock::new(unopened),
            negotiating: Gate::default(),
            last_id: Lock::default(),
            catalog: Catalog::default(),
            lists: Cache::default(),
            contents: Cache::default(),
            watchers: Watchers::default(),
            keeper: Keeper::default(),
            questions: Registry::new(),
            unfinished: Lock::default(),
            closing: Signal::new(),
            closed: Signal::new(),
        });
        let weak = Shared::downgrade(&state);
        let inbox = Listener::new(move |message| {
            if let Some(state) = weak.upgrade() {
                state.receive(&state.newest_session.get(), &message);
            }
        });
        state.transports().for_each(|transport| transport.deliver_to(inbox.clone()));
        Ok(state)
    }

    /// Takes up the snapshot if there is a usable one, and else opens a session.
    pub fn start(self: &Shared<Self>) -> Work<'_> {
        boxed(async move {
            #[cfg(feature = "oauth")]
            if let Some(login) = &self.oauth {
                login.finish_pending().await?;
            }
            if self.resume() {
                return Ok(Json::default());
            }
            let call = self.call();
            let opened =
                call.clone().bound(mapped(call.live_session(), |opened| opened.map(|_| Json::default()))).await;
            if opened.is_err() {
                self.close(false).await?;
            }
            opened
        })
    }

    pub(super) fn transports(&self) -> impl Iterator<Item = &Shared<dyn Transport>> {
        std::iter::once(&self.transport).chain(&self.fallback)
    }

    pub(super) fn session(&self) -> Shared<Session> {
        self.session.get()
    }

    pub fn warn(&self, message: impl Into<Text>) {
        self.options.on_warning.tell(message.into());
    }

    /// Warns of `error`, and of what follows from it.
    pub(super) fn warn_of(&self, error: Error, consequence: &str) {
        self.warn(error.and(consequence).message());
    }
}

fn remote(url: Text, clock: &Clock, options: &Options) -> Result<Remote> {
    let has_headers = options.headers.is_object() || !options.token.is_null();
    let headers = checked_headers(&options.headers)?.merged(&bearer(options.token.clone())?);
    let no_http = || Error::config("Connecting to a URL needs the `http` feature, or an `Http` of your own.");
    Ok(Remote {
        url: Url::parse(url)?,
        http: options.http.clone().or_else(platform::http).ok_or_else(no_http)?,
        clock: clock.clone(),
        headers: has_headers.then_some(headers).into(),
        header_source: options.header_source.clone(),
        authorizer: options.token_source.clone().map(|ask| Box::new(TokenSource(ask)) as _),
        max_message_bytes: options.max_message_bytes,
    })
}
