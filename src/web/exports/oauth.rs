//! The facade's OAuth callbacks, as the core's.

use super::callbacks::{ask, handler, tell};
use crate::auth::{Store, StoreLock};
use crate::host::{BoxFuture, Shared, Work, mapped};
use crate::{Json, Options, Result, Text, object};

pub(super) fn extend_options(options: &mut Options, callbacks: &Json) {
    if let Some(oauth) = &mut options.oauth {
        let callbacks = callbacks.get("oauth");
        oauth.store = callbacks.get("store").present().map(|store| Shared::new(JsStore(store)) as _);
        oauth.login = handler(&callbacks, "login");
        oauth.callback = handler(&callbacks, "callback");
        oauth.assertion = handler(&callbacks, "assertion");
        oauth.id_token = handler(&callbacks, "idToken");
    }
}

/// An object of async functions that take `{ key, value }`. `lock` gives the function that releases it, if any.
struct JsStore(Json);

struct Release(Json);

impl Drop for Release {
    fn drop(&mut self) {
        tell(&self.0, Json::default());
    }
}

impl JsStore {
    fn call(&self, method: &str, key: Text, value: Option<Text>) -> Work<'static> {
        ask(&self.0.get(method), "store", object! { "key": key, "value": value })
    }
}

impl Store for JsStore {
    fn get(&self, key: Text) -> Work<'_> {
        self.call("get", key, None)
    }

    fn set(&self, key: Text, value: Option<Text>) -> Work<'_> {
        self.call(if value.is_some() { "set" } else { "delete" }, key, value)
    }

    fn lock(&self, key: Text) -> BoxFuture<'_, Result<Option<Box<dyn StoreLock>>>> {
        mapped(self.call("lock", key, None), |release| Ok(release?.present().map(|it| Box::new(Release(it)) as _)))
    }
}
