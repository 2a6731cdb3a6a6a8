//! Sets of scopes. Each is a string with spaces between them, an array, or a missing value for none.

use super::OAuth;
use super::challenge::Challenge;
use super::members::agree;
use crate::{Array, Json, Object};

pub(super) const OFFLINE: &str = "offline_access";

/// Each scope of either set once, as a string; a missing value if there are none.
fn union(first: &Json, second: &Json) -> Json {
    let (mut both, mut scopes) = (Array::new(), Object::new());
    both.append(&first.clone().listed());
    both.append(&second.clone().listed());
    for item in Json::from(both).items() {
        for scope in item.into_text().unwrap_or_default().pieces(" ") {
            scopes.set_member(&scope, true.into());
        }
    }
    scopes.remove("");
    Some(Json::from(scopes).keys().joined(" ")).filter(|scopes| !scopes.is_empty()).into()
}

pub(super) fn covers(held: &Json, wanted: &Json) -> bool {
    union(held, wanted) == union(held, held)
}

/// The scopes to ask for: the caller's or else the server's, and all that the `earlier` session asked for.
pub(super) fn choose(settings: &OAuth, challenge: &Challenge, provider: &Json, earlier: &Json) -> Json {
    let (mut scopes, given) = (Json::default(), settings.get("scope"));
    let (is_given, is_step_up) = (!given.is_null(), challenge.lacks_scope());
    if (is_step_up || !is_given) && agree(&earlier.get("provider"), provider, "issuer") {
        scopes = earlier.get("scope").or(earlier.get("granted"));
    }
    scopes = union(&scopes, &given.or(challenge.get("scope")).or(provider.get("scopes")));
    if is_step_up {
        scopes = union(&scopes, &challenge.get("scope"));
    }
    // On its own it would replace the server's default scopes.
    if !is_given && !scopes.is_null() && provider.flag("allowsOffline") && settings.needs_person() {
        scopes = union(&scopes, &OFFLINE.into());
    }
    scopes
}
