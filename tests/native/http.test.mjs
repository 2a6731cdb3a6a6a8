import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request as forward } from 'node:http';
import { connect as dial, createServer as createTcpServer } from 'node:net';
import path from 'node:path';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { createServer as createTlsServer } from 'node:tls';
import { gzipSync } from 'node:zlib';
import { connectFor } from '../servers/support.mjs';
import { McpClient } from '../support/native-client.mjs';
import { asEvent, connector, eventually, said, scripted, textOf } from '../support/scripted.mjs';
import { freePort } from '../support/servers.mjs';
import { bridgeFor, folderFor } from './support.mjs';

const connect = connector(McpClient);
const socketsOf = (server) => new Set(server.turns.map((turn) => turn.request.socket));

describe('connections', () => {
  const replies = {
    JSON: (turn) => turn.reply(said('done')),
    'an event stream': (turn) => turn.stream().end(asEvent(turn.answer(said('done')))),
  };
  for (const [kind, reply] of Object.entries(replies)) {
    test(`are used again after ${kind}`, async (t) => {
      const { server, client } = await connect(t, { 'tools/call': reply });
      for (let call = 0; call < 50; call++) assert.equal(textOf(await client.callTool('read')), 'done');
      assert.ok(socketsOf(server).size <= 5, `${socketsOf(server).size} sockets`);
    });
  }

  for (const [when, stall] of Object.entries({
    'before the headers': () => {},
    'in the body': (turn) => turn.stream(),
  })) {
    test(`close when a call is cancelled ${when}`, async (t) => {
      const { server, client } = await connect(t, { 'tools/call': stall });
      const stop = new AbortController();
      const calling = client.callTool('write', {}, { signal: stop.signal });
      await eventually(() => server.seen('tools/call').length === 1);
      stop.abort();
      await assert.rejects(calling, { name: 'AbortError' });
      await eventually(() => !server.seen('tools/call')[0].isOpen);
    });
  }

  test('close when a stream stays open after its answer', async (t) => {
    const { server, client } = await connect(t, {
      'tools/call': (turn) => turn.stream().write(asEvent(turn.answer(said('done')))),
    });
    await client.callTool('write');
    await eventually(() => !server.seen('tools/call')[0].isOpen);
  });

  test('that are idle close when the client is let go', async (t) => {
    const { server, client } = await connect(t);
    await client.callTool('write');
    const hungUp = Promise.all([...socketsOf(server)].map((socket) => once(socket, 'end')));
    await client.close();
    await hungUp;
  });

  test('are not limited by a pool of threads: 600 streams are open at once', async (t) => {
    const { server, client } = await connect(t, { 'tools/call': (turn) => turn.stream() });
    const calls = [];
    // In steps, so as not to overrun the server's backlog.
    while (calls.length < 600) {
      calls.push(...Array.from({ length: 100 }, () => client.callTool('write')));
      await eventually(() => server.seen('tools/call').length === calls.length);
    }
    assert.deepEqual(await client.request('ping'), {});
    for (const turn of server.seen('tools/call')) turn.response.end(asEvent(turn.answer(said('done'))));
    assert.deepEqual(new Set((await Promise.all(calls)).map(textOf)), new Set(['done']));
  });

  test('a refused one is no unknown outcome, and shows no key from the URL', async (t) => {
    const port = await freePort();
    const plainPort = new URL((await scripted(t)).url).port;
    const sockets = [];
    const relay = createTcpServer((socket) => (sockets.push(socket), splice(socket, plainPort))).listen(
      port,
      '127.0.0.1',
    );
    const client = await connectFor(t, McpClient, `http://127.0.0.1:${port}/mcp?key=dummy-secret`);
    sockets.forEach((socket) => socket.destroy());
    await once(relay.close(), 'close');
    const { code, message, outcomeUnknown } = await client.callTool('write').catch((error) => error);
    assert.deepEqual([code, outcomeUnknown], ['connection', undefined]);
    assert.match(message, /\/mcp failed: .*refused/);
  });
});

describe('bodies', () => {
  test('T7 a character that is split between packets is whole', async (t) => {
    async function dribble(turn) {
      const stream = turn.stream();
      for (const byte of Buffer.from(`\ufeff${asEvent(turn.answer(said('é🦀')))}`))
        await sleep(1, stream.write(Buffer.of(byte)));
      stream.end();
    }
    const { client } = await connect(t, { 'tools/call': dribble });
    assert.equal(textOf(await client.callTool('read')), 'é🦀');
  });

  test('gzip is unpacked, and counts against the limit as unpacked', async (t) => {
    const reply = (turn) => {
      const body = JSON.stringify(turn.answer(said('x'.repeat(turn.params.arguments.length))));
      turn.send(200, gzipSync(body), { 'content-encoding': 'gzip' });
    };
    const { client } = await connect(t, { 'tools/call': reply }, { maxMessageBytes: 100_000 });
    assert.equal(textOf(await client.callTool('read', { length: 99_000 })).length, 99_000);
    await assert.rejects(client.callTool('read', { length: 50_000_000 }), { code: 'too_large' });
  });
});

