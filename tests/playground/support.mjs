// Opens the built playground in Chromium, and names the steps that its tests share.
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

export const press = (scope, name) => scope.getByRole('button', { name, exact: true }).click();
export const field = (scope, label) => scope.getByLabel(label, { exact: true }).filter({ visible: true });
export const showTab = (page, name) => page.getByRole('tab', { name, exact: true }).click();
export const sees = (scope, text) => scope.getByText(text).filter({ visible: true }).first().waitFor();
export const result = (page) => page.getByRole('region', { name: 'Result' });

export const choose = (page, name) =>
  page
    .getByRole('tabpanel')
    .getByRole('button')
    .filter({ has: page.getByText(name, { exact: true }) })
    .click();

export async function fillIn(scope, values) {
  for (const [label, value] of Object.entries(values)) await field(scope, label).fill(value);
}

export async function call(page, tool, values = {}) {
  await choose(page, tool);
  await fillIn(page, values);
  await press(page, 'Call');
}

/** Fills in the dialog for a new server. `more` may set the rest of it. */
export async function addServer(page, values, more) {
  await press(page, 'Add server');
  const dialog = page.getByRole('dialog');
  await fillIn(dialog, values);
  await more?.(dialog);
  await press(dialog, 'Connect');
}

/** All the text of the wire log, with every row opened. */
export const wireText = (page) =>
  page.getByRole('region', { name: 'Wire log' }).evaluate(async (log) => {
    for (const row of log.querySelectorAll('details')) row.open = true;
    while (log.querySelector('.exchange:empty')) await new Promise(requestAnimationFrame);
    return log.textContent;
  });

export const storedText = (page) => page.evaluate(() => JSON.stringify([{ ...localStorage }, { ...sessionStorage }]));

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
