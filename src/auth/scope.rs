//! Sets of scopes, which OAuth writes with spaces between them.

use super::OAuth;
use super::challenge::Challenge;
use crate::{Json, Object};

pub(super) const OFFLINE: &str = "offline_access";

#[derive(Default)]
struct Scopes {
    text: String,
    known: Object,
}

impl Scopes {
    /// Adds those of `more`, a string or an array, that are missing, and says whether there were any.
    fn add(&mut self, more: &Json) -> bool {
        let before = self.text.len();
        for item in more.items().chain([more.clone()]).filter_map(Json::into_text) {
            for scope in String::from(item).split(' ') {
                if !scope.is_empty() && self.known.get(scope).is_null() {
                    self.known.set(scope, true);
                    self.text.push_str(if self.text.is_empty() { "" } else { " " });
                    self.text.push_str(scope);
                }
            }
        }
        self.text.len() > before
    }
}

pub(super) fn covers(held: &Json, wanted: &Json) -> bool {
    let mut scopes = Scopes::default();
    scopes.add(held);
    !scopes.add(wanted)
}

/// The scopes to ask for: the caller's or else the server's, and all that the `earlier` session asked for.
pub(super) fn choose(settings: &OAuth, challenge: &Challenge, provider: &Json, earlier: &Json) -> Option<String> {
    let (mut scopes, given) = (Scopes::default(), settings.get("scope"));
    let is_step_up = challenge.is("insufficient_scope");
    if earlier.get("provider").get("issuer") == provider.get("issuer") && (is_step_up || given.is_null()) {
        scopes.add(&earlier.get("scope").or(earlier.get("granted")));
    }
    scopes.add(&given.clone().or(challenge.get("scope")).or(provider.get("scopes")));
    if is_step_up {
        scopes.add(&challenge.get("scope"));
    }
    // On its own it would replace the server's default scopes.
    if given.is_null() && !scopes.text.is_empty() && provider.flag("allowsOffline") && settings.needs_person() {
        scopes.add(&OFFLINE.into());
    }
    Some(scopes.text).filter(|scopes| !scopes.is_empty())
}
