//! The clients and hubs that the facade holds, each under an id, and the few ways into them.

use wasm_bindgen::prelude::*;

use super::tasks::{self, TaskId};
use crate::host::{Registry, Shared, Work, done, holding};
use crate::{Client, Error, Json, Result};

pub(super) type TargetId = usize;

pub(super) enum Target {
    Client(Client),
    #[cfg(feature = "hub")]
    Hub(crate::Hub),
}

thread_local! {
    static TARGETS: Registry<Target> = const { Registry::new() };
}

impl Target {
    /// Gives its id, which is good until [`release`].
    pub fn register(self) -> Json {
        TARGETS.with(|targets| targets.insert(Shared::new(self))).into()
    }

    pub fn find(id: TargetId) -> Result<Shared<Target>> {
        TARGETS.with(|targets| targets.get(id)).ok_or_else(Error::closed)
    }

    fn perform(&self, action: Json) -> Result<Work<'static>> {
        match self {
            Target::Client(client) => super::client::perform(client, action),
            #[cfg(feature = "hub")]
            Target::Hub(hub) => super::hub::perform(hub, action),
        }
    }
}

/// `Action` in connection.ts has the shapes of `action`.
#[wasm_bindgen]
pub fn start(id: TargetId, action: JsValue) -> TaskId {
    let started = Target::find(id).and_then(|target| {
        // The task holds its target, so that it goes on even if the facade's object is collected.
        target.perform(action.into()).map(|work| holding(target, work))
    });
    tasks::start(started.unwrap_or_else(|error| done(Err(error))))
}

/// A client's description of its server is part of it.
#[wasm_bindgen]
pub fn snapshot(id: TargetId) -> JsValue {
    match Target::find(id).as_deref() {
        Ok(Target::Client(client)) => client.snapshot(),
        #[cfg(feature = "hub")]
        Ok(Target::Hub(hub)) => hub.snapshot(),
        Err(_) => Json::default(),
    }
    .into()
}

#[wasm_bindgen]
pub fn release(id: TargetId) {
    TARGETS.with(|targets| targets.remove(id));
}
