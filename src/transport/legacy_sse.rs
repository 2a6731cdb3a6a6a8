//! The HTTP+SSE transport of 2024-11-05: one stream down, and posts to the address that its first event names.

use super::events::{Events, Step};
use super::remote::Remote;
use super::streamable::message_in;
use super::{Channel, Connection, Incoming, Outgoing, Sink, TransportKind};
use crate::error::Origin;
use crate::host::{BoxFuture, HttpRequest, Lifetime, Shared, Url, Work, boxed, mapped};
use crate::limits::PROBE_TIMEOUT_MS;
use crate::{Error, Fate, Json, Result, object, text};

pub struct LegacySse(pub Shared<Remote>);

impl Channel for LegacySse {
    fn kind(&self) -> TransportKind {
        TransportKind::Sse
    }

    fn open(&self) -> BoxFuture<'_, Result<Connection>> {
        boxed(async move {
            let Remote { url, clock, max_message_bytes, .. } = &*self.0;
            let request = self.0.request("GET", object! { "accept": "text/event-stream" });
            let fetched = self.0.fetch(HttpRequest { lifetime: Lifetime::Standing, ..request }).await;
            let fetched = fetched.map_err(|error| error.with_origin(Origin::StreamOpening))?;
            let mut events = Events::new(fetched.response.body, *max_message_bytes);
            let Some(Ok(endpoint)) = clock.within(PROBE_TIMEOUT_MS * 3, endpoint_in(&mut events)).await else {
                let message = text!("{} is not an HTTP+SSE server: it sent no `endpoint` event.", url);
                return Err(Error::protocol(message).with_origin(Origin::StreamOpening));
            };
            match url.join(endpoint.to_text()) {
                Ok(endpoint) if endpoint.origin() == url.origin() => {
                    Ok((Shared::new(Poster { remote: self.0.clone(), endpoint }) as _, events as _))
                }
                _ => Err(Error::protocol(text!(
                    "{} names an endpoint on another origin, which is not safe to use.",
                    url
                ))),
            }
        })
    }
}

fn endpoint_in(events: &mut Events) -> Work<'_> {
    boxed(async move {
        loop {
            match events.step().await? {
                Step::Event(event) if event.is_named("endpoint") => return Ok(event.data.into()),
                Step::End => return Err(Error::closed()),
                _ => {}
            }
        }
    })
}

struct Poster {
    remote: Shared<Remote>,
    endpoint: Url,
}

impl Sink for Poster {
    fn send<'a>(&'a self, message: &'a Outgoing) -> Work<'a> {
        let headers = object! { "content-type": "application/json" };
        let request = HttpRequest::new("POST", &self.endpoint, headers, Some(message.body.clone()));
        mapped(self.remote.fetch(request), |outcome| match outcome {
            Ok(mut fetched) => {
                fetched.response.body.expect_end();
                Ok(fetched.credentials)
            }
            Err(error) if error.status() == Some(404) => {
                let (url, endpoint) = (&self.remote.url, &self.endpoint);
                let hint = text!("The stream at {} named {}; a proxy may have dropped a prefix.", url, endpoint);
                Err(error.and(hint).with_fate(Fate::SessionGone))
            }
            Err(error) => Err(error),
        })
    }
}

impl Incoming for Events {
    fn next(&mut self) -> BoxFuture<'_, Result<Option<Json>>> {
        boxed(async move {
            match self.step().await? {
                Step::Event(event) => match message_in(&event) {
                    Err(_) if self.has_ended() => Ok(None),
                    parsed => parsed.map(Some),
                },
                Step::Partial => Ok(Some(Json::default())),
                Step::End => Ok(None),
            }
        })
    }
}
