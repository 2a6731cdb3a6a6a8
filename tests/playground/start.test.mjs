import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { on } from 'node:events';
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { test } from 'node:test';
import { listen } from '../../examples/demo/server.ts';
import { root } from '../../scripts/toolchain.mjs';
import { call, result, sees } from './steps.mjs';
import { assertAccessible, during, newPage } from './support.mjs';

const script = path.join(root, 'examples/demo/start.ts');

test('the start script leaves a busy port, and prints the address of a connected page', async (t) => {
  const busy = await during(
    t,
    listen(() => {}),
  );
  const child = spawn(process.execPath, [script, '--port', new URL(busy.url).port]);
  t.after(() => child.kill());
  let printed = '';
  for await (const [chunk] of on(child.stdout, 'data', { close: ['end'] }))
    if ((printed += chunk).includes('Ctrl+C')) break;
  assert.match(printed, /is not available/);
  const [, address] = /Playground +(http:\/\/127\.0\.0\.1:\d+\/)/.exec(printed);

  const page = await newPage(t);
  await page.goto(address);
  await call(page, 'add', { a: '1', b: '2' });
  await sees(result(page), /^3$/);
  for (const file of ['package.json', '..%2f..%2fpackage.json', 'src/main.ts'])
    assert.equal((await fetch(address + file)).status, 404);
});

test('the start script explains wrong arguments', () => {
  for (const args of [['--port', '70000'], ['--what']]) {
    const { status, stderr } = spawnSync(process.execPath, [script, ...args], { encoding: 'utf8' });
    assert.equal(status, 2);
    assert.match(stderr, /Usage: npm start/);
  }
});

test('the built files work from any folder, and a link cannot make them connect', async (t) => {
  const types = { '.html': 'text/html', '.js': 'text/javascript', '.css': 'text/css', '.svg': 'image/svg+xml' };
  const serve = async (request, response) => {
    const [, name] = /^\/some\/folder\/([\w.-]+)(\?|$)/.exec(request.url) ?? [];
    if (!name) return response.writeHead(404).end();
    const headers = { 'content-type': types[path.extname(name)] ?? 'application/json' };
    response.writeHead(200, headers).end(await readFile(path.join(root, 'www/dist', name)));
  };
  const { url } = await during(t, listen(serve));
  const page = await newPage(t);
  const requested = [];
  page.on('request', (request) => requested.push(request.url()));
  await page.goto(`${url}/some/folder/index.html?url=${url}/mcp&server=${url}/mcp#${url}/mcp`, {
    waitUntil: 'networkidle',
  });
  await sees(page, 'Try any MCP server');
  await assertAccessible(page);
  assert.deepEqual(
    requested.filter((address) => !address.startsWith(`${url}/some/folder/`)),
    [],
  );
});
