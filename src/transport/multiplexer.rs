//! Gives each request its own stream over a shared [`Channel`], and reopens the channel when it is lost.
//!
//! Each connection counts as a session, so the client recovers from a lost one as it does from an expired one.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::task::{Poll, Waker};

use super::{Channel, Connection, Exchange, Incoming, Outgoing, Route, Sink, Transport, TransportKind};
use crate::error::Origin;
use crate::host::{BoxFuture, Clock, Gate, Lifetime, Listener, Lock, Shared, Signal, either, mapped};
use crate::limits::TIMEOUT_MS;
use crate::protocol::rpc::{self, reserved};
use crate::{Error, Fate, Json, Result, Text};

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
    sink: Shared<dyn Sink>,
    ended: Signal,
    state: Lock<LinkState>,
}

#[derive(Default)]
struct LinkState {
    /// In order of id.
    mailboxes: Vec<Mailbox>,
    failure: Option<Error>,
    has_answered: bool,
    /// Whether the last request was of the modern era, where a server can cancel only our requests, having none of its own.
    is_modern: bool,
}

struct Mailbox {
    id: u32,
    messages: VecDeque<Result<Json>>,
    waker: Option<Waker>,
}

/// A request's hold on its mailbox. With no id, it only waits for the connection to end.
struct Receiver {
    link: Shared<Link>,
    id: Option<u32>,
}

impl Multiplexer {
    pub fn new(channel: Box<dyn Channel>, clock: Clock) -> Self {
        let (inbox, link, opening, closed) = Default::default();
        Multiplexer { channel, clock, inbox, link, opening, closed }
    }

    fn live_link(&self) -> Option<Shared<Link>> {
        self.link.get().filter(|link| !link.ended.has_fired())
    }

    /// The connection that `route` belongs to. A route with no session may use any, so one is opened for it.
    fn link_for<'a>(&'a self, route: &'a Route) -> BoxFuture<'a, Result<Shared<Link>>> {
        Box::pin(async move {
            let mut turn = None;
            loop {
                match self.live_link() {
                    Some(link) if route.session.as_ref().is_none_or(|session| link.session() == *session) => {
                        return Ok(link);
                    }
                    _ if route.session.is_some() => {
                        return Err(
                            Error::connection("The connection to the server was lost.").with_fate(Fate::SessionGone)
                        );
                    }
                    _ if self.closed.has_fired() => return Err(Error::closed()),
                    _ => {}
                }
                // Whoever had the turn before may have opened one.
                let Some(turn) = turn else {
                    turn = Some(self.opening.enter(&self.clock, TIMEOUT_MS).await?);
                    continue;
                };
                return self
                    .adopt(self.channel.open().await.map_err(|error| turn.fail(error.with_fate(Fate::NotRun)))?);
            }
        })
    }

    fn adopt(&self, (sink, incoming): Connection) -> Result<Shared<Link>> {
        let number = self.link.get().map_or(0, |link| link.number + 1);
        let link = Shared::new(Link { number, sink, ended: Signal::new(), state: Lock::default() });
        self.link.set(Some(link.clone()));
        // It may have opened just as the transport closed.
        if self.closed.has_fired() {
            self.link.set(None);
            return Err(Error::closed());
        }
        self.clock.spawn(either(link.clone().read(incoming, self.inbox.get()), link.ended.fired()));
        Ok(link)
    }
}

impl Transport for Multiplexer {
    fn kind(&self) -> TransportKind {
        self.channel.kind()
    }

    fn send<'a>(&'a self, message: &'a Outgoing) -> BoxFuture<'a, Result<Exchange>> {
        Box::pin(async move {
            let link = self.link_for(&message.route).await?;
            let messages = message.id.map(|id| link.receiver(id));
            link.state.with(|state| state.is_modern = message.route.revision.is_modern());
            let credentials = link.sink.send(message).await.inspect_err(|error| {
                if error.fate() == Fate::SessionGone {
                    link.end(error.clone());
                }
            })?;
            let session = (!message.route.revision.is_modern()).then(|| link.session());
            Ok(Exchange { session, credentials, messages })
        })
    }

    fn listen<'a>(&'a self, route: &'a Route, _: Lifetime) -> BoxFuture<'a, Result<Option<Box<dyn Incoming>>>> {
        mapped(self.link_for(route), |link| Ok(Some(Box::new(Receiver { link: link?, id: None }) as _)))
    }

