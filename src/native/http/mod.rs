//! HTTP over `ureq`, which blocks.
//!
//! Each exchange has a thread of its own rather than one of a pool, which a few hundred standing streams would use up.
//! It also leases an agent, since shutting an agent down is the way to close a socket that a thread is blocked on.

mod addresses;
mod agents;

use std::io::{ErrorKind, Read};

use agents::{Agents, Lease, NeverLeft};
use async_channel::{Receiver, Sender};
use futures::channel::oneshot;
use ureq::http::{HeaderMap, Request};

use super::runtime::{Background, start_thread};
use crate::host::{Body, BoxFuture, Chunk, Http, HttpRequest, Response, Runtime, Shared, Url};
use crate::{Error, Fate, Result};

const READ_BYTES: usize = 64 << 10;
/// Chunks that are read ahead of the caller.
const QUEUED_CHUNKS: usize = 4;
/// How long a response that is about to end has to do so, for its connection to be used again.
const LINGER_MS: u64 = 50;

#[derive(Default)]
pub struct Sockets(Shared<Agents>);

impl Http for Sockets {
    fn send(&self, request: HttpRequest) -> BoxFuture<'_, Result<Response>> {
        Box::pin(async move {
            let lease = self.0.lease(&request)?;
            let (report_head, head) = oneshot::channel();
            let (report_chunk, chunks) = async_channel::bounded(QUEUED_CHUNKS);
            let mut stream = Stream { headers: HeaderMap::new(), chunks, lease: lease.clone(), is_about_to_end: false };
            start_thread("mcp-http", move || exchange(&lease, &request, report_head, &report_chunk)).map_err(
                |cause| {
                    Error::connection(format!("No thread could be started for a request: {cause}."))
                        .with_fate(Fate::NotRun)
                },
            )?;
            let head = head.await.unwrap_or_else(|_| Err(Error::connection("The request broke off.")))?;
            stream.headers = head.headers;
            Ok(Response { status: head.status.as_u16(), body: Box::new(stream) })
        })
    }
}

type Head = ureq::http::response::Parts;

/// The blocking side. A report that can't be delivered is unwanted, and the lease's end stops the reading.
fn exchange(lease: &Lease, request: &HttpRequest, head: oneshot::Sender<Result<Head>>, chunks: &Sender<Result<Chunk>>) {
    let (parts, body) = match run(lease, request) {
        Ok(response) => response.into_parts(),
        Err(cause) => return drop(head.send(Err(failure(&request.url, cause)))),
    };
    _ = head.send(Ok(parts));
    let (mut body, mut buffer) = (body.into_reader(), vec![0; READ_BYTES]);
    let mut decoder = encoding_rs::UTF_8.new_decoder_with_bom_removal();
    while !lease.has_ended() {
        let bytes = match body.read(&mut buffer) {
            Ok(length) => buffer.get(..length).unwrap_or_default(),
            Err(cause) if cause.kind() == ErrorKind::Interrupted => continue,
            Err(cause) => {
                return drop(chunks.send_blocking(Err(Error::connection(format!("The connection broke: {cause}")))));
            }
        };
        let mut text = String::with_capacity(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
        _ = decoder.decode_to_string(bytes, &mut text, bytes.is_empty());
        if bytes.is_empty() {
            lease.give_back();
        }
        if !bytes.is_empty() || !text.is_empty() {
            _ = chunks.send_blocking(Ok(Chunk { text: text.into(), bytes: bytes.len() }));
        }
    }
}

fn run(lease: &Lease, request: &HttpRequest) -> Result<ureq::http::Response<ureq::Body>, ureq::Error> {
    let agent = lease.agent(&request.url)?;
    let mut builder = Request::builder().method(request.method).uri(&*request.url.href());
    for (name, value) in request.headers.entries() {
        builder = builder.header(&*name, &*value.to_text());
    }
    match &request.body {
        Some(body) => agent.run(builder.body(body.as_bytes())?),
        None => agent.run(builder.body(())?),
    }
}

fn failure(url: &Url, cause: ureq::Error) -> Error {
    let failed = |reason: &dyn std::fmt::Display| Error::connection(format!("The request to {url} failed: {reason}"));
    match cause {
        ureq::Error::Other(cause) => match cause.downcast::<NeverLeft>() {
            Ok(cause) => failed(&cause).with_code(cause.code).with_fate(Fate::NotRun),
            Err(cause) => failed(&cause),
        },
        // Their own text may quote the whole address.
        ureq::Error::Http(_) | ureq::Error::BadUri(_) => {
            Error::config(format!("The address or a header of a request to {url} can't be sent."))
                .with_fate(Fate::NotRun)
        }
        ureq::Error::Io(cause) => failed(&cause),
        cause => failed(&cause),
    }
}

/// Dropping it closes the socket, unless the response has ended.
struct Stream {
    headers: HeaderMap,
    chunks: Receiver<Result<Chunk>>,
    lease: Shared<Lease>,
    is_about_to_end: bool,
}

impl Body for Stream {
    fn header(&self, name: &str) -> Option<crate::Text> {
        let values = self.headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        self.headers.contains_key(name).then(|| values.collect::<Vec<_>>().join(", ").into())
    }

    fn chunk(&mut self) -> BoxFuture<'_, Result<Option<Chunk>>> {
        Box::pin(async move { self.chunks.recv().await.ok().transpose() })
    }

    fn expect_end(&mut self) {
        self.is_about_to_end = true;
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if !self.is_about_to_end || self.lease.has_ended() {
            return self.lease.cancel();
        }
        let lease = self.lease.clone();
        Background.spawn(Box::pin(async move {
            Background.sleep(LINGER_MS).await;
            lease.cancel();
        }));
    }
}
