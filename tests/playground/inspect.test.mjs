import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fromJsonSchema, inputRequired, inputResponse } from '@modelcontextprotocol/server';
import { serveDemo } from '../../examples/demo/server.ts';
import { expand } from '../../www/src/inspect/uri-template.ts';
import { said, scripted, toolNamed } from '../support/scripted.mjs';
import { call, choose, field, fillIn, press, result, sees, showTab } from './steps.mjs';
import { assertAccessible, during, openPlayground, serveOwn } from './support.mjs';

const typedJson = async (page) => JSON.parse(await field(page, 'Arguments as JSON').inputValue());

test('it lists, searches and calls the demo server’s tools across origins', async (t) => {
  const page = await openPlayground(t);
  for (const text of ['connected', '2026-07-28', 'Streamable HTTP']) await sees(page.getByRole('complementary'), text);
  const names = page.getByRole('list', { name: 'tools' }).locator('strong');
  assert.equal(await names.count(), 11);
  await field(page, 'Search tools').fill('TWO numbers');
  assert.deepEqual(await names.allTextContents(), ['add', 'multiply']);
  await call(page, 'add', { a: '25', b: '75' });
  await sees(result(page), /^100$/);
  await assertAccessible(page);
  await field(page, 'Search tools').fill('no such thing');
  await sees(page, 'Nothing matches.');
});

test('a call can be made with the keyboard alone', async (t) => {
  const page = await openPlayground(t);
  await sees(page, 'Add two numbers');
  await page.getByRole('tab', { name: 'Tools' }).focus();
  await page.keyboard.press('ArrowRight');
  await sees(page, 'demo://logo.png');
  for (const key of 'ArrowLeft Tab Tab ArrowDown Enter Tab 6 Tab 7 Enter'.split(' ')) await page.keyboard.press(key);
  await sees(result(page), /^42$/);
});

test('results are shown as an error, JSON, an image and audio', async (t) => {
  const silence = Buffer.from(
    '524946462c00000057415645666d74201000000001000100401f0000401f00000100080064617461080000008080808080808080',
    'hex',
  );
  const content = [{ type: 'audio', mimeType: 'audio/wav', data: silence.toString('base64') }];
  const own = await during(
    t,
    serveOwn((server) => server.registerTool('hum', {}, () => ({ content }))),
  );
  const page = await openPlayground(t, { demo: (await during(t, serveDemo())).url, own: own.url });
  await call(page, 'divide', { a: '1', b: '0' });
  await sees(result(page), 'tool error');
  await call(page, 'roll_dice', { count: '3' });
  assert.equal(JSON.parse(await result(page).locator('pre').textContent()).rolls.length, 3);
  await call(page, 'draw_rings', { size: '48' });
  await page.waitForFunction(() => document.querySelector('.result img')?.naturalWidth === 48);
  await page.getByRole('button', { name: /^own/ }).click();
  await call(page, 'hum');
  await page.waitForFunction(() => document.querySelector('audio')?.duration > 0);
});

test('the form and the JSON follow each other, through objects, arrays, enums and defaults', async (t) => {
  const page = await openPlayground(t);
  await choose(page, 'ship_parcel');
  await field(page, 'region').selectOption('islands');
  await press(page, 'Add address');
  await press(page, 'Add to items');
  await fillIn(page, { street: 'Quay 1', zip: '007', name: 'lemons' });
  const address = { street: 'Quay 1', zip: '007' };
  assert.deepEqual(await typedJson(page), { region: 'islands', address, items: [{ name: 'lemons', kilograms: 1 }] });
  await assertAccessible(page);

  await field(page, 'Arguments as JSON').fill(
    '{"region":"north","items":[{"name":"a"},{"name":"b","kilograms":4}],"x":1}',
  );
  assert.equal(await field(page, 'name').last().inputValue(), 'b');
  await page.getByRole('button', { name: 'Remove this item' }).first().click();
  assert.deepEqual(await typedJson(page), { region: 'north', items: [{ name: 'b', kilograms: 4 }], x: 1 });
  await press(page, 'Call');
  await sees(result(page), '1 items to the north: 13 coins.');
});

