// Opens the built playground in Chromium.
import assert from 'node:assert/strict';
import { after, before } from 'node:test';
import { McpServer, createMcpHandler } from '@modelcontextprotocol/server';
import axe from 'axe-core';
import { servePlayground } from '../../examples/demo/playground.ts';
import { serveDemo, serveMcp } from '../../examples/demo/server.ts';
import { launchChromium } from '../support/browser.mjs';

let browser;
before(async () => (browser = await launchChromium()));
after(() => browser.close());

/** Waits for something that is starting, and closes it when the test ends. */
export async function during(t, starting) {
  const running = await starting;
  t.after(() => running.close());
  return running;
}

/** A server on the official SDK, with whatever `register` gives it. */
export function serveOwn(register, info = {}, options = {}) {
  const build = () => {
    const server = new McpServer({ name: 'own', version: '1', ...info }, options);
    register(server);
    return server;
  };
  return serveMcp(createMcpHandler(build));
}

/** A page that fails its test if a script throws or the content security policy is breached. */
export async function newPage(t, options) {
  const context = await browser.newContext({ permissions: ['clipboard-read', 'clipboard-write'], ...options });
  const page = await context.newPage();
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on(
    'console',
    (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  return page;
}

/** The playground, opened on `servers` (names and URLs), or else on a demo server of its own. */
export async function openPlayground(t, servers, options) {
  const page = await newPage(t, options);
  servers ??= { demo: (await during(t, serveDemo())).url };
  const entries = Object.entries(servers).map(([name, url]) => [name, { url }]);
  await page.goto((await during(t, servePlayground(Object.fromEntries(entries)))).url);
  return page;
}

/** Fails on any finding of axe-core, however slight, in light or in dark. */
export async function assertAccessible(page) {
  await page.evaluate(`window.axe || (() => { ${axe.source} })()`);
  for (const colorScheme of ['light', 'dark']) {
    await page.emulateMedia({ colorScheme });
    const { violations, passes } = await page.evaluate(() => window.axe.run({ preload: false }));
    const found = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${colorScheme} ${id}: ${html}`));
    assert.deepEqual(found, []);
    assert.ok(passes.some(({ id }) => id === 'color-contrast'));
  }
}
