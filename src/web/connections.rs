//! Shares out a page's six HTTP/1.1 connections to an origin, so that nothing waits for ever for one.

use std::cell::RefCell;

use super::platform::is_page;
use crate::host::{HttpRequest, Lifetime, Shared, Signal};
use crate::{Code, Error, Fate, Result, Text, text};

/// One is always left for short requests, among them the answers that held calls are waiting for.
const MOST_HELD: usize = 5;
/// One more is left for calls.
const MOST_STANDING: usize = 4;
const MOST_SPARE: usize = 3;

thread_local! {
    /// In order of arrival. The first `MOST_HELD` to each origin have been admitted.
    static CLAIMS: RefCell<Vec<Shared<Claim>>> = const { RefCell::new(Vec::new()) };
}

struct Claim {
    origin: Text,
    is_stream: bool,
    admitted: Signal,
}

/// A claim on a connection that will be held open, given up on drop.
pub(super) struct Place(Shared<Claim>);

impl Place {
    /// `None` if the request needs no place.
    pub fn claim(request: &HttpRequest) -> Result<Option<Place>> {
        if request.lifetime == Lifetime::Exchange || !is_page() {
            return Ok(None);
        }
        let origin = request.url.origin();
        let most_streams = match request.lifetime {
            Lifetime::Spare => MOST_SPARE,
            // HTTPS usually means HTTP/2, which has no such limit.
            _ if !origin.starts_with("http:") => return Ok(None),
            Lifetime::Standing => MOST_STANDING,
            _ => usize::MAX,
        };
        CLAIMS.with_borrow_mut(|claims| {
            let streams = claims.iter().filter(|claim| claim.is_stream && claim.origin == origin).count();
            if streams >= most_streams {
                let message = text!(
                    "This page holds {} streams to {} already; more would stall calls. Share a client, or use HTTP/2.",
                    streams,
                    origin
                );
                return Err(Error::new(Code::TooLarge, message).with_fate(Fate::NotRun));
            }
            let is_stream = request.lifetime != Lifetime::Dialogue;
            let claim = Shared::new(Claim { origin, is_stream, admitted: Signal::new() });
            claims.push(claim.clone());
            admit(claims, &claim.origin);
            Ok(Some(Place(claim)))
        })
    }

    pub fn admitted(&self) -> &Signal {
        &self.0.admitted
    }
}

fn admit(claims: &[Shared<Claim>], origin: &Text) {
    claims.iter().filter(|claim| claim.origin == *origin).take(MOST_HELD).for_each(|claim| claim.admitted.fire());
}

impl Drop for Place {
    fn drop(&mut self) {
        CLAIMS.with_borrow_mut(|claims| {
            claims.retain(|claim| !Shared::ptr_eq(claim, &self.0));
            admit(claims, &self.0.origin);
        });
    }
}
