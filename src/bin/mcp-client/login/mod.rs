//! `login` and `logout`, and the stored login that the other commands use.

mod callback;

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use callback::{Callback, parameter};
use futures::future::{Either, pending, ready, select};
use mcp_wasm_client::auth::{self, FileStore};
use mcp_wasm_client::{Code, Error, Json, OAuth, Result, object};

use crate::cli::Login;
use crate::failure::{Failure, Outcome};
use crate::plan::Remote;
use crate::terminal::input::{Question, Typed};
use crate::terminal::{self, ACCENT, PLAIN};
use crate::{browser, files, stop};

/// The folder is this person's own, so one name will do.
const USER: &str = "default";

pub fn settings(client_id: Option<&str>) -> Outcome<OAuth> {
    let oauth = OAuth::new().store(Arc::new(FileStore::new(files::own("credentials")?)), USER);
    let secret = std::env::var("MCP_CLIENT_SECRET").ok().filter(|secret| !secret.is_empty() && client_id.is_some());
    Ok(oauth.apply(&object! { "clientId": client_id, "clientSecret": secret })?)
}

/// Uses and renews a stored login, but starts none. `flags` are those that pick the server.
pub fn stored_only(oauth: OAuth, flags: String) -> OAuth {
    oauth.login(move |address| {
        // The scopes matter when a login that is there already lacks one.
        let scope =
            parameter(&address, "scope").and_then(|scope| Some(format!(" --scope={}", shlex::try_quote(&scope).ok()?)));
        let advice = format!("The server needs a login. Run `mcp-client {flags} login{}`.", scope.unwrap_or_default());
        ready(Err(Error::new(Code::Unauthorized, advice)))
    })
}

pub async fn log_in(Remote { url, options, oauth, entry }: Remote, login: Login) -> Outcome {
    let configured = url::Url::parse(&entry.get("auth").string_or_empty("redirectUri")).ok();
    let port = login.port.or(configured.and_then(|uri| uri.port())).unwrap_or(0);
    let unusable = |cause| Failure::Failed(format!("The login's callback can't listen on port {port}: {cause}"));
    let callback = Arc::new(Callback::bind(port).map_err(unusable)?);
    let oauth = oauth.redirect_uri(&callback.uri().map_err(unusable)?);

    let was_asked = Arc::new(AtomicBool::new(false));
    let mark = was_asked.clone();
    let oauth = oauth.login(move |address| {
        mark.store(true, Ordering::Relaxed);
        visit(address, callback.clone(), login.no_browser)
    });
    let options =
        options.oauth(oauth).apply(&entry)?.apply(&object! { "auth": object! { "scope": login.scope.as_ref() } })?;

    let _busy = terminal::busy("Connecting");
    if login.scope.is_some() {
        auth::log_in_again(&url, options).await?;
    } else {
        auth::log_in(&url, options).await?;
    }
    let is_new = was_asked.load(Ordering::Relaxed) || entry.get("auth").has("grant");
    terminal::aside(&[(
        PLAIN,
        if is_new { "Logged in." } else { "Already logged in. To change user, run logout first." },
    )]);
    Ok(())
}

pub async fn log_out(Remote { url, options, oauth, entry }: Remote) -> Outcome {
    let _busy = terminal::busy("Logging out");
    let had_login = auth::log_out(&url, options.oauth(oauth).apply(&entry)?).await?;
    terminal::aside(&[(PLAIN, if had_login { "Logged out." } else { "There was no login to forget." })]);
    Ok(())
}

/// Shows `address`, and gives the callback from the browser or from the keyboard, whichever comes first.
async fn visit(address: String, callback: Arc<Callback>, no_browser: bool) -> Result<String> {
    terminal::aside(&[(PLAIN, "Log in at this address:")]);
    terminal::aside(&[(PLAIN, "  "), (ACCENT, &address)]);
    if !no_browser {
        browser::open(&address);
    }
    terminal::note("A browser on another machine ends on a page that can't load. Paste that page's address here.");
    let state = parameter(&address, "state");
    let (received, pasted) = (pin!(callback.receive(state.clone())), pin!(pasted(state)));
    Ok(match select(received, pasted).await {
        Either::Left((Some(target), _)) | Either::Right((target, _)) => target,
        Either::Left((None, pasted)) => pasted.await,
    })
}

async fn pasted(state: Option<String>) -> String {
    loop {
        match Question::new("address> ").read().await {
            Typed::Line(line) if parameter(line.trim(), "state") == state => return line.trim().into(),
            Typed::Line(_) => terminal::warn("That is not this login's callback. Paste the whole address."),
            Typed::Interrupt => break stop::interrupt(),
            Typed::End => break,
        }
    }
    pending().await
}

/// Whether a server's settings bring credentials of their own, which a login must not replace.
pub fn has_credentials(settings: &Json) -> bool {
    let mut names = settings.get("headers").entries().map(|(name, _)| String::from(name));
    settings.text("auth").is_some() || names.any(|name| name.eq_ignore_ascii_case("authorization"))
}
