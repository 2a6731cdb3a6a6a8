//! What one client knows and holds. The other files of this module add its behaviour.

use super::cache::Cache;
use super::call::CallOptions;
use super::options::{Options, Server};
use super::session::Session;
use super::subscriptions::Watchers;
use super::tools::Catalog;
use crate::host::{BoxFuture, Clock, Gate, Lock, Runtime, Shared, Signal, Url, checked_headers, platform, unless};
use crate::transport::remote::{Authorizer, Remote, TokenSource, bearer};
use crate::transport::{LegacySse, Multiplexer, Streamable, Transport, TransportKind};
use crate::{Error, Json, Object, Result, Revision};

pub(crate) struct State {
    pub options: Options,
    pub(super) clock: Clock,
    pub(super) remote: Option<Shared<Remote>>,
    #[cfg(feature = "oauth")]
    pub oauth: Option<Shared<crate::auth::Login>>,
    /// The transport to try first.
    pub(super) transport: Shared<dyn Transport>,
    /// HTTP+SSE, when the choice was left to us.
    pub(super) fallback: Option<Shared<dyn Transport>>,
    pub(super) session: Lock<Shared<Session>>,
    pub(super) negotiating: Gate,
    pub(super) last_id: Lock<u32>,
    pub(super) catalog: Lock<Catalog>,
    pub(super) lists: Cache,
    /// Tool results and resource contents, which a write may outdate.
    pub(super) contents: Cache,
    pub(super) watchers: Watchers,
    /// The server's requests that are being answered, by id.
    pub(super) questions: Lock<Vec<(Json, Signal)>>,
    /// Requests and notices that still owe the server a word, which `close` waits for.
    pub(super) unfinished: Lock<usize>,
    pub closing: Signal,
    pub(super) closed: Signal,
}

impl State {
    pub fn new(server: Server, options: Options) -> Result<Shared<State>> {
        let clock = Clock::new(options.runtime.clone());
        let multiplex =
            |channel| Shared::new(Multiplexer::new(channel, options.runtime.clone())) as Shared<dyn Transport>;
        #[cfg(feature = "oauth")]
        let mut oauth = None;
        let (remote, transport, fallback) = match server {
            Server::Transport(transport) => (None, transport, None),
            Server::Channel(channel) => (None, multiplex(channel), None),
            #[cfg(all(feature = "stdio", not(target_arch = "wasm32")))]
            Server::Command(command) => (None, multiplex(command.into_channel(&options)), None),
            Server::Url(url) => {
                #[cfg_attr(not(feature = "oauth"), expect(unused_mut))]
                let mut remote = remote(&url, &options)?;
                #[cfg(feature = "oauth")]
                if let Some(settings) = &options.oauth {
                    let login = crate::auth::Login::new(settings.clone(), &remote, &clock, &options)?;
                    remote.authorizer = Some(Shared::new(login.clone()));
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
            session: Lock::new(Shared::new(unopened)),
            negotiating: Gate::default(),
            last_id: Lock::default(),
            catalog: Lock::default(),
            lists: Cache::default(),
            contents: Cache::default(),
            watchers: Watchers::default(),
            questions: Lock::default(),
            unfinished: Lock::default(),
            closing: Signal::new(),
            closed: Signal::new(),
        });
        for transport in state.transports() {
            let (state, source) = (Shared::downgrade(&state), Shared::downgrade(transport));
            transport.deliver_to(Shared::new(move |message| {
                let (Some(state), Some(source)) = (state.upgrade(), source.upgrade()) else { return };
                let mut session = state.session.get();
                if session.ended.has_fired() {
                    // It came in the middle of a handshake.
                    session = Shared::new(Session::new(&source, Revision::V2024_11_05, &state.options));
                }
                state.receive(&session, &message);
            }));
        }
        Ok(state)
    }

    /// Takes up the snapshot if there is a usable one, and else opens a session.
    pub async fn start(self: &Shared<Self>) -> Result<()> {
        #[cfg(feature = "oauth")]
        if let Some(login) = &self.oauth {
            login.finish_pending().await?;
        }
        if self.resume() {
            return Ok(());
        }
        let call = self.call(&CallOptions::new());
        let opening = Box::pin(async {
            self.open_session(&call).await?;
            self.listen_for_handlers().await;
            Ok(Json::default())
        });
        let opened = call.bound(opening).await;
        if opened.is_err() {
            self.close(false).await;
        }
        opened.map(drop)
    }

    pub(super) fn transports(&self) -> impl Iterator<Item = &Shared<dyn Transport>> {
        std::iter::once(&self.transport).chain(&self.fallback)
    }

    /// `serverInfo`, `capabilities` and `instructions`.
    pub fn server(&self) -> Json {
        self.session.get().server.clone()
    }

    pub fn runtime(&self) -> &dyn Runtime {
        self.clock.runtime()
    }

    pub fn warn(&self, message: &str) {
        (self.options.on_warning)(message.into());
    }

    /// Runs `task` in the background until `stop` fires or the client closes.
    pub(super) fn spawn_until(&self, stop: &Signal, task: BoxFuture<'static, ()>) {
        let (closing, stop) = (self.closing.fired(), stop.fired());
        let stop = Box::pin(async { unless(closing, stop).await.unwrap_or_default() });
        self.runtime().spawn(Box::pin(async { unless(stop, task).await.unwrap_or_default() }));
    }
}

fn remote(url: &str, options: &Options) -> Result<Remote> {
    let has_headers = options.headers.is_object() || !options.token.is_null();
    let headers = Object::from(&checked_headers(&options.headers)?).merge(&bearer(options.token.clone())?);
    let no_http = || Error::config("Connecting to a URL needs the `http` feature, or an `Http` of your own.");
    Ok(Remote {
        url: Url::parse(url)?,
        http: options.http.clone().or_else(platform::http).ok_or_else(no_http)?,
        runtime: options.runtime.clone(),
        headers: has_headers.then_some(headers).into(),
        header_source: options.header_source.clone(),
        authorizer: options
            .token_source
            .clone()
            .map(|ask| Shared::new(TokenSource::new(ask)) as Shared<dyn Authorizer>),
        max_message_bytes: options.max_message_bytes,
    })
}
