//! Gives each request its own stream over a shared [`Channel`], and reopens the channel when it is lost.
//!
//! Each connection counts as a session, so the client recovers from a lost one as it does from an expired one.

use std::future::poll_fn;
use std::task::Poll;

use super::{Channel, Connection, Exchange, Incoming, Outgoing, Route, Sink, Transport, TransportKind};
use crate::error::Origin;
use crate::host::{
    Bell, BoxFuture, Clock, Gate, Lifetime, Listener, Lock, Shared, Signal, Work, boxed, done, either, mapped,
};
use crate::limits::TIMEOUT_MS;
use crate::protocol::rpc::{self, reserved};
use crate::{Array, Error, Fate, Json, Result, Text};

pub struct Multiplexer {
    channel: Box<dyn Channel>,
    clock: Clock,
    inbox: Lock<Option<Listener>>,
    link: Lock<Option<Shared<Link>>>,
    opening: Gate,
    closed: Signal,
}

/// One connection.
struct Link {
    number: u32,
    /// The number, as the name of a session.
    session: Text,
    sink: Shared<dyn Sink>,
    ended: Signal,
    /// In order of id.
    mailboxes: Lock<Vec<Shared<Mailbox>>>,
    failure: Lock<Option<Error>>,
    has_answered: Lock<bool>,
    /// Whether the last request was of the modern era, where a server can cancel only our requests, having none of its own.
    is_modern: Lock<bool>,
}

#[derive(Default)]
struct Mailbox {
    id: u32,
    messages: Lock<Option<Array>>,
    /// Why this request alone has failed.
    failure: Lock<Option<Error>>,
    bell: Bell,
}

/// A request's hold on its mailbox.
struct Receiver {
    link: Shared<Link>,
    mailbox: Shared<Mailbox>,
}

/// A stream with no message, which ends with the connection. Messages that nobody asked for go to the inbox instead.
struct Silence(Signal);

impl Multiplexer {
    pub fn new(channel: Box<dyn Channel>, clock: Clock) -> Self {
        let (inbox, link, opening, closed) = Default::default();
        Multiplexer { channel, clock, inbox, link, opening, closed }
    }

    fn live_link(&self) -> Option<Shared<Link>> {
        self.link.get().filter(|link| !link.ended.has_fired())
    }

    /// A route with no session may use any connection, so one is opened for it if there is none.
    fn connect_for(&self, route: &Route) -> Work<'_> {
        if route.session.is_some() || self.live_link().is_some() {
            return done(Ok(Json::default()));
        }
        let opening = async move {
            // Whoever had the turn before may have opened one.
            if self.live_link().is_none() && !self.closed.has_fired() {
                self.adopt(self.channel.open().await.map_err(|error| error.with_fate(Fate::NotRun))?);
            }
            Ok(Json::default())
        };
        self.opening.run(&self.clock, TIMEOUT_MS, boxed(opening))
    }

    /// The connection that `route` belongs to.
    fn link_for(&self, route: &Route) -> Result<Shared<Link>> {
        let Some(session) = &route.session else {
            return self.link.get().filter(|_| !self.closed.has_fired()).ok_or_else(Error::closed);
        };
        let lost = || Error::connection("The connection to the server was lost.").with_fate(Fate::SessionGone);
        self.live_link().filter(|link| link.session == *session).ok_or_else(lost)
    }

    fn adopt(&self, (sink, incoming): Connection) {
        let number = self.link.get().map_or(0, |link| link.number + 1);
        let (ended, mailboxes, failure, has_answered, is_modern) = Default::default();
        let link = Shared::new(Link {
            number,
            session: Json::from(number).to_text(),
            sink,
            ended,
            mailboxes,
            failure,
            has_answered,
            is_modern,
        });
        self.link.set(Some(link.clone()));
        // It may have opened just as the transport closed.
        if self.closed.has_fired() {
            return self.link.set(None);
        }
        self.clock.spawn(either(link.clone().read(incoming, self.inbox.get()), link.ended.fired()));
    }
}

impl Transport for Multiplexer {
    fn kind(&self) -> TransportKind {
        self.channel.kind()
    }

    fn send<'a>(&'a self, message: &'a Outgoing) -> BoxFuture<'a, Result<Exchange>> {
        boxed(async move {
            self.connect_for(&message.route).await?;
            let link = self.link_for(&message.route)?;
            let messages = message.id.map(|id| link.receiver(id));
            let is_modern = message.route.revision.is_modern();
            link.is_modern.set(is_modern);
            let credentials = link.sink.send(message).await.inspect_err(|error| {
                if error.fate() == Fate::SessionGone {
                    link.end(error.clone());
                }
            })?;
            let session = (!is_modern).then(|| link.session.clone());
            Ok(Exchange { session, credentials, messages })
        })
    }

    fn listen<'a>(&'a self, route: &'a Route, _: Lifetime) -> BoxFuture<'a, Result<Option<Box<dyn Incoming>>>> {
        mapped(self.connect_for(route), |opened| {
            opened?;
            Ok(Some(Box::new(Silence(self.link_for(route)?.ended.clone())) as _))
        })
    }

