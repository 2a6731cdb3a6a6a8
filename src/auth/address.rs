//! Judging the addresses that metadata names.

use crate::Json;
use crate::host::Url;

const LOCAL_SUFFIXES: &str = ".localhost .local .localdomain .internal .intranet .lan .home .corp .home.arpa";

/// `address` as a URL, without the page's own address as a base.
pub(super) fn absolute(address: &Json) -> Option<Url> {
    let address = String::from(address.clone().into_text()?);
    let scheme = address.split_once(':')?.0;
    Url::parse(&address)
        .ok()
        .filter(|url| String::from(url.origin()).split(':').next().is_some_and(|own| own.eq_ignore_ascii_case(scheme)))
}

/// Whether `host`, as URL parsing has normalised it, is a literal or a name that is not on the public internet.
pub(super) fn is_private(host: &str) -> bool {
    if let Some(address) = host.strip_prefix('[') {
        // Only 2000::/3 is global, and within it Teredo and 6to4 wrap IPv4 addresses.
        let is_global = address.find(':') == Some(4) && address.starts_with(['2', '3']);
        return !is_global || ["2001::", "2001:0:", "2002:"].iter().any(|prefix| address.starts_with(prefix));
    }
    let host = host.strip_suffix('.').unwrap_or(host);
    let mut numbers = host.split('.').map(|label| label.parse::<u64>().ok());
    match [(); 5].map(|()| numbers.next()) {
        [Some(Some(a)), Some(Some(b)), Some(Some(c)), Some(Some(_)), None] => matches!(
            (a, b, c),
            (0 | 10 | 127 | 224.., ..)
                | (100, 64..128, _)
                | (169, 254, _)
                | (172, 16..32, _)
                | (192, 168, _)
                | (192, 0, 0)
                | (198, 18 | 19, _)
        ),
        _ => !host.contains('.') || LOCAL_SUFFIXES.split(' ').any(|suffix| host.ends_with(suffix)),
    }
}

/// The path without the slash that may end it.
pub(super) fn bare_path(url: &Url) -> String {
    let path = String::from(url.path());
    path.strip_suffix('/').unwrap_or(&path).into()
}

/// Whether two issuers are the same text, but for the slash of an empty path.
pub(super) fn is_same_issuer(one: &str, other: &str) -> bool {
    let adds_root =
        |long: &str, short: &str| long.strip_suffix('/') == Some(short) && short.split('/').nth(3).is_none();
    one == other || adds_root(one, other) || adds_root(other, one)
}

/// Whether `server` is `resource`, or lies below it.
pub(super) fn is_within(server: &Url, resource: &Url) -> bool {
    let rest = server.path().strip_prefix(&bare_path(resource));
    server.origin() == resource.origin() && rest.is_some_and(|rest| rest.is_empty() || rest.starts_with("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host_is_private(host: &str) -> bool {
        is_private(&Url::parse(format!("https://{host}/")).unwrap().host())
    }

    #[test]
    fn o9_private_hosts_are_known_in_every_spelling() {
        let private = "10.0.0.1 0x7f.1 2130706433 0 172.16.0.1 172.31.255.255 192.168.1.1 169.254.0.1 100.64.0.1 224.0.0.1 \
                       [::1] [::] [::ffff:10.0.0.1] [fd00::1] [fe80::1] [2002:a00:1::] [64:ff9b::a00:1] [200::1] \
                       localhost LOCALHOST. a.localhost printer printer. db.internal nas.local";
        for host in private.split_whitespace() {
            assert!(host_is_private(host), "{host}");
        }
        for host in
            "172.15.0.1 172.32.0.1 100.128.0.1 [2606:4700::1] example.com 10.0.0.1.example.com local.example".split(' ')
        {
            assert!(!host_is_private(host), "{host}");
        }
    }

    #[test]
    fn o3_only_the_root_slash_is_tolerated() {
        assert!(is_same_issuer("https://as", "https://as/") && is_same_issuer("https://as/", "https://as"));
        assert!(!is_same_issuer("https://as/a", "https://as/a/") && !is_same_issuer("https://as/", "https://as//"));
        assert!(!is_same_issuer("https://AS", "https://as"));
    }

    #[test]
    fn a_resource_covers_whole_path_segments_only() {
        let covers = |resource| is_within(&Url::parse("https://h/api/mcp").unwrap(), &Url::parse(resource).unwrap());
        assert!(["https://h", "https://h/api/", "https://h/api/mcp", "https://h/api/mcp/"].into_iter().all(covers));
        assert!(!["https://h/ap", "https://h/api/mcp/x", "https://h:444/api", "http://h/api"].into_iter().any(covers));
    }
}
