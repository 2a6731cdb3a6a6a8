//! Opens an address that a server chose.

use mcp_wasm_client::host::Url;

use crate::terminal;

const NO_BROWSER: &str = "No browser could be opened here. Open the address yourself.";

/// Hands `address` to the browser as one argument, never through a shell. The caller has shown it, for when none opens.
pub fn open(address: &str) {
    let Some(url) = Url::parse(address).ok().filter(|url| url.is_secure()) else {
        return terminal::warn("That address is not HTTPS, so it was not opened.");
    };
    if !has_desktop() {
        return terminal::note(NO_BROWSER);
    }
    let address = String::from(url.href().clone());
    // Some browsers return only when their window is closed.
    std::thread::spawn(move || {
        if webbrowser::open(&address).is_err() {
            terminal::note(NO_BROWSER);
        }
    });
}

/// Without one, a text browser would take over the terminal, or under WSL, PowerShell would be given the address.
fn has_desktop() -> bool {
    let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    let has_display = (is_set("DISPLAY") || is_set("WAYLAND_DISPLAY")) && !is_set("WSL_DISTRO_NAME");
    cfg!(any(windows, target_os = "macos")) || is_set("BROWSER") || has_display
}
