//! Sets of scopes, which OAuth writes with spaces between them.

use super::OAuth;
use super::challenge::Challenge;
use crate::Json;

pub(super) const OFFLINE: &str = "offline_access";

/// Adds to `scopes` those of `more`, a string or an array, that it lacks.
fn add(scopes: &mut String, more: &Json) {
    for item in more.items().chain([more.clone()]).filter_map(Json::into_text) {
        for scope in String::from(item).split(' ') {
            if !scope.is_empty() && !scopes.split(' ').any(|known| known == scope) {
                scopes.push_str(if scopes.is_empty() { "" } else { " " });
                scopes.push_str(scope);
            }
        }
    }
}

pub(super) fn covers(held: &Json, wanted: &Json) -> bool {
    let mut scopes = String::new();
    add(&mut scopes, held);
    let before = scopes.len();
    add(&mut scopes, wanted);
    scopes.len() == before
}

/// The scopes to ask for: the caller's or else the server's, and all that the `earlier` session asked for.
pub(super) fn choose(settings: &OAuth, challenge: &Challenge, provider: &Json, earlier: &Json) -> Option<String> {
    let (mut scopes, given) = (String::new(), settings.get("scope"));
    let is_step_up = challenge.is("insufficient_scope");

    if earlier.get("provider").get("issuer") == provider.get("issuer") && (is_step_up || given.is_null()) {
        add(&mut scopes, &earlier.get("scope").or(earlier.get("granted")));
    }
    add(&mut scopes, &given.clone().or(challenge.get("scope")).or(provider.get("scopes")));
    if is_step_up {
        add(&mut scopes, &challenge.get("scope"));
    }
    // On its own it would replace the server's default scopes.
    if given.is_null() && !scopes.is_empty() && provider.flag("allowsOffline") && settings.needs_person() {
        add(&mut scopes, &OFFLINE.into());
    }
    Some(scopes).filter(|scopes| !scopes.is_empty())
}
