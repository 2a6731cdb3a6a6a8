//! The facade's OAuth callbacks, as the core's.

use futures::TryFutureExt;
use wasm_bindgen::prelude::*;

use super::callbacks::{ask, handler, tell};
use super::client::ClientHandle;
use super::tasks::{TaskId, start};
use crate::auth::{Store, StoreLock};
use crate::host::{BoxFuture, Shared};
use crate::{Json, Options, Result, object};

pub(super) fn extend_options(mut options: Options, callbacks: &Json) -> Result<Options> {
    if let Some(oauth) = &mut options.oauth {
        let callbacks = callbacks.get("oauth");
        oauth.store = callbacks.get("store").present().map(|store| Shared::new(JsStore(store)) as _);
        oauth.login = handler(&callbacks, "login");
        oauth.callback = handler(&callbacks, "callback");
        oauth.assertion = handler(&callbacks, "assertion");
        oauth.id_token = handler(&callbacks, "idToken");
    }
    Ok(options)
}

#[wasm_bindgen(js_name = signOut)]
pub fn sign_out(handle: &ClientHandle) -> TaskId {
    let client = handle.0.clone();
    start(Box::pin(async move { client.sign_out().await.map(|()| Json::default()) }))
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
    fn call(&self, method: &str, key: &str, value: Option<&str>) -> BoxFuture<'static, Result<Json>> {
        ask(&self.0.get(method), "store", object! { "key": key, "value": value })
    }
}

impl Store for JsStore {
    fn get<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Option<String>>> {
        Box::pin(self.call("get", key, None).map_ok(|value| value.into_text().map(String::from)))
    }

    fn set<'a>(&'a self, key: &'a str, value: &'a str) -> BoxFuture<'a, Result<()>> {
        Box::pin(self.call("set", key, Some(value)).map_ok(drop))
    }

    fn delete<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<()>> {
        Box::pin(self.call("delete", key, None).map_ok(drop))
    }

    fn lock<'a>(&'a self, key: &'a str) -> BoxFuture<'a, Result<Option<Box<dyn StoreLock>>>> {
        Box::pin(self.call("lock", key, None).map_ok(|release| Some(Box::new(Release(release.present()?)) as _)))
    }
}
