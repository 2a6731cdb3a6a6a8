import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { after, test } from 'node:test';
import { serveDemo } from '../../examples/demo/server.ts';
import { freePort, serveEverything } from '../support/servers.mjs';
import { MODERN_HEADERS, OLDER_HEADERS, serveGateway } from './gateway.mjs';
import { openPage } from './page.mjs';

const [modern, older] = await Promise.all([serveDemo(), serveEverything('streamableHttp')]);
after(() => Promise.all([modern.close(), older.close()]));

const ERAS = [
  {
    era: 'a 2026-07-28',
    server: modern,
    revision: '2026-07-28',
    call: ['add', { a: 1, b: 2 }],
    text: '3',
    writing: 'roll_dice',
  },
  {
    era: 'an older',
    server: older,
    revision: '2025-11-25',
    call: ['echo', { message: 'hi' }],
    text: 'Echo: hi',
    writing: 'toggle-simulated-logging',
  },
];
const [MODERN, OLDER] = ERAS;

/** Connects, calls a tool and closes. Gives the revision and the tool's text, or else the error. */
const attempt = (page, url, call, options) =>
  page.evaluate(
    async ([url, call, options]) => {
      try {
        const client = await mcp.McpClient.connect(url, options);
        const { content } = await client.callTool(...call);
        await client.close();
        return { revision: client.protocolVersion, text: content[0].text };
      } catch (error) {
        return { ...error, message: error.message };
      }
    },
    [url, call, options],
  );

const count = (gateway, method) => gateway.seen.filter(({ rpc }) => rpc === method).length;

test('B1: a server that is down is not called CORS', async (t) => {
  const url = `http://127.0.0.1:${await freePort()}/mcp`;
  const error = await attempt(await openPage(t), url, MODERN.call);
  assert.equal(error.code, 'connection');
  assert.ok(error.message.includes(url), error.message);
});

for (const { era, server, revision, call, text, writing } of ERAS) {
  test(`B1: ${era} server that blocks the page works once it allows what the error names`, async (t) => {
    const gateway = await serveGateway(t, server.url);
    const page = await openPage(t);
    const options = { auth: 'token-4711', headers: { 'x-team': 'blue' } };
    const { code, message } = await attempt(page, gateway.url, call, options);
    assert.equal(code, 'cors');
    assert.ok(message.includes(new URL(page.url()).origin), message);
    assert.doesNotMatch(message, /token-4711|blue/);

    const [toAllow, toExpose] = message.toLowerCase().split('expose');
    const names = (part) => part.match(/authorization|[a-z]+(-[a-z]+)+/g);
    Object.assign(gateway.policy, { allow: names(toAllow), expose: names(toExpose) });
    assert.deepEqual(await attempt(page, gateway.url, call, options), { revision, text });
  });

  test(`the headers in docs/cors.md let a page use ${era} server`, async (t) => {
    const manual = readFileSync(new URL('../../docs/cors.md', import.meta.url), 'utf8');
    const [allow, expose] = ['Allow', 'Expose'].map((kind) =>
      manual.match(`Access-Control-${kind}-Headers: (.*)`)[1].split(', '),
    );
    const gateway = await serveGateway(t, server.url, { allow, expose });
    assert.deepEqual(await attempt(await openPage(t), gateway.url, call, { auth: 'token' }), { revision, text });
  });

  test(`a socket that ${era} server cuts during a first call is not called CORS`, async (t) => {
    const intercept = ({ rpc }, response) => rpc === 'tools/call' && response.destroy();
    const gateway = await serveGateway(t, server.url, { allow: MODERN_HEADERS, intercept });
    const page = await openPage(t);
    // Counted in the page, as Chromium itself sends a request again when a reused connection dies with no reply.
    let calls = 0;
    page.on('request', (request) => (calls += request.postData()?.includes('"tools/call"') ? 1 : 0));
    const error = await attempt(page, gateway.url, [writing]);
    assert.equal(calls, 1);
    assert.equal(error.code, 'connection', error.message);
    assert.equal(error.outcomeUnknown, true);
  });
}

test('a socket that is cut during the handshake is not called CORS', async (t) => {
  const intercept = ({ rpc }, response) => rpc && response.destroy();
  const gateway = await serveGateway(t, modern.url, { allow: MODERN_HEADERS, intercept });
  const error = await attempt(await openPage(t), gateway.url, MODERN.call);
  assert.equal(error.code, 'connection', error.message);
});

