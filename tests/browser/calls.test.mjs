import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { serveDemo } from '../../examples/demo/server.ts';
import { serveEverything } from '../support/servers.mjs';
import { MODERN_HEADERS, serveGateway } from './gateway.mjs';
import { openPage } from './page.mjs';

const [demo, sse] = await Promise.all([serveDemo(), serveEverything('sse')]);
after(() => Promise.all([demo.close(), sse.close()]));

test('a page lists and calls tools on another origin, with progress and a question', async (t) => {
  const page = await openPage(t);
  const { names, ...rest } = await page.evaluate(async (url) => {
    const client = await mcp.McpClient.connect(url, {
      onElicit: () => ({ action: 'accept', content: { name: 'table 4' } }),
    });
    const steps = [];
    await client.callTool('count_slowly', { steps: 3, delayMs: 1 }, { onProgress: (p) => steps.push(p.progress) });
    return {
      names: (await client.listTools()).map((tool) => tool.name),
      revision: client.protocolVersion,
      sum: (await client.callTool('add', { a: 25, b: 75 })).content[0].text,
      order: (await client.callTool('order_coffee')).content[0].text,
      steps,
    };
  }, demo.url);
  assert.ok(names.includes('add') && names.includes('roll_dice'));
  assert.deepEqual(rest, {
    revision: '2026-07-28',
    sum: '100',
    order: 'One medium coffee for table 4.',
    steps: [1, 2, 3],
  });
});

test('a page finds the HTTP+SSE transport from the URL alone', async (t) => {
  const gateway = await serveGateway(t, sse.url, { allow: ['content-type'] });
  const page = await openPage(t);
  const outcome = await page.evaluate(async (url) => {
    const client = await mcp.McpClient.connect(url);
    return [client.transport, (await client.callTool('echo', { message: 'żółw' })).content[0].text];
  }, gateway.url);
  assert.deepEqual(outcome, ['sse', 'Echo: żółw']);
});

for (const isListed of [true, false]) {
  test(`an x-mcp-header argument travels as a header, ${isListed ? 'after' : 'without'} a list`, async (t) => {
    const gateway = await serveGateway(t, demo.url, { allow: [...MODERN_HEADERS, 'mcp-param-region'] });
    const page = await openPage(t);
    const text = await page.evaluate(
      async ([url, isListed]) => {
        const client = await mcp.McpClient.connect(url);
        if (isListed) await client.listTools();
        return (await client.callTool('ship_parcel', { region: 'islands' })).content[0].text;
      },
      [gateway.url, isListed],
    );
    assert.equal(text, '0 items to the islands: 5 coins.');
    assert.equal(gateway.seen.findLast(({ rpc }) => rpc === 'tools/call').headers['mcp-param-region'], 'islands');
  });
}

test('a relative URL is resolved against the page', async (t) => {
  const page = await openPage(t);
  const asked = await page.evaluate(async (url) => {
    const asked = new Set();
    await mcp.McpClient.connect('/api/mcp', { fetch: (given, init) => (asked.add(given), fetch(url, init)) });
    return [...asked];
  }, demo.url);
  assert.deepEqual(asked, [new URL('/api/mcp', page.url()).href]);
});

test('B7: the browser’s own fetch works when it is passed unbound', async (t) => {
  const page = await openPage(t);
  const name = await page.evaluate(
    async (url) => (await mcp.McpClient.connect(url, { fetch })).serverInfo.name,
    demo.url,
  );
  assert.equal(name, 'demo');
});

test('B7: a header value that fetch would throw on is refused by name, and nothing is sent', async (t) => {
  const gateway = await serveGateway(t, demo.url, { allow: [...MODERN_HEADERS, 'x-team'] });
  const page = await openPage(t);
  const error = await page.evaluate(
    (url) => failure(mcp.McpClient.connect(url, { headers: { 'x-team': 'ą' } })),
    gateway.url,
  );
  assert.equal(error.code, 'config');
  assert.match(error.message, /x-team/);
  assert.deepEqual(gateway.seen, []);
});

test('B7: a name that a header can’t carry is encoded, and the server accepts it', async (t) => {
  const gateway = await serveGateway(t, demo.url, { allow: MODERN_HEADERS });
  const page = await openPage(t);
  const text = await page.evaluate(async (url) => {
    const client = await mcp.McpClient.connect(url);
    await client.callTool('edit_document', { name: 'ą', text: 'ogonek' });
    return (await client.readResource('demo://documents/ą')).contents[0].text;
  }, gateway.url);
  assert.equal(text, 'ogonek');
  assert.equal(
    gateway.seen.at(-1).headers['mcp-name'],
    `=?base64?${Buffer.from('demo://documents/ą').toString('base64')}?=`,
  );
});
