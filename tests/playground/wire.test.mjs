import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { listen, serveDemo } from '../../examples/demo/server.ts';
import { root } from '../../scripts/toolchain.mjs';
import { MAX_EXCHANGES, loggedFetch, wire } from '../../www/src/wire/log.ts';
import { Redactor } from '../../www/src/wire/secrets.ts';
import { addServer, call, press, result, sees, wireText } from './steps.mjs';
import { assertAccessible, during, openPlayground, serveOwn } from './support.mjs';

test('the log shows each message with its timing, and neither it nor the copied code holds a secret', async (t) => {
  const demo = await during(t, serveDemo());
  const page = await openPlayground(t, {});
  const Headers = 'Authorization: Bearer SECRET-one\nX-Team-Key: SECRET-two';
  await addServer(page, { URL: `${demo.url}?key=SECRET-three`, Headers });
  await call(page, 'count_slowly', { steps: '2', delayMs: '1' });
  await sees(result(page), 'Counted to 2.');
  const log = await wireText(page);
  for (const shown of [
    /tools\/call count_slowly200[\d.]+ m?s/,
    /x-team-key: •••/,
    /\?key=•••/,
    /After \d.*?"message": "Step 2"/s,
  ])
    assert.match(log, shown);
  await assertAccessible(page);
  assert.doesNotMatch(await page.content(), /SECRET/);

  await press(page, 'Copy as code');
  await press(page, 'Copy');
  await sees(page, 'Copied');
  const code = await page.evaluate(() => navigator.clipboard.readText());
  assert.doesNotMatch(code, /SECRET/);
  const env = { MCP_URL: demo.url, MCP_AUTHORIZATION: 'Bearer x', MCP_X_TEAM_KEY: 'y' };
  const { stdout } = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', code], {
    cwd: root,
    env,
  });
  assert.match(stdout, /Counted to 2\./);
});

test('a huge result arrives whole, while the page and the log show only its start', async (t) => {
  const content = [{ type: 'text', text: 'word '.repeat(1_000_000) }];
  const own = await during(
    t,
    serveOwn((server) => server.registerTool('flood', {}, () => ({ content }))),
  );
  const page = await openPlayground(t, { own: own.url });
  await call(page, 'flood');
  await sees(result(page), '4,950,000 more characters not shown');
  const log = await wireText(page);
  assert.match(log, /cut short/);
  assert.ok(log.length < 30_000);
});

test('the log keeps only its latest rows', async (t) => {
  const chatter = async ({ mcpReq }) => {
    for (let line = 1; line <= MAX_EXCHANGES + 1; line++)
      await mcpReq.notify({ method: 'notifications/message', params: { level: 'info', data: `line ${line}` } });
    return { content: [] };
  };
  const own = await during(
    t,
    serveOwn((server) => server.registerTool('chatter', {}, chatter), {}, { capabilities: { logging: {} } }),
  );
  const page = await openPlayground(t, { own: own.url });
  await call(page, 'chatter');
  await sees(result(page), 'The result is empty.');
  const titles = await page.locator('.wire .title').allTextContents();
  assert.deepEqual([titles.length, titles[0]], [MAX_EXCHANGES, 'line 2']);
});

test('tokens are hidden in forms, replies, paths and echoes', async (t) => {
  const reply = (request, response) =>
    response.end(
      JSON.stringify({
        access_token: 'SECRET"a',
        refresh_token: 'SECRET',
        client_secret: 'SECRET',
        echo: request.headers.authorization,
        expires_in: 60,
      }),
    );
  const { url } = await during(t, listen(reply));
  let exchange;
  wire.onExchange = (latest) => (exchange = latest);
  const headers = { authorization: 'Bearer SECRET-echoed', 'content-type': 'application/x-www-form-urlencoded' };
  const body = 'grant_type=authorization_code&code=SECRET&code_verifier=SECRET';
  const response = await loggedFetch('test')(`${url}/s/SECRET0123456789/token`, { method: 'POST', headers, body });
  assert.equal((await response.json()).refresh_token, 'SECRET');
  assert.doesNotMatch(JSON.stringify(exchange), /SECRET/);
  assert.match(exchange.body, /^grant_type=authorization_code&code=•••/);
  assert.equal(JSON.parse(exchange.replies[0].text).expires_in, 60);
  assert.equal(new Redactor().text('{"id_token": "cut sho'), '{"id_token": "•••');
});

test('no part of a token survives, whatever it holds and wherever its reply is cut', () => {
  let seed = 1;
  const below = (bound) => (seed = (seed * 48271) % 2147483647) % bound;
  const noise = (letter) => Array.from({ length: below(12) }, () => `${letter}"\\\n:,{}$ `[below(10)]).join('');
  for (let round = 0; round < Number(process.env.FUZZ_CASES ?? 2000); round++) {
    const reply = JSON.stringify(
      { before: noise('a'), access_token: `${noise('Z')}Z`, after: noise('a') },
      null,
      below(3),
    );
    assert.doesNotMatch(new Redactor().text(reply.slice(0, below(reply.length + 1))), /Z/, reply);
    assert.equal(JSON.parse(new Redactor().text(reply)).access_token, '•••');
  }
});