test('B1: an older server connects although its allow-list lacks the 2026-07-28 headers', async (t) => {
  const gateway = await serveGateway(t, older.url, { allow: OLDER_HEADERS });
  assert.deepEqual(await attempt(await openPage(t), gateway.url, OLDER.call), {
    revision: OLDER.revision,
    text: OLDER.text,
  });
  assert.equal(count(gateway, 'server/discover'), 0);
  assert.equal(gateway.seen.at(-1).method, 'DELETE');
});

test('B1: an older server connects although its allow-list lacks MCP-Protocol-Version', async (t) => {
  const gateway = await serveGateway(t, older.url, { allow: ['content-type', 'mcp-session-id'] });
  assert.equal((await attempt(await openPage(t), gateway.url, OLDER.call)).text, OLDER.text);
  assert.equal(count(gateway, 'notifications/initialized'), 1);
});

test('B1: a server of both eras is spoken to in the older one if its allow-list is old', async (t) => {
  const gateway = await serveGateway(t, modern.url, { allow: OLDER_HEADERS });
  assert.deepEqual(await attempt(await openPage(t), gateway.url, MODERN.call), {
    revision: OLDER.revision,
    text: MODERN.text,
  });
});

test('B1: an allow-list that lacks Mcp-Session-Id is named as the cause', async (t) => {
  const gateway = await serveGateway(t, older.url, { allow: ['content-type', 'mcp-protocol-version'] });
  const error = await attempt(await openPage(t), gateway.url, OLDER.call);
  assert.equal(error.code, 'cors');
  assert.match(error.message, /allow.*mcp-session-id.*expose/i);
});

test('B1: a hidden Mcp-Session-Id is explained', async (t) => {
  const gateway = await serveGateway(t, older.url, { allow: OLDER_HEADERS, expose: [] });
  const error = await attempt(await openPage(t), gateway.url, OLDER.call);
  assert.equal(error.code, 'cors');
  assert.match(error.message, /Mcp-Session-Id in Access-Control-Expose-Headers/);
});

test('B1: a blocked x-mcp-header is named, and other tools go on working', async (t) => {
  const gateway = await serveGateway(t, modern.url, { allow: MODERN_HEADERS });
  const page = await openPage(t);
  const [error, sum] = await page.evaluate(async (url) => {
    const client = await mcp.McpClient.connect(url);
    await client.listTools();
    const error = await failure(client.callTool('ship_parcel', { region: 'north' }));
    return [error, (await client.callTool('add', { a: 1, b: 2 })).content[0].text];
  }, gateway.url);
  assert.equal(error.code, 'cors');
  assert.match(error.message, /mcp-param-region/i);
  assert.equal(sum, '3');
  assert.equal(count(gateway, 'tools/call'), 1);
});

test('B1: a 401 whose challenge is hidden is still unauthorized', async (t) => {
  const intercept = (_, response) => response.writeHead(401, { 'www-authenticate': 'Bearer' }).end();
  const gateway = await serveGateway(t, modern.url, { allow: MODERN_HEADERS, expose: [], intercept });
  const error = await attempt(await openPage(t), gateway.url, MODERN.call);
  assert.deepEqual([error.code, error.status], ['unauthorized', 401]);
});

test('T8: a redirect that the browser hides is explained, and not followed', async (t) => {
  const intercept = ({ path }, response) => path === '/mcp' && response.writeHead(307, { location: '/mcp/' }).end();
  const gateway = await serveGateway(t, modern.url, { allow: MODERN_HEADERS, intercept });
  const error = await attempt(await openPage(t), gateway.url, MODERN.call);
  assert.equal(error.code, 'http');
  assert.match(error.message, /redirects.*trailing slash/);
  assert.deepEqual(
    gateway.seen.map(({ path }) => path),
    ['/mcp'],
  );
});

test('B1: a fetch that uses a proxy reaches a server that blocks the page', async (t) => {
  const blocking = await serveGateway(t, older.url);
  const proxy = await serveGateway(t, blocking.url, { allow: MODERN_HEADERS });
  const page = await openPage(t);
  assert.equal((await attempt(page, blocking.url, OLDER.call)).code, 'cors');
  const text = await page.evaluate(
    async ([url, proxyUrl]) => {
      const client = await mcp.McpClient.connect(url, { fetch: (_, init) => fetch(proxyUrl, init) });
      return (await client.callTool('echo', { message: 'hi' })).content[0].text;
    },
    [blocking.url, proxy.url],
  );
  assert.equal(text, OLDER.text);
});
