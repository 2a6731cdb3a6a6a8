//! All of a hub's servers at once: their tools as one list, and which of them a name means.

use std::future::poll_fn;
use std::task::Poll;

use futures::FutureExt;

use super::member::Member;
use super::names::{self, Names};
use super::{Common, Hub, Owner, Status};
use crate::host::{Shared, Work, boxed, mapped};
use crate::{Array, CallOptions, Client, Error, Fate, Json, Object, Result, Text, object, text};

/// A server, and its own name for a tool.
type Route<'a> = (&'a Shared<Member>, Text);

impl Hub {
    /// A hub that is yet to be started. `entries` is an array of `{ name, disabled, settings | error }`.
    pub(crate) fn new(entries: &Json, common: Common) -> Result<Hub> {
        let common = Shared::new(common);
        common.refuse_credentials()?;
        let (mut members, mut prefixes) = (Vec::new(), Object::new());
        for entry in entries.items() {
            members.push(Shared::new(Member::new(entry, &common, &mut prefixes)));
        }
        Ok(Hub(Shared::new(Owner { members, common })))
    }

    /// Connects, and warns of the servers that no job will report on in time.
    pub(crate) fn start(&self) -> Work<'_> {
        mapped(self.refresh(), |outcome| {
            for member in &self.0.members {
                match member.status() {
                    Status::Connecting => member.warn("It has not answered yet. Its tools will join when it does."),
                    Status::Failed if !member.is_usable() => member.announce(),
                    _ => {}
                }
            }
            outcome
        })
    }

    /// Has every server connect and list its tools, and waits for those that do so in time.
    fn refresh(&self) -> Work<'_> {
        self.side_by_side(&Member::refresh)
    }

    pub(crate) fn shut_down(&self, keep_sessions: bool) -> Work<'_> {
        self.closing().fire();
        self.side_by_side(&|member| member.close(keep_sessions))
    }

    fn side_by_side<'a>(&'a self, start: &dyn Fn(&'a Shared<Member>) -> Work<'a>) -> Work<'a> {
        let mut pending = Vec::new();
        for member in &self.0.members {
            pending.push(Some(start(member)));
        }
        boxed(poll_fn(move |context| {
            let mut is_over = true;
            for work in &mut pending {
                work.take_if(|work| work.poll_unpin(context).is_ready());
                is_over &= work.is_none();
            }
            if is_over { Poll::Ready(Ok(Json::default())) } else { Poll::Pending }
        }))
    }

    /// The tools that are on offer once every server has been asked again.
    pub(crate) fn list(&self) -> Work<'_> {
        mapped(self.refresh(), |_| self.0.common.check_open().map(|()| self.offered_tools()))
    }

    pub(crate) fn offered_tools(&self) -> Json {
        let mut tools = Array::new();
        for member in &self.0.members {
            member.offer_tools(&mut tools);
        }
        tools.into()
    }

    /// `arguments` is the JSON text of an object.
    pub(crate) fn dispatch(&self, name: Text, arguments: Text, options: CallOptions) -> Work<'static> {
        let hub = self.clone();
        boxed(async move {
            let mut route = hub.route(&name)?;
            if route.is_none() {
                hub.refresh().await?;
                route = hub.route(&name)?;
            }
            let (member, tool) = hub.checked(route, &name)?;
            let limit_ms = options.timeout_ms.unwrap_or(u64::MAX).min(options.max_total_ms.unwrap_or(u64::MAX));
            member.clone().attempt(Member::has_client, limit_ms).await?;
            let client = member.connected()?;
            let outcome = client.state().call_tool(object! { "name": tool }, arguments, &options).await;
            outcome.inspect(|_| member.end_backoff()).map_err(|error| member.redacted(error))
        })
    }

    /// Waits until the server `name` is ready, or has failed again.
    pub(crate) fn await_ready(&self, name: &Text) -> Result<Work<'static>> {
        Ok(self.member(name)?.clone().attempt(Member::is_ready, u64::MAX))
    }

    pub(crate) fn client(&self, name: &Text) -> Result<Client> {
        self.member(name)?.connected()
    }

    fn member(&self, name: &Text) -> Result<&Shared<Member>> {
        self.0.members.iter().find(|member| member.name == *name).ok_or_else(|| {
            Error::config(text!("No server is named \"{}\". The config has: {}.", name, self.names(|_| true).joined()))
        })
    }

    fn names(&self, is_wanted: fn(Status) -> bool) -> Names {
        let mut names = Names::default();
        for member in &self.0.members {
            if is_wanted(member.status()) {
                names.add(&member.name);
            }
        }
        names
    }

    /// `None` if no server is known to have the tool.
    fn route(&self, name: &Text) -> Result<Option<Route<'_>>> {
        let length = names::prefix_length(name);
        let prefix = name.slice(0, length);
        if let Some(member) = self.0.members.iter().find(|member| member.prefix == prefix) {
            return Ok(Some((member, name.tail(length))));
        }
        let (mut owner, mut choices) = (None, Names::default());
        for member in &self.0.members {
            if member.knows(name) {
                owner = Some(member);
                choices.add(&member.qualified(name));
            }
        }
        if choices.count() > 1 {
            return Err(not_run(text!("Several servers have \"{}\". Call one of: {}.", name, choices.joined())));
        }
        Ok(owner.map(|owner| (owner, name.clone())))
    }

    /// The route, or why the tool `name` can't be called.
    fn checked<'a>(&self, route: Option<Route<'a>>, name: &Text) -> Result<Route<'a>> {
        self.0.common.check_open()?;
        match route {
            Some((member, tool)) if member.allows(&tool) => Ok((member, tool)),
            Some(_) => Err(not_run(text!("The config leaves out the tool \"{}\".", name))),
            None => {
                let error = not_run(text!("No server has a tool named \"{}\".", name));
                let absent = self.names(|status| matches!(status, Status::Connecting | Status::Failed)).joined();
                Err(if absent.is_empty() { error } else { error.and(text!("These are not connected: {}.", absent)) })
            }
        }
    }
}

fn not_run(message: Text) -> Error {
    Error::config(message).with_fate(Fate::NotRun)
}
