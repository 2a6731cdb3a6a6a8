// A browser opens six HTTP/1.1 connections to an origin. A request that stalls for want of one fails here by timeout.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { serveDemo } from '../../examples/demo/server.ts';
import { serveEverything } from '../support/servers.mjs';
import { MODERN_HEADERS, serveGateway } from './gateway.mjs';
import { openPage } from './page.mjs';

const servers = await Promise.all([serveDemo(), serveEverything('streamableHttp'), serveEverything('sse')]);
after(() => Promise.all(servers.map((server) => server.close())));
const [modern, older, sse] = servers;

/** The streams that a page may hold to an HTTP/1.1 origin. */
const MOST_STREAMS = 4;
const ERAS = [
  { era: '2026-07-28', server: modern, sum: 'add', asking: 'order_coffee' },
  { era: 'older', server: older, sum: 'get-sum', asking: 'trigger-elicitation-request' },
];

/** A page with `connect(index)`, `ten(each)`, and `sums(clients)`, which has each client add 100 to its index. */
async function openCrowdedPage(t, { server, sum, hasHandlers }) {
  const gateway = await serveGateway(t, server.url, { allow: MODERN_HEADERS });
  const page = await openPage(t);
  await page.evaluate(
    ([url, sum, hasHandlers]) => {
      globalThis.warnings = [];
      globalThis.ten = (each) => Promise.all(Array.from({ length: 10 }, (_, index) => each(index)));
      globalThis.connect = (index) =>
        mcp.McpClient.connect(url, {
          timeoutMs: 20_000,
          onWarning: (message) => warnings.push(message),
          onElicit: hasHandlers ? () => ({ action: 'accept', content: { name: `table ${index}` } }) : undefined,
        });
      globalThis.sums = async (clients) => {
        const results = await Promise.all(clients.map((client, a) => client.callTool(sum, { a, b: 100 })));
        return results.map(({ content }) => Number(content[0].text.match(/\d+/g).at(-1)));
      };
    },
    [gateway.url, sum, hasHandlers],
  );
  return { page, gateway };
}

const expectedSums = (length) => Array.from({ length }, (_, index) => 100 + index);
const assertOwnAnswers = (texts) => texts.forEach((text, index) => assert.match(text, new RegExp(`table ${index}`)));

for (const { era, server, sum, asking } of ERAS) {
  test(`ten ${era} clients on one origin all get their answers, and hold no stream`, async (t) => {
    const { page, gateway } = await openCrowdedPage(t, { server, sum });
    assert.deepEqual(await page.evaluate(async () => sums(await ten(connect))), expectedSums(10));
    assert.ok(!gateway.seen.some(({ method, rpc }) => method === 'GET' || rpc === 'subscriptions/listen'));
  });

  test(`ten ${era} clients with handlers are all asked a question at once`, async (t) => {
    const { page } = await openCrowdedPage(t, { server, sum, hasHandlers: true });
    const texts = await page.evaluate(async (asking) => {
      const clients = await ten(connect);
      return ten(async (index) => JSON.stringify(await clients[index].callTool(asking)));
    }, asking);
    assertOwnAnswers(texts);
  });

  test(`ten ${era} clients that subscribe leave room for calls and questions, and those left out are told`, async (t) => {
    const { page } = await openCrowdedPage(t, { server, sum, hasHandlers: true });
    const outcome = await page.evaluate(async (asking) => {
      const clients = await ten(connect);
      await ten((index) =>
        clients[index].subscribe({ resources: true }, () => {}).catch((e) => warnings.push(e.message)),
      );
      const texts = await ten(async (index) => JSON.stringify(await clients[index].callTool(asking)));
      return { sums: await sums(clients), texts, warnings };
    }, asking);
    assert.deepEqual(outcome.sums, expectedSums(10));
    assertOwnAnswers(outcome.texts);
    assert.equal(
      outcome.warnings.filter((text) => /Share a client, or use HTTP\/2/.test(text)).length,
      10 - MOST_STREAMS,
    );
  });
}

test('a subscription that ends makes room for another, which hears changes', async (t) => {
  const { page } = await openCrowdedPage(t, ERAS[0]);
  const [refusal, change] = await page.evaluate(async (most) => {
    const clients = await ten(connect);
    const watch = { uris: ['demo://documents/haiku'] };
    const stops = await Promise.all(clients.slice(0, most).map((client) => client.subscribe(watch, () => {})));
    const refusal = await failure(clients[most].subscribe(watch, () => {}));
    stops[0]();
    await clients[0].listTools();
    const heard = Promise.withResolvers();
    await clients[most].subscribe(watch, heard.resolve);
    await clients[9].callTool('edit_document', { name: 'haiku', text: 'rewritten' });
    return [refusal, await heard.promise];
  }, MOST_STREAMS);
  assert.equal(refusal.code, 'too_large');
  assert.deepEqual(change, { type: 'resource', uri: 'demo://documents/haiku' });
});

test('of ten HTTP+SSE clients, those that fit work and the others are refused at once', async (t) => {
  const { page } = await openCrowdedPage(t, { server: sse, sum: 'get-sum' });
  const { answers, codes } = await page.evaluate(async () => {
    const outcomes = await ten((index) => connect(index).catch((error) => error.code));
    return {
      answers: await sums(outcomes.filter((outcome) => outcome instanceof mcp.McpClient)),
      codes: outcomes.filter((outcome) => typeof outcome === 'string'),
    };
  });
  assert.deepEqual(answers, expectedSums(MOST_STREAMS));
  assert.deepEqual(codes, Array(10 - MOST_STREAMS).fill('too_large'));
});
