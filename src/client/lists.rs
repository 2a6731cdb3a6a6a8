//! Lists: every page joined, each entry checked alone.

use super::State;
use super::call::{Call, CallOptions};
use super::exchange::Request;
use crate::host::{BoxFuture, Shared};
use crate::limits::MAX_PAGES;
use crate::protocol::headers;
use crate::protocol::rpc::METHOD_NOT_FOUND;
use crate::transport::TransportKind;
use crate::{Code, Error, Json, Object, Result, object};

/// The lists that a server has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum List {
    Tools,
    Resources,
    ResourceTemplates,
    Prompts,
}

impl List {
    /// The method, the result's member that holds the entries, and the member that tells entries apart.
    fn names(self) -> (&'static str, &'static str, &'static str) {
        match self {
            List::Tools => ("tools/list", "tools", "name"),
            List::Resources => ("resources/list", "resources", "uri"),
            List::ResourceTemplates => ("resources/templates/list", "resourceTemplates", "uriTemplate"),
            List::Prompts => ("prompts/list", "prompts", "name"),
        }
    }
}

/// The entries so far, in order and by key.
#[derive(Default)]
struct Joined {
    entries: Vec<Json>,
    by_key: Object,
    header_schemas: Object,
}

impl State {
    /// The whole list as an array.
    pub async fn list(self: &Shared<Self>, list: List, options: &CallOptions) -> Result<Json> {
        let call = self.call(options);
        let work = Box::pin(async {
            match self.recall(&self.lists, &list.names().0.into()).await? {
                Some(entries) => Ok(entries),
                None => self.fetch_list(list, &call).await,
            }
        });
        call.bound(work).await
    }

    pub(super) async fn relist_tools(self: &Shared<Self>, call: &Call) -> Result<()> {
        self.fetch_list(List::Tools, call).await.map(drop)
    }

    fn fetch_list<'a>(self: &'a Shared<Self>, list: List, call: &'a Call) -> BoxFuture<'a, Result<Json>> {
        Box::pin(async move {
            let (method, ..) = list.names();
            let (mut joined, mut cursors, mut cursor) = (Joined::default(), Object::new(), None::<Json>);
            let (epoch, mut expires_at, mut credentials) = (self.lists.epoch(), u64::MAX, Json::default());
            let changes = self.catalog.get().changes;
            for page in 0.. {
                if page == MAX_PAGES {
                    return Err(Error::new(Code::TooLarge, format!("{method} has more than {MAX_PAGES} pages.")));
                }
                let result = match self.perform(Request::new(method, object! { "cursor": cursor.take() }), call).await {
                    Ok((reply, _)) => {
                        if page > 0 && credentials != reply.credentials {
                            expires_at = 0;
                        }
                        credentials = reply.credentials;
                        reply.result
                    }
                    // A server without this feature has none of these.
                    Err(error) if error.rpc_code() == Some(METHOD_NOT_FOUND) && page == 0 => Json::default(),
                    Err(error) => return Err(error),
                };
                expires_at = expires_at.min(self.runtime().now().saturating_add(result.count("ttlMs").unwrap_or(0)));
                self.join_page(list, &result, &mut joined);
                cursor = result
                    .get("nextCursor")
                    .present()
                    .filter(|next| next.as_bool().is_none() && cursors.member(&next.to_text()).is_null());
                let Some(next) = &cursor else { break };
                cursors.set_member(&next.to_text(), true.into());
            }
            let entries = Json::from(joined.entries);
            if expires_at > self.runtime().now() {
                self.lists.put(&method.into(), &entries, &credentials, expires_at, epoch);
            }
            if list == List::Tools {
                self.learn_tools(joined.by_key.into(), joined.header_schemas.into(), Some(changes));
            }
            Ok(entries)
        })
    }

    fn join_page(&self, list: List, page: &Json, joined: &mut Joined) {
        let (method, member, key) = list.names();
        let entries = page.get(member);
        let session = self.session.get();
        let sends_headers =
            list == List::Tools && session.is_modern() && session.transport.kind() == TransportKind::Http;
        let checks_headers = sends_headers && headers::any_in(&entries);
        for entry in entries.items() {
            let Some(key) = entry.text(key) else {
                self.warn(&format!("Dropped an entry of {method} that has no {key}."));
                continue;
            };
            let mut entry = entry.without_nulls();
            if list == List::Tools && !entry.get("inputSchema").is_object() {
                entry = entry.with("inputSchema", object! { "type": "object" });
            }
            if !joined.by_key.member(&key).is_null() {
                continue;
            }
            if checks_headers && headers::any_in(&entry) {
                let schema = entry.get("inputSchema");
                if let Err(reason) = headers::mirror_arguments(&schema, &Json::default()) {
                    self.warn(&format!("Dropped the tool \"{}\": its x-mcp-header {reason}.", key.excerpt(128)));
                    continue;
                }
                // A copy, since the caller gets the original and may change it.
                joined
                    .header_schemas
                    .set_member(&key, schema.stringify().and_then(|text| Json::parse(&text)).ok().into());
            }
            joined.by_key.set_member(&key, entry.clone());
            joined.entries.push(entry);
        }
    }
}
