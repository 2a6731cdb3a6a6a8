// Loading the module in a page: content security policies, and a .wasm file that the caller serves.
import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { serveDemo } from '../../examples/demo/server.ts';
import { openPage } from './page.mjs';

const demo = await serveDemo();
after(demo.close);

const policy = (scripts) => ({
  'content-security-policy': `default-src 'none'; script-src ${scripts}; connect-src ${new URL(demo.url).origin}; require-trusted-types-for 'script'`,
});

test("B2: under a strict policy with 'wasm-unsafe-eval', output is validated with no violation", async (t) => {
  const page = await openPage(t, { headers: policy("'self' 'wasm-unsafe-eval'") });
  const outcome = await page.evaluate(async (url) => {
    // Code that the test driver starts may use eval until its first turn is over.
    await new Promise((resolve) => setTimeout(resolve));
    const complaints = [];
    addEventListener('securitypolicyviolation', (event) => complaints.push(event.blockedURI));
    const options = { onWarning: (message) => complaints.push(message) };
    const spoiling = async (url, init) => {
      const response = await fetch(url, init);
      return new Response((await response.text()).replace(/"total":\d+/, '"total":"many"'), response);
    };
    const clients = [options, { ...options, fetch: spoiling }].map((each) => mcp.McpClient.connect(url, each));
    const [sound, spoiled] = await Promise.all(clients);
    await Promise.all([sound.listTools(), spoiled.listTools()]);
    const { structuredContent } = await sound.callTool('roll_dice', { count: 3 });
    const error = await failure(spoiled.callTool('roll_dice'));
    return { rolls: structuredContent.rolls.length, error, complaints };
  }, demo.url);
  assert.equal(outcome.rolls, 3);
  assert.equal(outcome.error.code, 'invalid_output');
  assert.match(outcome.error.message, /total/);
  assert.deepEqual(outcome.complaints, []);
});

test("B2: a policy without 'wasm-unsafe-eval' gives an error that names it", async (t) => {
  const page = await openPage(t, { headers: policy("'self'") });
  const error = await page.evaluate(async (url) => {
    await new Promise((resolve) => setTimeout(resolve));
    return failure(mcp.McpClient.connect(url));
  }, demo.url);
  assert.equal(error.code, 'config');
  assert.match(error.message, /must allow 'wasm-unsafe-eval'/);
});

test('B3: importing the package compiles nothing and fetches nothing more', async (t) => {
  const html = `<script>
    globalThis.uses = 0;
    globalThis.WebAssembly = new Proxy(WebAssembly, { get: (target, name) => (uses++, target[name]) });
  </script>`;
  const page = await openPage(t, { html });
  const outcome = await page.evaluate(async (url) => {
    const files = performance.getEntriesByType('resource').map(({ name }) => new URL(name).pathname);
    const usesAtImport = uses;
    await mcp.McpClient.connect(url);
    return { files: files.filter((file) => file.startsWith('/pkg')), usesAtImport, isUsedLater: uses > 0 };
  }, demo.url);
  assert.deepEqual(outcome, { files: ['/pkg/index.browser.js'], usesAtImport: 0, isUsedLater: true });
});

for (const entry of ['index', 'core']) {
  for (const form of ['path', 'URL', 'Response', 'promise', 'bytes', 'Module']) {
    test(`the external ${entry} entry takes its module as a ${form}`, async (t) => {
      const page = await openPage(t, { entry: `${entry}.external` });
      const sum = await page.evaluate(
        async ([url, path, form]) => {
          const wasm = {
            path,
            URL: new URL(path, location),
            Response: await fetch(path),
            promise: fetch(path),
            bytes: await (await fetch(path)).bytes(),
            Module: await WebAssembly.compileStreaming(fetch(path)),
          }[form];
          const client = await mcp.McpClient.connect(url, { wasm });
          return (await client.callTool('add', { a: 25, b: 75 })).content[0].text;
        },
        [demo.url, `/pkg/${entry}.wasm`, form],
      );
      assert.equal(sum, '100');
    });
  }
}

const FAULTY_MODULES = [
  ['no module', undefined, /pass the \.wasm file as `wasm`/],
  ['a page of HTML in place of the module', '/fallback.wasm', /not a \.wasm file/],
  ['a missing file', '/pkg/missing.wasm', /HTTP 404/],
];

for (const [fault, wasm, explanation] of FAULTY_MODULES) {
  test(`B5: ${fault} is explained, and the right file works afterwards`, async (t) => {
    const page = await openPage(t, { entry: 'index.external' });
    const [error, name] = await page.evaluate(
      async ([url, wasm]) => [
        await failure(mcp.McpClient.connect(url, { wasm })),
        (await mcp.McpClient.connect(url, { wasm: '/pkg/index.wasm' })).serverInfo.name,
      ],
      [demo.url, wasm],
    );
    assert.equal(error.code, 'config');
    assert.match(error.message, explanation);
    assert.equal(name, 'demo');
  });
}

test('the other entry’s module is refused, and the right one works afterwards', { timeout: 30_000 }, async (t) => {
  const page = await openPage(t, { entry: 'index.external' });
  const [error, name] = await page.evaluate(
    async (url) => [
      await failure(mcp.McpClient.connect(url, { wasm: '/pkg/core.wasm' })),
      (await mcp.McpClient.connect(url, { wasm: '/pkg/index.wasm' })).serverInfo.name,
    ],
    demo.url,
  );
  assert.equal(error.code, 'config');
  assert.match(error.message, /another entry or version/);
  assert.equal(name, 'demo');
});

test('a service worker, which may not import lazily, validates output', { timeout: 60_000 }, async (t) => {
  const script = `
    import { McpClient } from '/pkg/index.browser.js';
    async function roll(url) {
      const warnings = [];
      const client = await McpClient.connect(url, { onWarning: (message) => warnings.push(message) });
      await client.listTools();
      return [(await client.callTool('roll_dice')).structuredContent.rolls.length, warnings];
    }
    onmessage = async ({ data, source }) => source.postMessage(await roll(data).catch(String));`;
  const page = await openPage(t, { html: script, headers: { 'content-type': 'text/javascript' } });
  const outcome = await page.evaluate(async (url) => {
    await navigator.serviceWorker.register('/worker.js', { type: 'module' });
    (await navigator.serviceWorker.ready).active.postMessage(url);
    return new Promise((resolve) => (navigator.serviceWorker.onmessage = ({ data }) => resolve(data)));
  }, demo.url);
  assert.deepEqual(outcome, [2, []]);
});
