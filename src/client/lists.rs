//! Lists: every page joined, each entry checked alone.

use super::State;
use super::call::{Call, CallOptions};
use super::exchange::Request;
use crate::host::{Shared, Work, boxed};
use crate::limits::MAX_PAGES;
use crate::protocol::headers;
use crate::protocol::rpc::METHOD_NOT_FOUND;
use crate::{Array, Code, Error, Json, Object, object, text};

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
    /// The list whose entries are in the member `name` of a result.
    #[cfg(all(feature = "js", target_arch = "wasm32"))]
    pub(crate) fn named(name: &Json) -> List {
        let others = [List::Resources, List::ResourceTemplates, List::Prompts];
        others.into_iter().find(|list| name.is(list.names()[1])).unwrap_or(List::Tools)
    }

    /// The method, the result's member that holds the entries, and the member that tells entries apart.
    fn names(self) -> &'static [&'static str; 3] {
        match self {
            List::Tools => &["tools/list", "tools", "name"],
            List::Resources => &["resources/list", "resources", "uri"],
            List::ResourceTemplates => &["resources/templates/list", "resourceTemplates", "uriTemplate"],
            List::Prompts => &["prompts/list", "prompts", "name"],
        }
    }
}

/// The pages so far.
#[derive(Default)]
struct Joined {
    entries: Array,
    by_key: Object,
    header_schemas: Object,
    cursors: Object,
}

impl State {
    /// The whole list as an array.
    pub fn list(self: &Shared<Self>, list: List, options: &CallOptions) -> Work<'static> {
        let call = self.call_with(options);
        call.clone().bound(boxed(async move {
            let [method, ..] = *list.names();
            call.recall(&call.state.lists, method.into(), call.fetch_list(list)).await
        }))
    }

    /// Adds the entries of `page`, and gives the cursor of the next one, unless that came before.
    fn join_page(&self, list: List, page: &Json, joined: &mut Joined) -> Option<Json> {
        let [method, member, key] = *list.names();
        let entries = page.get(member);
        let checks_headers = list == List::Tools && self.session().is_modern_http() && headers::any_in(&entries);
        for entry in entries.items() {
            let Some(key) = entry.text(key) else {
                self.warn(text!("Dropped an entry of {} that has no {}.", method, key));
                continue;
            };
            if !joined.by_key.member(&key).is_null() {
                continue;
            }
            let mut entry = entry.without_nulls();
            let schema = entry.get("inputSchema");
            if list == List::Tools && !schema.is_object() {
                entry = entry.with("inputSchema", object! { "type": "object" });
            } else if checks_headers && headers::any_in(&schema) {
                if let Err(reason) = headers::mirror_arguments(&schema, &Json::default()) {
                    self.warn(text!("Dropped the tool \"{}\": its x-mcp-header {}.", key.excerpt(128), reason));
                    continue;
                }
                // A copy, since the caller gets the original and may change it.
                joined.header_schemas.set_member(&key, Json::parse(&schema.to_text()).unwrap_or_default());
            }
            joined.entries.push(&entry);
            joined.by_key.set_member(&key, entry);
        }
        let cursor = page.get("nextCursor").present().filter(|next| next.as_bool().is_none())?;
        let name = cursor.to_text();
        let is_new = joined.cursors.member(&name).is_null();
        joined.cursors.set_member(&name, true.into());
        is_new.then_some(cursor)
    }
}

impl Call {
    pub(super) fn fetch_list(&self, list: List) -> Work<'_> {
        boxed(async move {
            let (state, [method, ..]) = (&self.state, *list.names());
            let (mut joined, mut cursor, mut credentials) = (Joined::default(), None, Json::default());
            let (epoch, changes, mut expires_at) = (state.lists.epoch(), state.catalog.changes.get(), u64::MAX);
            for page in 0.. {
                if page == MAX_PAGES {
                    return Err(Error::new(Code::TooLarge, text!("{} has more than {} pages.", method, MAX_PAGES)));
                }
                let result = match self.perform(Request::new(method, object! { "cursor": cursor })).await {
                    // A server without this feature has none of these.
                    Err(error) if error.rpc_code() == Some(METHOD_NOT_FOUND) && page == 0 => Json::default(),
                    outcome => outcome?,
                };
                let is_one_caller = page == 0 || credentials == self.credentials.get();
                credentials = self.credentials.get();
                let ttl_ms = result.count("ttlMs").filter(|_| is_one_caller).unwrap_or(0);
                expires_at = expires_at.min(self.clock.wall_now().saturating_add(ttl_ms));
                cursor = state.join_page(list, &result, &mut joined);
                if cursor.is_none() {
                    break;
                }
            }
            let entries = Json::from(joined.entries);
            if expires_at > self.clock.wall_now() {
                state.lists.put(&method.into(), &entries, &credentials, expires_at, epoch);
            }
            if list == List::Tools {
                state.catalog.learn(joined.by_key.into(), joined.header_schemas.into(), changes);
            }
            Ok(entries)
        })
    }
}
