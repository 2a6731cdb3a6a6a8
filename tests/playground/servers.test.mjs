import assert from 'node:assert/strict';
import { once } from 'node:events';
import { request as forward } from 'node:http';
import { test } from 'node:test';
import { listen, serveDemo } from '../../examples/demo/server.ts';
import { serveProtected } from '../oauth/provider.mjs';
import { freePort, serveEverything } from '../support/servers.mjs';
import { addServer, call, field, fillIn, press, result, sees, showTab, storedText, wireText } from './steps.mjs';
import { assertAccessible, during, openPlayground } from './support.mjs';

const sidebar = (page) => page.getByRole('complementary');

test('a server that is down is told from one that blocks the page, and can be tried again', async (t) => {
  const port = await freePort();
  const closed = await during(
    t,
    listen((_, response) => response.end()),
  );
  const page = await openPlayground(t, { down: `http://127.0.0.1:${port}/mcp`, closed: closed.url });
  await sees(page.getByRole('alert'), 'could not be reached');
  await assertAccessible(page);
  await during(t, serveDemo(port));
  await press(page, 'Try again');
  await sees(page, 'Add two numbers');
  await page.getByRole('button', { name: /^closed/ }).click();
  await sees(page.getByRole('alert'), /is up, but the browser blocks it/);
});

test('headers reach the server, can be corrected, and are kept only on request', async (t) => {
  const demo = await during(t, serveDemo());
  const gate = await during(
    t,
    listen(async (request, response) => {
      const { method, headers } = request;
      if (method !== 'OPTIONS' && headers['x-key'] !== 'SECRET-right')
        return response.writeHead(401, { 'access-control-allow-origin': '*' }).end();
      const [reply] = await once(request.pipe(forward(demo.url, { method, headers })), 'response');
      reply.pipe(response.writeHead(reply.statusCode, reply.headers));
    }),
  );
  const page = await openPlayground(t, {});
  await addServer(page, { URL: gate.url, Headers: 'no separator' });
  await sees(page.getByRole('dialog'), 'Line 1 needs a name');
  await assertAccessible(page);
  await fillIn(page, { Headers: 'X-Key: SECRET-wrong' });
  await press(page, 'Connect');
  await sees(page.getByRole('alert'), 'The server wants credentials');
  assert.doesNotMatch(await storedText(page), /SECRET/);

  await press(page, 'Edit settings');
  await fillIn(page, { Headers: 'X-Key: SECRET-right' });
  await page.getByLabel('Keep in this browser').check();
  await press(page, 'Connect');
  await sees(page, 'Add two numbers');
  await page.reload();
  await sees(page, 'Add two numbers');
  await press(page, 'Remove local');
  await sees(page, 'Try any MCP server');
  assert.doesNotMatch(await storedText(page), /SECRET/);
});

test('a pasted config adds the servers that a page can reach, and names the others', async (t) => {
  const started = [serveDemo(), serveEverything('sse'), serveEverything('streamableHttp')];
  const [demo, old, http] = await Promise.all(started.map((starting) => during(t, starting)));
  const page = await openPlayground(t, {});
  await press(page, 'Add a server');
  await showTab(page, 'Paste a config');
  const Config = `{ "servers": { // with a comment
    "http": { "url": "${http.url}" },
    "old": { "type": "sse", "url": "${old.url}" },
    "demo": { "url": "\${DEMO}", "includeTools": ["add"] },
    "files": { "command": "npx", "args": ["some-server"] },
    "keyed": { "url": "${demo.url}", "headers": { "Authorization": "Bearer \${ABSENT}" } },
  } }`;
  await fillIn(page, { Config, Variables: `DEMO=${demo.url}` });
  await press(page, 'Connect');
  for (const text of [/^files.*command/, /^keyed.*ABSENT/]) await sees(page.getByRole('alert'), text);
  await assertAccessible(page);
  await press(page, 'Connect');
  for (const text of ['2026-07-28', 'HTTP+SSE', '2025-11-25']) await sees(sidebar(page), text);

  await call(page, 'trigger-sampling-request', { prompt: 'Name a colour' });
  const dialog = page.getByRole('dialog', { name: 'http asks for a model’s reply' });
  await sees(dialog, 'Name a colour');
  await field(dialog, 'Reply in the model’s place').fill('Teal');
  await press(dialog, 'Answer');
  await sees(result(page), 'Teal');

  await page.getByRole('button', { name: /^old/ }).click();
  await call(page, 'get-sum', { a: '2', b: '3' });
  await sees(result(page), 'is 5');
  assert.doesNotMatch(await wireText(page), /session-?id(=|: )\w/i);
  await showTab(page, 'Chat');
  assert.deepEqual(await page.getByRole('group', { name: 'demo' }).locator('label').allTextContents(), ['add']);
});

test('OAuth logs in through a popup and out again, and no token reaches the log', async (t) => {
  const server = await during(t, serveProtected());
  const page = await openPlayground(t, {});
  await addServer(page, { URL: server.url });
  const [popup] = await Promise.all([page.context().waitForEvent('page'), press(page, 'Log in with OAuth')]);
  await popup.fill('[name=login]', 'first');
  await popup.fill('[name=password]', 'any');
  await popup.click('text=Sign-in >> nth=-1');
  // The popup may close before the click is reported.
  await popup.click('text=Continue').catch((error) => assert.ok(popup.isClosed(), error));
  await call(page, 'add', { a: '1', b: '2' });
  await sees(result(page), /^3$/);

  const [{ jti: token }] = server.tokens;
  await press(page, 'Log out of local');
  await sees(page, 'You have logged out.');
  assert.equal(await server.provider.AccessToken.find(token), undefined);
  const log = await wireText(page);
  assert.match(log, /"access_token": "•••"/);
  assert.ok(!log.includes(token));
});
