//! Name resolution, and the guard that keeps a public server from sending the client to a private address.
//!
//! The guard sits in the resolver, so the addresses that it checks are the ones that are connected to.

use std::collections::HashMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::time::{Duration, Instant};
use std::{fmt, io};

use ureq::config::Config;
use ureq::http::Uri;
use ureq::unversioned::resolver::{ResolvedSocketAddrs, Resolver};
use ureq::unversioned::transport::NextTimeout;

use super::agents::NeverLeft;
use crate::Code;
use crate::host::{Lock, Shared, Url};

/// ureq resolves before every request, even on a connection that is open, so answers are kept for a while.
const ANSWER_LIFE: Duration = Duration::from_secs(10);

type LookUp = dyn Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync;

/// What is known of the few hosts that one client talks to.
pub struct Addresses {
    look_up: Box<LookUp>,
    answer_life: Duration,
    known: Lock<HashMap<String, Answer>>,
}

#[derive(Clone)]
struct Answer {
    addresses: Vec<IpAddr>,
    time: Instant,
    /// It is never unset, so that a server can't gain trust by pointing its own name at a private address.
    was_ever_public: bool,
}

impl Default for Addresses {
    fn default() -> Self {
        Addresses { look_up: Box::new(ask_system), answer_life: ANSWER_LIFE, known: Lock::default() }
    }
}

fn ask_system(host: &str) -> io::Result<Vec<IpAddr>> {
    // These names count as secure without TLS, so no name server may have a say in them.
    if host.ends_with(".localhost") {
        return Ok(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]);
    }
    Ok((host, 0).to_socket_addrs()?.map(|address| address.ip()).collect())
}

impl Addresses {
    fn of(&self, host: &str) -> io::Result<Answer> {
        let host = host.trim_matches(['[', ']']);
        let known = self.known.with(|known| known.get(host).cloned());
        if let Some(answer) = known.filter(|answer| answer.time.elapsed() < self.answer_life) {
            return Ok(answer);
        }
        let addresses = host.parse().map_or_else(|_| (self.look_up)(host), |literal| Ok(vec![literal]))?;
        Ok(self.known.with(|known| {
            let was_public = known.get(host).is_some_and(|answer| answer.was_ever_public);
            let was_ever_public = was_public || addresses.iter().copied().any(is_public);
            let answer = Answer { addresses, time: Instant::now(), was_ever_public };
            known.insert(host.into(), answer.clone());
            answer
        }))
    }
}

#[derive(Clone)]
pub struct Guarded {
    addresses: Shared<Addresses>,
    named_by: Option<Url>,
}

impl Guarded {
    pub fn new(addresses: Shared<Addresses>, named_by: Option<Url>) -> Self {
        Guarded { addresses, named_by }
    }

    pub fn unguarded(&self) -> Self {
        Guarded::new(self.addresses.clone(), None)
    }

    fn check(&self, host: &str, addresses: &[IpAddr]) -> Result<(), ureq::Error> {
        let Some(server) = self.named_by.as_ref().filter(|_| !addresses.iter().copied().all(is_public)) else {
            return Ok(());
        };
        if self.addresses.of(&server.host()).is_ok_and(|answer| !answer.was_ever_public) {
            return Ok(());
        }
        let reason = format!("{host} has a private address, and the public server {server} may not send us there.");
        Err(NeverLeft::error(Code::Unauthorized, reason))
    }

    /// A proxy resolves names itself, so this is all that can be done. A name that only the proxy knows passes.
    pub fn check_for_proxy(&self, host: &str) -> Result<(), ureq::Error> {
        let answer = self.named_by.as_ref().and_then(|_| self.addresses.of(host).ok());
        answer.map_or(Ok(()), |answer| self.check(host, &answer.addresses))
    }

    fn allowed(&self, host: &str) -> Result<Vec<IpAddr>, ureq::Error> {
        let unknown = |cause| NeverLeft::error(Code::Connection, format!("{host} can't be resolved: {cause}"));
        let addresses = self.addresses.of(host).map_err(unknown)?.addresses;
        self.check(host, &addresses).map(|()| addresses)
    }
}

