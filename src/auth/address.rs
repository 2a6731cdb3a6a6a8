//! Judging the addresses that metadata names.

use crate::host::Url;
use crate::{Json, Text, text};

const LOCAL_DOMAINS: &str = "localhost local localdomain internal intranet lan home corp";

/// `address` as a URL, without the page's own address as a base.
pub(super) fn absolute(address: &Json) -> Option<Url> {
    let address = address.clone().into_text()?;
    let lowercase = address.lowercase();
    if lowercase.starts_with("https://") || lowercase.starts_with("http://") { Url::parse(address).ok() } else { None }
}

/// Whether `address` is a URL with the origin of `url`.
pub(super) fn has_origin(address: &Json, url: &Url) -> bool {
    absolute(address).is_some_and(|address| address.origin() == url.origin())
}

/// Whether the host, as URL parsing has normalised it, is a literal or a name that is not on the public internet.
pub(super) fn is_private(url: &Url) -> bool {
    let host = url.host();
    if host.starts_with("[") {
        // Only 2000::/3 is global, and within it Teredo and 6to4 wrap IPv4 addresses.
        let is_global = host.find(":", 0) == Some(5) && host.has_any(&["[2", "[3"]);
        return !is_global || host.has_any(&["[2001::", "[2001:0:", "[2002:"]);
    }
    let host = without_suffix(host, ".");
    let labels = host.split_on(&".".into());
    if url.is_ipv4() {
        let octet = |index| labels.at(index).as_count().unwrap_or(0) as u8;
        return matches!(
            (octet(0), octet(1), octet(2)),
            (0 | 10 | 127 | 224.., ..)
                | (100, 64..128, _)
                | (169, 254, _)
                | (172, 16..32, _)
                | (192, 168, _)
                | (192, 0, 0)
                | (198, 18 | 19, _)
        );
    }
    labels.len() < 2 || labels.at(labels.len() - 1).to_text().is_one_of(LOCAL_DOMAINS) || host.has_suffix(".home.arpa")
}

fn without_suffix(text: Text, suffix: &str) -> Text {
    if text.has_suffix(suffix) { text.slice(0, text.len() - suffix.len()) } else { text }
}

/// The path without the slash that may end it.
pub(super) fn bare_path(url: &Url) -> Text {
    without_suffix(url.path(), "/")
}

pub(super) fn without_query(url: &Url) -> Text {
    text!("{}{}", url.origin(), url.path())
}

pub(super) fn without_fragment(address: &Text) -> Text {
    address.pieces("#").next().unwrap_or_default()
}

/// Whether two issuers are the same text, but for the slash of an empty path.
pub(super) fn is_same_issuer(one: &Text, other: &Text) -> bool {
    let with_path = |issuer: &Text| {
        let has_path = issuer.split_on(&"/".into()).len() > 3;
        text!("{}{}", issuer, if has_path { "" } else { "/" })
    };
    with_path(one) == with_path(other)
}

/// Whether `server` is `resource`, or lies below it.
pub(super) fn is_within(server: &Url, resource: &Url) -> bool {
    let folder = text!("{}{}/", resource.origin(), bare_path(resource));
    text!("{}/", without_query(server)).slice(0, folder.len()) == folder
}

#[cfg(test)]
mod tests {
    use super::*;

    fn host_is_private(host: &str) -> bool {
        is_private(&Url::parse(format!("https://{host}/")).unwrap())
    }

    #[test]
    fn o9_private_hosts_are_known_in_every_spelling() {
        let private = "10.0.0.1 0x7f.1 2130706433 0 172.16.0.1 172.31.255.255 192.168.1.1 169.254.0.1 100.64.0.1 224.0.0.1 \
                       [::1] [::] [::ffff:10.0.0.1] [fd00::1] [fe80::1] [2002:a00:1::] [64:ff9b::a00:1] [200::1] \
                       localhost LOCALHOST. a.localhost printer printer. db.internal nas.local nas.home.arpa";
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
        let is_same_issuer = |one: &str, other: &str| is_same_issuer(&one.into(), &other.into());
        assert!(is_same_issuer("https://as", "https://as/") && is_same_issuer("https://as/", "https://as"));
        assert!(!is_same_issuer("https://as/a", "https://as/a/") && !is_same_issuer("https://as/", "https://as//"));
        assert!(!is_same_issuer("https://AS", "https://as"));
    }

    #[test]
    fn an_address_that_a_page_would_resolve_against_its_own_is_not_absolute() {
        assert!(absolute(&"HTTPS://h/token".into()).is_some());
        for address in ["/token", "//h/token", "https:token", "https:/token"] {
            assert!(absolute(&address.into()).is_none(), "{address}");
        }
    }

    #[test]
    fn a_resource_covers_whole_path_segments_only() {
        let covers = |resource| is_within(&Url::parse("https://h/api/mcp").unwrap(), &Url::parse(resource).unwrap());
        assert!(["https://h", "https://h/api/", "https://h/api/mcp", "https://h/api/mcp/"].into_iter().all(covers));
        assert!(!["https://h/ap", "https://h/api/mcp/x", "https://h:444/api", "http://h/api"].into_iter().any(covers));
    }
}
