//! Puts a server's questions to the person at the terminal.

use std::sync::LazyLock;

use futures::lock::{Mutex, MutexGuard};
use mcp_wasm_client::{Json, object};

use crate::arguments::{Schema, form};
use crate::browser;
use crate::failure::Outcome;
use crate::terminal::input::confirm;
use crate::terminal::{self, BOLD, CAUTION, DIM, PLAIN};

/// Waits for the person's attention. Calls run side by side, and their questions must not mix.
pub async fn attention() -> MutexGuard<'static, ()> {
    static ATTENTION: LazyLock<Mutex<()>> = LazyLock::new(Mutex::default);
    ATTENTION.lock().await
}

pub async fn answer(server: &str, question: Json) -> Json {
    let _attention = attention().await;
    terminal::labelled(CAUTION, &format!("{server} asks: "), &question.string_or_empty("message"));
    let answer = if question.get("mode").is("url") {
        visit(&question.string_or_empty("url")).await
    } else {
        fill(&Schema::new(question.get("requestedSchema"))).await
    };
    answer.unwrap_or_else(|_| object! { "action": "cancel" })
}

async fn fill(schema: &Schema) -> Outcome<Json> {
    let has_fields = !schema.fields().is_empty();
    if !confirm(if has_fields { "Answer?" } else { "Agree?" }, has_fields).await? {
        return Ok(object! { "action": "decline" });
    }
    loop {
        let content = form::fill(&Json::default(), schema.fields()).await?;
        if !has_fields || confirm("Send these answers?", true).await? {
            return Ok(object! { "action": "accept", "content": content });
        }
        terminal::note("Starting over. Ctrl-D leaves the question unanswered.");
    }
}

async fn visit(address: &str) -> Outcome<Json> {
    // The parsed form shows a look-alike host in Punycode.
    let Ok(url) = url::Url::parse(address) else { return Ok(object! { "action": "decline" }) };
    let host = url.host_str().unwrap_or_default();
    terminal::aside(&[(PLAIN, "  "), (PLAIN, url.as_str())]);
    terminal::aside(&[(DIM, "  The site is "), (BOLD, host)]);
    if host.contains("xn--") {
        terminal::warn("That name has letters that may imitate another site's.");
    }
    if !confirm("Open it in your browser?", false).await? {
        return Ok(object! { "action": "decline" });
    }
    browser::open(url.as_str());
    let is_done = confirm("Have you finished there?", true).await?;
    Ok(object! { "action": if is_done { "accept" } else { "cancel" } })
}
