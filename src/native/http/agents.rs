//! Agents, each with one connection, and how they connect: proxies and certificates.

use std::sync::{LazyLock, Weak};
use std::time::Duration;
use std::{env, fmt};

use ureq::tls::{RootCerts, TlsConfig};
use ureq::unversioned::transport::{ConnectionDetails, Connector, DefaultConnector, Transport};
use ureq::{Agent, Proxy};

use super::addresses::{Addresses, Guarded};
use crate::host::{HttpRequest, Lock, Shared, Url};
use crate::{Code, Error, Fate, Result};

const MOST_IDLE_AGENTS: usize = 32;
/// Node and uvicorn close an idle connection after 5 s, and a request that races with that has an unknown outcome.
const LONGEST_IDLE: Duration = Duration::from_secs(4);
/// It frees a thread that can't be cancelled yet, and gives a host's other addresses their turn.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Default)]
pub struct Agents {
    pub(super) addresses: Shared<Addresses>,
    idle: Lock<Vec<(Purpose, Agent)>>,
}

/// The origin that an agent talks to, and the origin that named it.
type Purpose = (String, Option<String>);

/// One exchange's hold on an agent. It ends when the agent is given back or shut down, whichever is first.
pub struct Lease {
    agent: Lock<Option<Agent>>,
    purpose: Purpose,
    resolver: Guarded,
    owner: Weak<Agents>,
}

impl Agents {
    pub fn lease(self: &Shared<Self>, request: &HttpRequest) -> Result<Shared<Lease>> {
        let purpose = (request.url.origin().into(), request.named_by.as_ref().map(|url| url.origin().into()));
        let resolver = Guarded::new(self.addresses.clone(), request.named_by.clone());
        let idle = self.idle.with(|idle| Some(idle.remove(idle.iter().rposition(|(own, _)| *own == purpose)?).1));
        let agent = match idle {
            Some(agent) => agent,
            None => new_agent(proxy_for(&request.url)?, &resolver),
        };
        Ok(Shared::new(Lease { agent: Lock::new(Some(agent)), purpose, resolver, owner: Shared::downgrade(self) }))
    }
}

impl Lease {
    /// The agent to send to `url` with. It may block.
    pub fn agent(&self, url: &Url) -> Result<Agent, ureq::Error> {
        let agent = self.agent.get().ok_or(ureq::Error::ConnectionFailed)?;
        if agent.config().proxy().is_some() {
            self.resolver.check_for_proxy(&url.host())?;
        }
        Ok(agent)
    }

    pub fn has_ended(&self) -> bool {
        self.agent.with(|agent| agent.is_none())
    }

    pub fn give_back(&self) {
        let (Some(agent), Some(owner)) = (self.agent.replace(None), self.owner.upgrade()) else { return };
        owner.idle.with(|idle| {
            idle.drain(..idle.len().saturating_sub(MOST_IDLE_AGENTS - 1));
            idle.push((self.purpose.clone(), agent));
        });
    }

    pub fn cancel(&self) {
        self.agent.replace(None).into_iter().for_each(Agent::shutdown);
    }
}

fn new_agent(proxy: Option<Proxy>, resolver: &Guarded) -> Agent {
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but is small, and OAuth uses it already")]
    static TLS: LazyLock<TlsConfig> = LazyLock::new(|| {
        TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Shared::new(rustls::crypto::ring::default_provider()))
            .build()
    });
    // Behind a proxy only the proxy's own name is resolved here, and that may well be private.
    let resolver = if proxy.is_some() { resolver.unguarded() } else { resolver.clone() };
    let config = Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .user_agent(concat!("mcp-wasm-client/", env!("CARGO_PKG_VERSION")))
        .max_idle_age(LONGEST_IDLE)
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .input_buffer_size(128 << 10)
        .output_buffer_size(64 << 10)
        .tls_config(TLS.clone())
        .proxy(proxy);
    Agent::with_parts(config.build(), SharedConnector, resolver)
}

/// The proxy that the environment names for the scheme of `url`. This machine is always reached directly.
fn proxy_for(url: &Url) -> Result<Option<Proxy>> {
    let own =
        if url.origin().starts_with("https:") { ["https_proxy", "HTTPS_PROXY"] } else { ["http_proxy", "HTTP_PROXY"] };
    let value_of = |name| Some((name, env::var(name).ok().filter(|value| !value.is_empty())?));
    let Some((name, address)) = own.into_iter().chain(["all_proxy", "ALL_PROXY"]).find_map(value_of) else {
        return Ok(None);
    };
    // ureq's own choice of proxy ignores the scheme, but it knows how to read NO_PROXY.
    let is_exempt = |proxy: Proxy| url.origin().parse().is_ok_and(|origin| proxy.is_no_proxy(&origin));
    if url.is_loopback() || Proxy::try_from_env().is_some_and(is_exempt) {
        return Ok(None);
    }
    let invalid = || Error::config(format!("{name} is not the URL of a proxy.")).with_fate(Fate::NotRun);
    Proxy::new(&address).map(Some).map_err(|_| invalid())
}

/// One connector for all agents, so that the system's certificates are loaded once and TLS sessions are resumed.
#[derive(Debug)]
struct SharedConnector;

impl Connector for SharedConnector {
    type Out = Box<dyn Transport>;

    fn connect(&self, details: &ConnectionDetails, chained: Option<()>) -> Result<Option<Self::Out>, ureq::Error> {
        static CONNECTOR: LazyLock<DefaultConnector> = LazyLock::new(DefaultConnector::new);
        CONNECTOR.connect(details, chained).map_err(|cause| {
            let via = if details.config.proxy().is_some() { " (through the environment's proxy)" } else { "" };
            let cause = match cause {
                ureq::Error::Other(cause) => cause.to_string(),
                cause => cause.into_io().to_string(),
            };
            NeverLeft::error(Code::Connection, format!("{cause}{via}"))
        })
    }
}

/// A failure from before the first byte of the request was sent.
#[derive(Debug)]
pub struct NeverLeft {
    pub code: Code,
    reason: String,
}

impl NeverLeft {
    pub fn error(code: Code, reason: String) -> ureq::Error {
        ureq::Error::Other(Box::new(NeverLeft { code, reason }))
    }
}

impl fmt::Display for NeverLeft {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.reason)
    }
}

impl std::error::Error for NeverLeft {}