    fn close<'a>(&'a self, _: &'a Route) -> BoxFuture<'a, ()> {
        Box::pin(async move {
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
    fn session(&self) -> Text {
        Json::from(self.number).to_text()
    }

    fn receiver(self: &Shared<Self>, id: u32) -> Box<dyn Incoming> {
        self.state.with(|state| {
            let position = state.mailboxes.partition_point(|mailbox| mailbox.id < id);
            state.mailboxes.insert(position, Mailbox { id, messages: VecDeque::new(), waker: None });
        });
        Box::new(Receiver { link: self.clone(), id: Some(id) })
    }

    fn read(self: Shared<Self>, mut incoming: Box<dyn Incoming>, inbox: Option<Listener>) -> BoxFuture<'static, ()> {
        Box::pin(async move {
            let failure = loop {
                match incoming.next().await {
                    Ok(Some(batch)) => {
                        for message in batch.listed().items() {
                            if let (Some(stray), Some(inbox)) = (self.route(message), &inbox) {
                                inbox.tell(stray);
                            }
                        }
                    }
                    Ok(None) => break Error::connection("The server closed the connection."),
                    Err(error) => match error.origin() {
                        Origin::Answer(id) => drop(self.deliver(id, Err(error))),
                        _ => break error,
                    },
                }
            };
            self.end(failure);
        })
    }

    /// Puts `message` in the mailbox of its request, or gives it back if it has none.
    fn route(&self, message: Json) -> Option<Json> {
        let is_response = rpc::is_response(&message);
        let id = if is_response {
            rpc::id_in(&message, "id")
        } else {
            let params = message.get("params");
            rpc::id_in(&params, "progressToken")
                .or_else(|| rpc::id_in(&params.get("_meta"), reserved!("subscriptionId")))
                .or_else(|| rpc::id_in(&params, "requestId").filter(|_| self.state.with(|state| state.is_modern)))
        };
        let id = self.state.with(|state| {
            // An error with no id can be pinned on a request only while nothing else has been said.
            let is_first_answer = is_response && !std::mem::replace(&mut state.has_answered, true);
            id.or(state.mailboxes.first().filter(|_| is_first_answer).map(|mailbox| mailbox.id))
        });
        match id {
            Some(id) => self.deliver(id, Ok(message))?.ok(),
            None => Some(message),
        }
    }

    /// Gives `item` back if nobody waits for request `id`.
    fn deliver(&self, id: u32, item: Result<Json>) -> Option<Result<Json>> {
        let mut item = Some(item);
        let waker = self.state.with(|state| {
            let mailbox = state.mailbox(id)?;
            mailbox.messages.push_back(item.take()?);
            mailbox.waker.take()
        });
        waker.into_iter().for_each(Waker::wake);
        item
    }

    fn end(&self, failure: Error) {
        // First, or a request that hears of the failure on another thread could choose this connection again.
        self.ended.fire();
        // Whatever ended the connection, requests that were already on it may have run.
        self.state.with(|state| {
            state.failure.get_or_insert(failure.with_fate(Fate::Unknown).with("status", Json::default()));
            state.mailboxes.iter_mut().filter_map(|mailbox| mailbox.waker.take()).for_each(Waker::wake);
        });
    }
}

impl LinkState {
    fn position(&self, id: u32) -> Option<usize> {
        self.mailboxes.binary_search_by_key(&id, |mailbox| mailbox.id).ok()
    }

    fn mailbox(&mut self, id: u32) -> Option<&mut Mailbox> {
        let position = self.position(id)?;
        self.mailboxes.get_mut(position)
    }
}

impl Incoming for Receiver {
    fn next(&mut self) -> BoxFuture<'_, Result<Option<Json>>> {
        let Some(id) = self.id else {
            return mapped(self.link.ended.fired(), |()| Ok(None));
        };
        Box::pin(poll_fn(move |context| {
            self.link.state.with(|state| {
                if let Some(mailbox) = state.mailbox(id) {
                    if let Some(message) = mailbox.messages.pop_front() {
                        return Poll::Ready(message.map(Some));
                    }
                    mailbox.waker = Some(context.waker().clone());
                }
                state.failure.clone().map_or(Poll::Pending, |failure| Poll::Ready(Err(failure)))
            })
        }))
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.link.state.with(|state| Some(state.mailboxes.remove(state.position(self.id?)?)));
    }
}
