import assert from 'node:assert/strict';
import { test } from 'node:test';
import { McpClient } from 'mcp-wasm-client';
import { serveDemo } from '../../examples/demo/server.ts';
import { serveModel, withoutShared } from '../support/servers.mjs';
import { card, conversation, say, serveScript, useModel } from './chat-support.mjs';
import { field, press, sees, showTab, storedText, wireText } from './steps.mjs';
import { assertAccessible, during, openPlayground } from './support.mjs';

const deleting = (name) => ({ name: 'demo__delete_document', arguments: { name } });

test('a chat waits for approval, runs what is approved and not what is denied', async (t) => {
  const demo = await during(t, serveDemo());
  const client = await during(t, McpClient.connect(demo.url));
  const exists = async (name) => !(await client.callTool('read_document', { name })).isError;
  const reading = { name: 'demo__read_document', arguments: { name: 'haiku' } };
  const model = await during(
    t,
    serveScript([[reading], [deleting('haiku')], [deleting('shopping')], ['One is gone.']]),
  );
  const page = await openPlayground(t, { demo: demo.url });
  await useModel(page, model.url);
  await assertAccessible(page);
  await say(page, 'Tidy up');

  await sees(card(page, 'demo__read_document'), 'Small module wakes up');
  await sees(card(page, 'demo__delete_document'), 'needs approval');
  await assertAccessible(page);
  assert.equal(await exists('haiku'), true);
  await press(page, 'Approve');
  await sees(conversation(page), 'Deleted haiku.');
  await press(page, 'Deny');
  await sees(conversation(page), '2,400 tokens in, 80 out');
  await sees(card(page, 'demo__delete_document'), /^denied$/);
  assert.deepEqual([await exists('haiku'), await exists('shopping')], [false, true]);
});

test('Markdown shows as it streams, Stop ends the request, and the chat goes on', async (t) => {
  const start = ['# Plan\n\n- **bo', 'ld**\n- `a < b`\n\n| x | y |\n|---|--:|\n| 1 | 2 |\n', new Promise(() => {})];
  const model = await during(t, serveScript([start, [deleting('haiku')], ['Again'], ['Fresh']]));
  const page = await openPlayground(t);
  await useModel(page, model.url, { 'System prompt': 'Be brief' });
  await say(page, 'First');
  await conversation(page).getByRole('cell', { name: '2' }).waitFor();
  assert.deepEqual(await conversation(page).locator('h3, li strong, li code').allTextContents(), [
    'Plan',
    'bold',
    'a < b',
  ]);
  await press(page, 'Stop');
  await model.requests[0].closed;

  await say(page, 'Second');
  await sees(conversation(page), 'needs approval');
  await press(page, 'Stop');
  await say(page, 'Third');
  await sees(conversation(page), 'Again');
  await sees(card(page, 'demo__delete_document'), /^stopped$/);
  assert.equal(await page.getByRole('button', { name: 'Approve' }).count(), 0);

  await press(page, 'New chat');
  await say(page, 'Fourth');
  await sees(conversation(page), 'Fresh');
  const said = ({ messages }) => messages.filter(({ role }) => /system|user/.test(role)).map(({ content }) => content);
  assert.deepEqual(model.requests.slice(2).map(said), [
    ['Be brief', 'First', 'Second', 'Third'],
    ['Be brief', 'Fourth'],
  ]);
});

test('the model is offered the ticked tools of every server, and their progress and questions show', async (t) => {
  const [one, two] = await Promise.all([during(t, serveDemo()), during(t, serveDemo())]);
  const counting = { name: 'one__count_slowly', arguments: { steps: 100, delayMs: 300 } };
  const model = await during(t, serveScript([[{ name: 'two__order_coffee', arguments: {} }], [counting]]));
  const page = await openPlayground(t, { one: one.url, two: two.url });
  await useModel(page, model.url);
  await press(page, 'None');
  await page.getByRole('group', { name: 'one' }).getByLabel('count_slowly').check();
  await page.getByRole('group', { name: 'two' }).getByLabel('order_coffee').check();
  await field(page, 'Ask for approval').selectOption('never');
  await say(page, 'Go');
  await press(page.getByRole('dialog', { name: 'two asks' }), 'Decline');
  await sees(card(page, 'one__count_slowly'), /\d of 100/);
  assert.deepEqual(
    model.requests[0].tools.map((tool) => tool.function.name),
    ['one__count_slowly', 'two__order_coffee'],
  );
});

test('a key goes to its provider alone, and is kept only on request', async (t) => {
  const model = await during(t, serveScript([404]));
  const page = await openPlayground(t, {});
  await useModel(page, model.url, { 'API key': 'SECRET-key-1' });
  await say(page, 'Hello');
  await sees(page.getByRole('alert'), 'No such model');
  assert.equal(model.requests[0].headers.authorization, 'Bearer SECRET-key-1');
  assert.doesNotMatch((await wireText(page)) + (await storedText(page)), /SECRET/);
  await field(page, 'Provider').selectOption('gemini');
  assert.equal(await field(page, 'API key').inputValue(), '');

  const keep = field(page, 'Keep the key here, unencrypted');
  await field(page, 'Provider').selectOption('compatible');
  await keep.check();
  await page.reload();
  await showTab(page, 'Chat');
  assert.equal(await field(page, 'API key').inputValue(), 'SECRET-key-1');
  await keep.uncheck();
  assert.doesNotMatch(await storedText(page), /SECRET/);
});

for (const provider of ['compatible', 'anthropic']) {
  test(`a real model adds 25 and 75 with the tool, as ${provider}`, { skip: withoutShared }, async (t) => {
    const { baseUrl } = await during(t, serveModel());
    const page = await openPlayground(t);
    page.setDefaultTimeout(240_000);
    await useModel(page, baseUrl, {}, provider);
    await press(page, 'None');
    await field(page, 'add').check();
    await say(page, 'What is 25 + 75? Use the tool.');
    await conversation(page)
      .getByText(/tokens in/)
      .or(page.getByRole('alert'))
      .waitFor();
    assert.equal(await card(page, 'demo__add').locator('pre').last().textContent({ timeout: 1000 }), '100');
    assert.match(await conversation(page).locator('.markdown').last().textContent(), /100/);
  });
}