    fn close<'a>(&'a self, _: &'a Route) -> BoxFuture<'a, ()> {
        boxed(async move {
            self.closed.fire();
            if let Some(link) = self.link.get() {
                link.sink.close().await;
                link.end(Error::closed());
            }
        })
    }

    fn disconnect(&self) {
        if let Some(link) = self.link.get() {
            link.end(Error::connection("The client dropped the connection."));
        }
    }

    fn deliver_to(&self, inbox: Listener) {
        self.inbox.set(Some(inbox));
    }
}

impl Drop for Multiplexer {
    fn drop(&mut self) {
        self.disconnect();
    }
}

impl Link {
    fn receiver(self: &Shared<Self>, id: u32) -> Box<dyn Incoming> {
        let mailbox = Shared::new(Mailbox { id, ..Mailbox::default() });
        self.mailboxes.with(|mailboxes| mailboxes.insert(position(mailboxes, id), mailbox.clone()));
        Box::new(Receiver { link: self.clone(), mailbox })
    }

    /// The mailbox with the least id from `id` up.
    fn mailbox_from(&self, id: u32) -> Option<Shared<Mailbox>> {
        self.mailboxes.with(|mailboxes| mailboxes.get(position(mailboxes, id)).cloned())
    }

    fn mailbox(&self, id: u32) -> Option<Shared<Mailbox>> {
        self.mailbox_from(id).filter(|mailbox| mailbox.id == id)
    }

    fn read(self: Shared<Self>, mut incoming: Box<dyn Incoming>, inbox: Option<Listener>) -> BoxFuture<'static, ()> {
        boxed(async move {
            let failure = loop {
                match incoming.next().await {
                    Ok(Some(batch)) => {
                        for message in batch.listed().items() {
                            if let Some(mailbox) = self.mailbox_for(&message) {
                                mailbox.messages.with(|messages| messages.get_or_insert_default().push(message));
                                mailbox.bell.ring();
                            } else if let Some(inbox) = &inbox {
                                inbox.tell(message);
                            }
                        }
                    }
                    Ok(None) => break Error::connection("The server closed the connection."),
                    Err(error) => match error.origin() {
                        Origin::Answer(id) => self.mailbox(id).into_iter().for_each(|mailbox| mailbox.fail(&error)),
                        _ => break error,
                    },
                }
            };
            self.end(failure);
        })
    }

    fn mailbox_for(&self, message: &Json) -> Option<Shared<Mailbox>> {
        if rpc::is_response(message) {
            let is_first_answer = !self.has_answered.replace(true);
            return match rpc::id_in(message, "id") {
                Some(id) => self.mailbox(id),
                // An error with no id can be pinned on a request only while nothing else has been said.
                None => self.mailbox_from(0).filter(|_| is_first_answer),
            };
        }
        let params = message.get("params");
        let id = rpc::id_in(&params, "progressToken")
            .or_else(|| rpc::id_in(&params.get("_meta"), reserved!("subscriptionId")))
            .or_else(|| rpc::id_in(&params, "requestId").filter(|_| self.is_modern.get()));
        self.mailbox(id?)
    }

    fn end(&self, failure: Error) {
        // First, or a request that hears of the failure on another thread could choose this connection again.
        self.ended.fire();
        // Whatever ended the connection, requests that were already on it may have run.
        let failure = failure.with_fate(Fate::Unknown).with("status", Json::default());
        self.failure.with(|first| _ = first.get_or_insert(failure));
        self.mailboxes.with(|mailboxes| mailboxes.iter().for_each(|mailbox| mailbox.bell.ring()));
    }
}

fn position(mailboxes: &[Shared<Mailbox>], id: u32) -> usize {
    mailboxes.partition_point(|mailbox| mailbox.id < id)
}

impl Mailbox {
    fn fail(&self, error: &Error) {
        self.failure.set(Some(error.clone()));
        self.bell.ring();
    }
}

impl Incoming for Receiver {
    fn next(&mut self) -> BoxFuture<'_, Result<Option<Json>>> {
        let Receiver { link, mailbox } = self;
        boxed(poll_fn(move |context| {
            mailbox.bell.listen(context);
            // Read first, since on another thread the answer and then the failure could come in between.
            let failure = mailbox.failure.get().or_else(|| link.failure.get());
            match mailbox.messages.replace(None) {
                Some(batch) => Poll::Ready(Ok(Some(batch.into()))),
                None => failure.map_or(Poll::Pending, |failure| Poll::Ready(Err(failure))),
            }
        }))
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.link.mailboxes.with(|mailboxes| mailboxes.remove(position(mailboxes, self.mailbox.id)));
    }
}

impl Incoming for Silence {
    fn next(&mut self) -> BoxFuture<'_, Result<Option<Json>>> {
        mapped(self.0.fired(), |()| Ok(None))
    }
}
