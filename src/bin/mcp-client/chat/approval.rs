//! Decides whether a model's call may run.

use std::collections::HashSet;
use std::sync::Arc;

use futures::lock::Mutex;
use mcp_wasm_client::Result;
use mcp_wasm_client::agent::{Approval, Call};
use mcp_wasm_client::host::BoxFuture;

use super::events;
use crate::questions;
use crate::terminal::input::{self, Question};
use crate::terminal::{self, CAUTION, PLAIN};

pub fn policy(allows_all: bool) -> impl Fn(Call) -> BoxFuture<'static, Result<Approval>> {
    let trusted = Arc::new(Mutex::new(HashSet::new()));
    move |call| {
        let trusted = trusted.clone();
        Box::pin(async move {
            let mut trusted = trusted.lock().await;
            let is_allowed =
                allows_all || call.is_read_only() || trusted.contains(&call.name()) || ask(&call, &mut trusted).await;
            if !is_allowed {
                return Ok(Approval::Deny);
            }
            terminal::spin(&call.name());
            Ok(Approval::Allow)
        })
    }
}

async fn ask(call: &Call, trusted: &mut HashSet<String>) -> bool {
    if !input::can_ask() {
        terminal::warn(&format!(
            "{} is not read-only, and there is no terminal to ask on. --yes runs it.",
            call.name()
        ));
        return false;
    }
    let _attention = questions::attention().await;
    // Nobody should agree to arguments that they have seen only the start of.
    if events::is_cut_short(call) {
        terminal::indented(&call.arguments()).lines().for_each(|line| terminal::aside(&[(PLAIN, "  "), (PLAIN, line)]));
    }
    if call.is_destructive() {
        terminal::aside(&[(CAUTION, "  This tool may destroy something.")]);
    }
    loop {
        let answer = Question::new("  Run it? [y/N/a] ").answer().await.unwrap_or_default();
        match answer.trim().to_lowercase().as_str() {
            "y" | "yes" => return true,
            "" | "n" | "no" => return false,
            "a" | "always" => return trusted.insert(call.name()),
            _ => terminal::note("  Answer y, n, or a to always run this tool in this chat."),
        }
    }
}
