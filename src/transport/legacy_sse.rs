//! The HTTP+SSE transport of 2024-11-05: one stream down, and posts to the address that its first event names.

use super::events::{Events, Step};
use super::remote::Remote;
use super::streamable::message_in;
use super::{Channel, Connection, Incoming, Outgoing, Sink, TransportKind};
use crate::host::{BoxFuture, HttpRequest, Lifetime, Shared, Url, unless};
use crate::limits::PROBE_TIMEOUT_MS;
use crate::{Error, Fate, Json, Result, Text, object};

pub struct LegacySse(pub Shared<Remote>);

impl LegacySse {
    async fn first_event(&self) -> Result<(Text, Events)> {
        let Remote { url, runtime, max_message_bytes, .. } = &*self.0;
        let request = HttpRequest::new("GET", url, object! { "accept": "text/event-stream" }, None);
        let (response, _) = self.0.fetch(HttpRequest { lifetime: Lifetime::Standing, ..request }).await?;
        let mut events = Events::new(response.body, *max_message_bytes);
        let endpoint = Box::pin(async {
            loop {
                match events.step().await.ok()? {
                    Step::Event(event) if event.name.as_ref().is_some_and(|name| name.is("endpoint")) => {
                        return Some(event.data);
                    }
                    Step::End => return None,
                    _ => {}
                }
            }
        });
        match unless(runtime.sleep(PROBE_TIMEOUT_MS * 3), endpoint).await.flatten() {
            Some(endpoint) => Ok((endpoint, events)),
            None => Err(Error::protocol(format!("{url} is not an HTTP+SSE server: it sent no `endpoint` event."))),
        }
    }
}

impl Channel for LegacySse {
    fn kind(&self) -> TransportKind {
        TransportKind::Sse
    }

    fn open(&self) -> BoxFuture<'_, Result<Connection>> {
        Box::pin(async move {
            let (endpoint, events) = self.first_event().await.map_err(|error| error.with("noStream", true))?;
            let url = &self.0.url;
            match url.join(&String::from(endpoint)) {
                Ok(endpoint) if endpoint.origin() == url.origin() => {
                    Ok((Shared::new(Poster { remote: self.0.clone(), endpoint }) as _, Box::new(events) as _))
                }
                _ => Err(Error::protocol(format!(
                    "{url} names an endpoint on another origin, which is not safe to use."
                ))),
            }
        })
    }
}

struct Poster {
    remote: Shared<Remote>,
    endpoint: Url,
}

impl Sink for Poster {
    fn send<'a>(&'a self, message: &'a Outgoing) -> BoxFuture<'a, Result<Json>> {
        Box::pin(async move {
            let headers = object! { "content-type": "application/json" };
            match self.remote.fetch(HttpRequest::new("POST", &self.endpoint, headers, Some(message.body.clone()))).await
            {
                Ok((mut response, credentials)) => {
                    response.body.expect_end();
                    Ok(credentials)
                }
                Err(error) if error.status() == Some(404) => {
                    let hint = format!(
                        "The stream at {} named {}; a proxy may have dropped a prefix.",
                        self.remote.url, self.endpoint
                    );
                    Err(error.and(&hint).with_fate(Fate::SessionGone))
                }
                Err(error) => Err(error),
            }
        })
    }
}

impl Incoming for Events {
    fn next(&mut self) -> BoxFuture<'_, Result<Option<Json>>> {
        Box::pin(async move {
            match self.step().await? {
                Step::Event(event) if !self.has_ended() => message_in(&event).map(Some),
                Step::Event(event) => Ok(message_in(&event).ok()),
                Step::Partial => Ok(Some(Json::default())),
                Step::End => Ok(None),
            }
        })
    }
}
