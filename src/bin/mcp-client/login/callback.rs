//! The loopback address that a browser is sent back to after a login.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::time::Duration;

use futures::StreamExt;
use futures::channel::mpsc;

const MAX_REQUEST_BYTES: u64 = 64 << 10;
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Callback(TcpListener);

/// One parameter of a whole address, or of a path with its query.
pub fn parameter(address: &str, name: &str) -> Option<String> {
    let (_, query) = address.split('#').next()?.split_once('?')?;
    url::form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == name).map(|(_, value)| value.into())
}

impl Callback {
    pub fn bind(port: u16) -> io::Result<Callback> {
        TcpListener::bind((Ipv4Addr::LOCALHOST, port)).map(Callback)
    }

    pub fn uri(&self) -> io::Result<String> {
        Ok(format!("http://{}/callback", self.0.local_addr()?))
    }

    /// The first request that carries `state`. Any page can reach this port, so others are turned away.
    pub async fn receive(&self, state: Option<String>) -> Option<String> {
        let (listener, (sender, mut receiver)) = (self.0.try_clone().ok()?, mpsc::unbounded());
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (sender, state) = (sender.clone(), state.clone());
                // Browsers open connections that they never use, so none may hold up the next.
                std::thread::spawn(move || serve(&stream, state).map(|target| sender.unbounded_send(target)));
            }
        });
        receiver.next().await
    }
}

fn serve(mut stream: &TcpStream, state: Option<String>) -> Option<String> {
    stream.set_read_timeout(Some(PATIENCE)).ok()?;
    let lines = BufReader::new(stream.take(MAX_REQUEST_BYTES)).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let target = head.first()?.strip_prefix("GET ")?.split(' ').next()?;
    let is_ours = parameter(target, "state") == state;
    let (status, text) = match (is_ours, parameter(target, "error")) {
        (true, None) => ("200 OK", "You can close this page and go back to the terminal."),
        (true, Some(_)) => ("200 OK", "The login did not succeed. The terminal says why."),
        (false, _) => ("404 Not Found", "This is not the login that mcp-client is waiting for."),
    };
    let headers = format!("content-type: text/plain\r\ncontent-length: {}\r\ncache-control: no-store", text.len());
    // The code is good even if the browser has gone.
    let _ = write!(stream, "HTTP/1.1 {status}\r\n{headers}\r\nconnection: close\r\n\r\n{text}");
    is_ours.then(|| target.into())
}