test('missing or unusable arguments are not sent', async (t) => {
  const page = await openPlayground(t);
  await call(page, 'add', { a: '1' });
  for (const [json, problem] of [
    ['{"a":', /end of JSON/],
    ['[1]', 'must be an object'],
    ['{"a":9007199254740993,"b":0}', 'would round 9007199254740993'],
  ]) {
    await call(page, 'add', { 'Arguments as JSON': json });
    await sees(page, problem);
  }
  assert.equal(await result(page).count(), 0);
});

test('a schema with references, recursion, nulls and unions gets a working form', async (t) => {
  const node = { type: 'object', properties: { label: { type: 'string' }, next: { $ref: '#/$defs/node' } } };
  const properties = {
    tree: { $ref: '#/$defs/node' },
    limit: { anyOf: [{ type: 'integer' }, { type: 'null' }], default: null },
    either: { anyOf: [{ type: 'string' }, { type: 'array' }] },
    tags: { type: 'array', items: { enum: ['red', 'blue'] } },
    loud: { type: 'boolean' },
  };
  const inputSchema = fromJsonSchema({ type: 'object', properties, required: ['tree'], $defs: { node } });
  const own = await during(
    t,
    serveOwn((server) => server.registerTool('echo', { inputSchema }, (args) => said(JSON.stringify(args)))),
  );
  const page = await openPlayground(t, { own: own.url });
  await press(page, 'Add next');
  await field(page, 'label').last().fill('two\nlines');
  await field(page, 'blue').check();
  await field(page, 'loud').selectOption('false');
  await call(page, 'echo', { limit: '0', either: '[1]' });
  const sent = { tree: { next: { label: 'two\nlines' } }, limit: 0, either: [1], tags: ['blue'], loud: false };
  assert.deepEqual(JSON.parse(await result(page).locator('pre').textContent()), sent);
});

test('malformed and endless schemas, and unknown content, leave a tool usable', async (t) => {
  const endless = { type: 'object', properties: { a: { $ref: '#' }, b: { $ref: '#' } }, required: ['a', 'b'] };
  const properties = {
    a: null,
    b: { type: 7, enum: 3, title: {} },
    c: { type: 'array', items: 1 },
    d: { $ref: '#/properties/d' },
  };
  const tools = [
    toolNamed('endless', { inputSchema: endless }),
    toolNamed('odd', { description: { a: 1 }, inputSchema: { properties, required: 1 } }),
  ];
  function any(turn) {
    turn.response.setHeader('access-control-allow-origin', '*').setHeader('access-control-allow-headers', '*');
    if (turn.method === 'OPTIONS') return turn.send(204);
    return turn.method === 'tools/call'
      ? turn.reply({ content: [{ type: 'hologram' }, { type: 'text' }] })
      : turn.behave();
  }
  const page = await openPlayground(t, { own: (await scripted(t, { tools, any })).url });
  for (const { name } of tools) {
    await call(page, name);
    await sees(result(page), 'hologram');
  }
});

test('a slow call shows progress, and cancelling it reaches the server', async (t) => {
  const cancelled = Promise.withResolvers();
  const wait = async ({ mcpReq }) => {
    mcpReq.signal.addEventListener('abort', cancelled.resolve);
    const params = { progressToken: mcpReq._meta.progressToken, progress: 2, total: 5, message: 'Working' };
    await mcpReq.notify({ method: 'notifications/progress', params });
    await cancelled.promise;
    return said('Too late');
  };
  const own = await during(
    t,
    serveOwn((server) => server.registerTool('wait', {}, wait)),
  );
  const page = await openPlayground(t, { own: own.url });
  await call(page, 'wait');
  await sees(result(page), 'Working · 2 of 5');
  await press(page, 'Cancel');
  await sees(result(page), 'cancelled');
  await cancelled.promise;
});

