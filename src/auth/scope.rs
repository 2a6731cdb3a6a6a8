//! Sets of scopes. Each is a string with spaces between them, an array, or a missing value for none.

use super::OAuth;
use super::challenge::Challenge;
use super::members::agree;
use crate::{Json, Object};

pub(super) const OFFLINE: &str = "offline_access";

fn add(scopes: &mut Object, more: &Json) {
    for item in more.clone().listed().items() {
        for scope in item.into_text().unwrap_or_default().pieces(" ") {
            scopes.set_member(&scope, true.into());
        }
    }
}

/// Each scope of either set once, as a string; a missing value if there are none.
fn union(first: &Json, second: &Json) -> Json {
    let mut scopes = Object::new();
    add(&mut scopes, first);
    add(&mut scopes, second);
    scopes.remove("");
    Some(Json::from(scopes).keys().joined(" ")).filter(|scopes| !scopes.is_empty()).into()
}

/// Whether the `scope` of `holder` has all that the `scope` of `asker` has.
pub(super) fn covers(holder: &Json, asker: &Json) -> bool {
    let held = holder.get("scope");
    union(&held, &asker.get("scope")) == union(&held, &held)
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