impl Resolver for Guarded {
    fn resolve(&self, uri: &Uri, _: &Config, _: NextTimeout) -> Result<ResolvedSocketAddrs, ureq::Error> {
        let port = uri.port_u16().unwrap_or(match uri.scheme_str() {
            Some("https") => 443,
            Some("http") => 80,
            _ => 1080,
        });
        let mut resolved = self.empty();
        // The list holds no more than 16.
        for address in self.allowed(uri.host().unwrap_or_default())?.into_iter().take(16) {
            resolved.push(SocketAddr::new(address, port));
        }
        Ok(resolved)
    }
}

impl fmt::Debug for Guarded {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Guarded")
    }
}

fn is_public(address: IpAddr) -> bool {
    let embedded = |high: u16, low: u16| is_public(Ipv4Addr::from(u32::from(high) << 16 | u32::from(low)).into());
    match address.to_canonical() {
        IpAddr::V4(address) => {
            // "This network", carrier-grade NAT, protocol assignments, multicast and reserved.
            let is_special =
                matches!(address.octets(), [0, ..] | [100, 64..128, ..] | [192, 0, 0, _] | [224..=255, ..]);
            !(is_special || address.is_private() || address.is_loopback() || address.is_link_local())
        }
        IpAddr::V6(address) => match address.segments() {
            // NAT64 and 6to4 lead to the IPv4 address that they hold.
            [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
            [first, ..] => (0x2000..0x4000).contains(&first),
        },
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Agents, Sockets};
    use super::*;
    use crate::host::{Http, HttpRequest};
    use crate::{Fate, Json};

    const PUBLIC: &str = "93.184.215.14";

    /// A guard whose name server is `table`. No address in it is ever connected to.
    fn guard(named_by: Option<&str>, table: impl Fn(&str) -> &'static str + Send + Sync + 'static) -> Guarded {
        let look_up = move |host: &str| Ok(table(host).split(' ').map(|address| address.parse().unwrap()).collect());
        let addresses = Addresses { look_up: Box::new(look_up), answer_life: Duration::ZERO, known: Lock::default() };
        Guarded::new(Shared::new(addresses), named_by.map(|url| Url::parse(url).unwrap()))
    }

    fn passes(named_by: Option<&str>, server: &'static str, target: &'static str) -> bool {
        let guard = guard(named_by, move |host| if host == "server.test" { server } else { target });
        assert_eq!(guard.check_for_proxy("login.test").is_ok(), guard.allowed("login.test").is_ok());
        guard.allowed("login.test").is_ok()
    }

    #[test]
    fn a_public_server_can_name_only_public_addresses() {
        let private = "127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 :: ::1 fd00::1 \
                       fe80::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1::";
        for target in private.split(' ').chain(["93.184.215.14 10.0.0.1"]) {
            assert!(!passes(Some("https://server.test"), PUBLIC, target), "{target}");
        }
        for target in [PUBLIC, "172.32.0.1", "100.128.0.1", "2606:2800::1", "64:ff9b::5db8:d70e"] {
            assert!(passes(Some("https://server.test"), PUBLIC, target), "{target}");
        }
    }

    #[test]
    fn the_caller_and_private_servers_can_name_any_address() {
        assert!(passes(None, PUBLIC, "10.0.0.2"));
        assert!(passes(Some("https://server.test"), "10.0.0.1", "10.0.0.2"));
        assert!(passes(Some("http://[::1]:3000"), PUBLIC, "127.0.0.1"));
    }

    #[test]
    fn a_refused_request_never_connects() {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let url = Url::parse(format!("http://{}/token", listener.local_addr().unwrap())).unwrap();
        let Guarded { addresses, named_by } = guard(Some("https://server.test"), |_| PUBLIC);
        let mut agents = Agents::default();
        agents.addresses = addresses;
        let request = HttpRequest { named_by, ..HttpRequest::new("GET", &url, Json::default(), None) };
        let error = futures::executor::block_on(Sockets(agents.into()).send(request)).err().unwrap();
        assert_eq!((error.code(), error.fate()), (Code::Unauthorized, Fate::NotRun));
        assert_eq!(listener.accept().unwrap_err().kind(), io::ErrorKind::WouldBlock);
    }

    #[test]
    fn a_server_gains_no_trust_by_rebinding_its_name() {
        let answer = Shared::new(Lock::new(PUBLIC));
        let current = answer.clone();
        let guard = guard(Some("https://server.test"), move |_| current.get());
        assert!(guard.unguarded().allowed("server.test").is_ok());
        answer.set("10.0.0.1");
        assert!(guard.allowed("login.test").is_err());
        assert!(guard.allowed("server.test").is_err());
    }
}