/** This machine, under a name that the client doesn't exempt from proxies. */
const FAR_HOST = '[::ffff:7f00:1]';
const NO_PROXIES = Object.fromEntries(
  ['http_proxy', 'https_proxy', 'all_proxy', 'no_proxy']
    .flatMap((name) => [name, name.toUpperCase()])
    .map((name) => [name, undefined]),
);

async function listenFor(t, server) {
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  t.after(() => server.close());
  return server.address().port;
}

function splice(socket, port) {
  const upstream = dial(port, '127.0.0.1').on('error', () => socket.destroy());
  socket
    .on('error', () => upstream.destroy())
    .pipe(upstream)
    .pipe(socket);
}

/** A scripted server behind TLS, with a new self-signed certificate. */
async function secureServer(t) {
  const [key, certificate] = ['key.pem', 'certificate.pem'].map((name) => path.join(folderFor(t), name));
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=test
    -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1,IP:${FAR_HOST.slice(1, -1)}`;
  execFileSync('openssl', [...request.split(/\s+/), '-keyout', key, '-out', certificate], { stdio: 'ignore' });
  const plainPort = new URL((await scripted(t)).url).port;
  const identity = { key: readFileSync(key), cert: readFileSync(certificate) };
  return {
    certificate,
    port: await listenFor(
      t,
      createTlsServer(identity, (socket) => splice(socket, plainPort)),
    ),
  };
}

/** A proxy that leads only to `port` on this machine, and records what it is asked for. */
async function proxyTo(t, port) {
  const asked = [];
  const proxy = createServer((request, response) => {
    const { method, headers, url } = request;
    asked.push(`${method} ${url} ${headers['proxy-authorization']}`);
    const relay = (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers));
    request.pipe(forward({ host: '127.0.0.1', port, path: '/mcp', method, headers, agent: false }, relay));
  }).on('connect', ({ url, headers }, socket) => {
    asked.push(`CONNECT ${url} ${headers['proxy-authorization']}`);
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    splice(socket, port);
  });
  return { asked, url: `http://user:pass@127.0.0.1:${await listenFor(t, proxy)}` };
}

async function callWith(t, env, url) {
  const client = await McpClient.connect({ url, bridge: bridgeFor(t, { ...NO_PROXIES, ...env }) });
  assert.equal(textOf(await client.callTool('read')), 'done');
  await client.close();
}

describe('the environment', { skip: process.platform !== 'linux' && 'SSL_CERT_FILE is read on Linux' }, () => {
  const LOGIN = `Basic ${btoa('user:pass')}`;

  test("a certificate is accepted only if the system's store vouches for it", async (t) => {
    const { certificate, port } = await secureServer(t);
    await callWith(t, { SSL_CERT_FILE: certificate }, `https://127.0.0.1:${port}/mcp`);
    const refused = { code: 'connection', message: /certificate/ };
    await assert.rejects(callWith(t, {}, `https://127.0.0.1:${port}/mcp`), refused);
    await assert.rejects(callWith(t, { SSL_CERT_FILE: certificate }, `https://localhost:${port}/mcp`), refused);
  });

  test('HTTPS_PROXY tunnels HTTPS', async (t) => {
    const { certificate, port } = await secureServer(t);
    const { asked, url } = await proxyTo(t, port);
    await callWith(t, { HTTPS_PROXY: url, SSL_CERT_FILE: certificate }, `https://${FAR_HOST}:${port}/mcp`);
    assert.deepEqual(new Set(asked), new Set([`CONNECT ${FAR_HOST}:${port} ${LOGIN}`]));
  });

  test('HTTP_PROXY carries HTTP, but not to loopback or to NO_PROXY', async (t) => {
    const server = await scripted(t);
    const farUrl = server.url.replace('127.0.0.1', FAR_HOST);
    const { asked, url } = await proxyTo(t, new URL(server.url).port);
    await callWith(t, { HTTP_PROXY: url }, server.url);
    await callWith(t, { HTTPS_PROXY: url }, farUrl);
    await callWith(t, { HTTP_PROXY: url, NO_PROXY: `other.test,${FAR_HOST}` }, farUrl);
    assert.deepEqual(asked, []);
    await callWith(t, { HTTP_PROXY: url }, farUrl);
    assert.deepEqual(new Set(asked), new Set([`POST ${farUrl} ${LOGIN}`]));
  });

  test('a proxy setting that is no URL is an error, not a way around the proxy', async (t) => {
    const farUrl = (await scripted(t)).url.replace('127.0.0.1', FAR_HOST);
    const message = 'HTTP_PROXY is not the URL of a proxy.';
    await assert.rejects(callWith(t, { HTTP_PROXY: 'gopher://user:dummy-secret@ x' }, farUrl), {
      code: 'config',
      message,
    });
  });
});
