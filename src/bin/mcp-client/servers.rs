//! One server or a hub of them, behind the same few calls.

use std::ops::Deref;

use futures::future::join_all;
use mcp_wasm_client::hub::Status;
use mcp_wasm_client::{CallOptions, Client, Hub, Json, Prompt, PromptResult, Result, Tool, ToolResult};

use crate::failure::{Failure, Outcome, misuse};
use crate::suggest;
use crate::terminal::{self, BOLD, DIM};

pub enum Servers {
    One(Client),
    Many(Hub),
}

/// The names of a hub's servers that are in one state.
fn named(hub: &Hub, status: Status) -> Vec<String> {
    hub.servers().into_iter().filter(|server| server.status == status).map(|server| server.name).collect()
}

/// Waits for the servers that the hub went on without, and says whether there were any.
async fn await_slow(hub: &Hub) -> bool {
    let slow = named(hub, Status::Connecting);
    !join_all(slow.iter().map(|name| hub.ready(name))).await.is_empty()
}

impl Servers {
    pub async fn from_hub(hub: Hub) -> Outcome<Servers> {
        if named(&hub, Status::Ready).is_empty() {
            await_slow(&hub).await;
        }
        if !named(&hub, Status::Ready).is_empty() {
            return Ok(Servers::Many(hub));
        }
        hub.close().await;
        Err(Failure::Failed("No server of the config could be used.".into()))
    }

    /// The connected clients, each with its name in the config.
    fn clients(&self) -> Vec<(Option<String>, Client)> {
        match self {
            Servers::One(client) => vec![(None, client.clone())],
            Servers::Many(hub) => {
                let connected = |name: String| hub.server(&name).ok().map(|client| (Some(name), client));
                named(hub, Status::Ready).into_iter().filter_map(connected).collect()
            }
        }
    }

    pub fn introduce(&self) {
        for (name, client) in self.clients() {
            let info = client.server_info();
            let title = name.or(info.string("title")).or(info.string("name")).unwrap_or("Server".into());
            let (revision, transport) = (client.protocol_version().as_str(), client.transport().as_str());
            let details = format!(" {} (MCP {revision}, {transport})", info.string_or_empty("version"));
            terminal::aside(&[(BOLD, &title), (DIM, &details)]);
        }
    }

    pub async fn tools(&self) -> Outcome<Vec<Tool>> {
        Ok(match self {
            Servers::One(client) => client.list_tools().await?,
            Servers::Many(hub) => hub.list_tools().await?,
        })
    }

    pub async fn call(&self, name: &str, arguments: Json, options: CallOptions) -> Result<ToolResult> {
        match self {
            Servers::One(client) => client.call_tool_with(name, arguments, options).await,
            Servers::Many(hub) => hub.call_tool_with(name, arguments, options).await,
        }
    }

    /// Joins one list from every server. In a hub each item gets `server`, and a failure is only a warning.
    async fn gather(&self, list: impl AsyncFn(&Client) -> Result<Vec<Json>>) -> Outcome<Vec<Json>> {
        let clients = self.clients();
        let lists = join_all(clients.iter().map(|(_, client)| list(client))).await;
        let mut all = Vec::new();
        for ((name, _), items) in clients.iter().zip(lists) {
            match (name, items) {
                (None, items) => all.extend(items?),
                (Some(name), Ok(items)) => all.extend(items.iter().map(|item| item.with("server", name))),
                (Some(name), Err(error)) => terminal::warn(&format!("{name}: {error}")),
            }
        }
        Ok(all)
    }

    /// Resources, then templates.
    pub async fn resources(&self) -> Outcome<Vec<Json>> {
        self.gather(async |client| {
            let (fixed, templates) =
                futures::future::join(client.list_resources(), client.list_resource_templates()).await;
            Ok(fixed?.into_iter().map(Json::from).chain(templates?.into_iter().map(Json::from)).collect())
        })
        .await
    }

