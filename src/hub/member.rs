//! One server of a hub: what is known of it.

use super::job::Job;
use super::{Common, ServerStatus, Status, names};
use crate::host::{Lock, Shared};
use crate::{Array, Client, Error, Fate, Json, Object, Result, Text, text};

/// `job.rs` adds how it connects and lists its tools.
pub(super) struct Member {
    pub name: Text,
    pub prefix: Text,
    /// `{ name, disabled, settings | error }`, and whatever else the hub's [`Setup`](super::Setup) needs.
    pub entry: Json,
    included: Json,
    excluded: Json,
    /// Whether its client is the caller's to close.
    pub is_borrowed: bool,
    pub common: Shared<Common>,
    /// The last client, even if it has been closed.
    pub last_client: Lock<Option<Client>>,
    /// The last list, less what the filters leave out. It outlasts a failure, so that a bare name stays ambiguous.
    pub tools: Lock<Json>,
    pub error: Lock<Option<Error>>,
    pub job: Lock<Job>,
}

impl Member {
    /// `prefixes` has those of the servers before it, and gains its own.
    pub fn new(mut entry: Json, common: &Shared<Common>, prefixes: &mut Object) -> Self {
        let name = entry.text_or_empty("name");
        let prefix = names::prefix(&name);
        if !prefixes.member(&prefix).is_missing() {
            entry = entry.with("error", "Its tools would be named as another server's. Rename it.");
        }
        prefixes.set_member(&prefix, true.into());
        let (settings, client) = (entry.get("settings"), common.setup.borrow(&entry));
        Member {
            name,
            prefix,
            included: settings.get("includeTools"),
            excluded: settings.get("excludeTools"),
            is_borrowed: client.is_some(),
            common: common.clone(),
            last_client: Lock::new(client),
            tools: Lock::default(),
            error: Lock::new(entry.text("error").map(Error::config)),
            job: Lock::default(),
            entry,
        }
    }

    pub fn is_usable(&self) -> bool {
        !self.entry.has("error")
    }

    pub fn setting(&self, key: &str) -> Json {
        self.entry.get("settings").get(key)
    }

    pub fn warn(&self, message: impl Into<Json>) {
        self.common.options.on_warning.tell(text!("{}: {}", &self.name, message));
    }

    /// `error` without what variables have put in the URL's path.
    pub fn redacted(&self, error: Error) -> Error {
        error.hiding(&self.setting("hidden"))
    }

    /// Its client, unless someone has closed that.
    pub fn client(&self) -> Option<Client> {
        self.last_client.get().filter(|client| !client.state().closing.has_fired())
    }

    /// Its client, or why there is none.
    pub fn connected(&self) -> Result<Client> {
        self.common.check_open()?;
        self.client().ok_or_else(|| self.absence())
    }

    pub fn absence(&self) -> Error {
        let error = self.error.get().unwrap_or_else(|| Error::connection("It has not answered yet."));
        error.and(text!("The server \"{}\" is not connected.", &self.name)).with_fate(Fate::NotRun)
    }

    pub fn has_client(&self) -> bool {
        self.client().is_some()
    }

    pub fn is_ready(&self) -> bool {
        self.has_client() && self.status() == Status::Ready
    }

    /// Whether the entry's filters let the tool through.
    pub fn allows(&self, tool: &Text) -> bool {
        (self.included.is_null() || self.included.includes(tool)) && !self.excluded.includes(tool)
    }

    /// Whether the tool was in its last list, even if it has failed since.
    pub fn knows(&self, name: &Text) -> bool {
        self.tools.get().items().any(|tool| tool.text_or_empty("name") == *name)
    }

    pub fn qualified(&self, tool: &Text) -> Text {
        let mut name = self.prefix.clone();
        name.append(tool);
        name
    }

    fn offered_tools(&self) -> Json {
        if self.status() == Status::Ready { self.tools.get() } else { Json::default() }
    }

    /// Adds a copy of each tool that is on offer, under its qualified name.
    pub fn offer_tools(&self, tools: &mut Array) {
        for tool in self.offered_tools().items() {
            let own_name = tool.text_or_empty("name");
            let copy = Object::from(&tool).with("name", self.qualified(&own_name));
            tools.push(copy.with("server", &self.name).with("originalName", own_name));
        }
    }

    pub fn status(&self) -> Status {
        match self.error.with(|error| error.is_some()) {
            true if self.entry.flag("disabled") => Status::Disabled,
            true => Status::Failed,
            false if self.tools.get().is_null() => Status::Connecting,
            false => Status::Ready,
        }
    }

    pub fn describe(&self) -> ServerStatus {
        let (status, client) = (self.status(), self.client());
        ServerStatus {
            name: String::from(&self.name),
            status,
            error: self.error.get().filter(|_| status == Status::Failed),
            protocol_version: client.as_ref().map(Client::protocol_version),
            transport: client.as_ref().map(Client::transport),
            server_info: client.as_ref().map(Client::server_info).into(),
            tool_count: self.offered_tools().len(),
        }
    }

    /// Tells the caller that its status has changed.
    pub fn announce(&self) {
        if let Some(error) = self.error.get() {
            self.warn(error.and("Going on without this server.").message());
        }
        self.common.setup.observe(&|| self.describe());
    }
}