test('a server’s question opens a dialog, to answer, decline or dismiss', async (t) => {
  const page = await openPlayground(t);
  const dialog = page.getByRole('dialog', { name: 'demo asks' });
  await call(page, 'order_coffee');
  await sees(dialog, 'How would you like your coffee?');
  await assertAccessible(page);
  await field(dialog, 'name').fill('table 4');
  await field(dialog, 'milk').check();
  await press(dialog, 'Answer');
  await sees(result(page), 'One medium coffee with milk for table 4.');
  for (const refuse of [() => press(dialog, 'Decline'), () => dialog.press('Escape')]) {
    await press(page, 'Call');
    await refuse();
    await sees(result(page), 'No coffee, then.');
  }
});

test('a page that a server asks for opens only after consent', async (t) => {
  const ask = ({ mcpReq }) => {
    const { kind, action } = inputResponse(mcpReq.inputResponses, 'visit');
    const visit = inputRequired.elicitUrl({ message: 'Pay here', url: `${new URL(page.url()).origin}/icon.svg` });
    return kind === 'missing' ? inputRequired({ inputRequests: { visit } }) : said(`It was: ${action}`);
  };
  const own = await during(
    t,
    serveOwn((server) => server.registerTool('pay', {}, ask)),
  );
  const page = await openPlayground(t, { own: own.url });
  await call(page, 'pay');
  await sees(page.getByRole('dialog'), '/icon.svg');
  assert.equal(page.context().pages().length, 1);
  await Promise.all([page.context().waitForEvent('page'), press(page, 'Open the page')]);
  await sees(result(page), 'It was: accept');
});

test('templates and prompts complete their arguments, and resources are followed as they change', async (t) => {
  const page = await openPlayground(t);
  const suggested = (value) =>
    page.locator(`.panel:not([hidden]) option[value=${value}]:only-child`).waitFor({ state: 'attached' });
  await showTab(page, 'Prompts');
  await field(page, 'name').fill('sh');
  await suggested('shopping');
  await fillIn(page, { name: 'shopping', tone: 'grand' });
  await press(page, 'Get');
  await sees(result(page), /grand tone:\s+- flour/);

  await showTab(page, 'Resources');
  await choose(page, 'document');
  await field(page, 'name').fill('h');
  await suggested('haiku');
  await field(page, 'name').fill('haiku');
  await press(page, 'Read');
  await sees(result(page), 'Small module wakes up');
  await assertAccessible(page);

  await choose(page, 'welcome');
  await field(page, 'Read it again whenever it changes').check();
  await result(page).getByRole('heading', { name: 'Welcome' }).waitFor();
  await showTab(page, 'Tools');
  for (const name of ['welcome', 'fresh']) {
    await call(page, 'edit_document', { name, text: 'Rewritten' });
    await sees(result(page), `Saved ${name}.`);
  }
  await showTab(page, 'Resources');
  await sees(result(page), 'Rewritten');
  await sees(page, 'demo://documents/fresh');
});

test('URI templates expand with each operator', () => {
  const values = { name: 'a b/c!', path: 'x/y%20z', page: '2' };
  for (const [template, expected] of [
    ['t://{name}', 't://a%20b%2Fc%21'],
    ['t://{+path}{#name}', 't://x/y%20z#a%20b/c!'],
    ['t://h{/page,name:1}{.page}{;page}', 't://h/2/a.2;page=2'],
    ['t://h{?absent}', 't://h'],
    ['t://h{?absent,page,name}{&page}', 't://h?page=2&name=a%20b%2Fc%21&page=2'],
  ])
    assert.equal(expand(template, values), expected);
});

test('at phone width a call works and nothing overflows', async (t) => {
  const page = await openPlayground(t, undefined, { viewport: { width: 340, height: 700 } });
  await call(page, 'read_document', { name: 'x'.repeat(200) });
  await sees(result(page), 'There is no document');
  await page.getByRole('button', { name: 'Wire log' }).click();
  await assertAccessible(page);
  for (const view of ['Resources', 'Prompts', 'Chat', 'Tools']) {
    await showTab(page, view);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 340, view);
  }
});