    /// In a hub they are named as its tools are.
    pub async fn prompts(&self) -> Outcome<Vec<Prompt>> {
        let prompts =
            self.gather(async |client| Ok(client.list_prompts().await?.into_iter().map(Json::from).collect()));
        let qualified = |prompt: Json| match (self, prompt.string_or_empty("name")) {
            (Servers::One(_), _) => prompt,
            (Servers::Many(_), name) => {
                prompt.with("name", format!("{}__{name}", prompt.string_or_empty("server"))).with("originalName", name)
            }
        };
        Ok(prompts.await?.into_iter().map(qualified).map(Prompt::from).collect())
    }

    pub async fn get_prompt(&self, prompt: &Prompt, arguments: Json) -> Result<PromptResult> {
        match self {
            Servers::One(client) => client.get_prompt(&prompt.name(), arguments).await,
            Servers::Many(hub) => {
                let client = hub.server(&prompt.string_or_empty("server"))?;
                client.get_prompt(&prompt.string_or_empty("originalName"), arguments).await
            }
        }
    }

    /// The tool or prompt that has `name`, in full or, in a hub, less its server's.
    pub async fn find<T: Deref<Target = Json>>(
        &self,
        what: &str,
        name: &str,
        list: impl AsyncFn(&Self) -> Outcome<Vec<T>>,
    ) -> Outcome<T> {
        let is_exact = |item: &T| item.get("name").is(name);
        let is_bare = |item: &T| matches!(self, Servers::Many(_)) && item.get("originalName").is(name);
        let names = |items: &[T]| items.iter().map(|item| item.string_or_empty("name")).collect::<Vec<_>>();
        let mut items = list(self).await?;
        if let Servers::Many(hub) = self
            && !items.iter().any(|item| is_exact(item) || is_bare(item))
            && await_slow(hub).await
        {
            items = list(self).await?;
        }
        if let Some(position) = items.iter().position(is_exact) {
            return Ok(items.swap_remove(position));
        }
        let known = names(&items);
        items.retain(is_bare);
        if items.len() > 1 {
            misuse!("Several servers have \"{name}\". Name one of: {}.", names(&items).join(", "));
        }
        items
            .pop()
            .ok_or_else(|| self.not_found(format!("There is no {what} \"{name}\".{}", suggest::hint(name, &known))))
    }

    /// While a server is down, a name that is not found may well be right.
    fn not_found(&self, message: String) -> Failure {
        match self {
            Servers::Many(hub) if !named(hub, Status::Failed).is_empty() => {
                Failure::Failed(format!("{message} Not connected: {}.", named(hub, Status::Failed).join(", ")))
            }
            _ => Failure::Usage(message),
        }
    }

    /// The server that lists `uri`, or else has a template that starts as it does, or else alone has resources.
    pub async fn holder_of(&self, uri: &str) -> Outcome<Client> {
        let hub = match self {
            Servers::One(client) => return Ok(client.clone()),
            Servers::Many(hub) => hub,
        };
        await_slow(hub).await;
        let resources = self.resources().await?;
        let servers_with = |fits: &dyn Fn(&Json) -> bool| {
            let mut names: Vec<_> =
                resources.iter().filter(|item| fits(item)).filter_map(|item| item.string("server")).collect();
            names.dedup();
            names
        };
        let starts_alike = |template: String| uri.starts_with(template.split('{').next().unwrap_or_default());
        let with_resources = self.clients().into_iter().filter(|(_, client)| client.capabilities().has("resources"));
        let guesses = [
            servers_with(&|item| item.get("uri").is(uri)),
            servers_with(&|item| item.string("uriTemplate").is_some_and(starts_alike)),
            with_resources.filter_map(|(name, _)| name).collect(),
        ];
        match guesses.into_iter().find(|names| !names.is_empty()).unwrap_or_default().as_slice() {
            [] => Err(self.not_found("No server has resources.".into())),
            [name] => Ok(hub.server(name)?),
            names => misuse!("That resource may be on any of {}. Pick one with --only.", names.join(", ")),
        }
    }

    pub async fn close(&self) {
        match self {
            Servers::One(client) => client.close().await,
            Servers::Many(hub) => hub.close().await,
        }
    }
}
