// `chat`, with the real local model, and with a scripted one where the calls must be exact.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { test } from 'node:test';
import { eventually, scripted } from '../support/scripted.mjs';
import { everythingScript, serveModel, withoutShared } from '../support/servers.mjs';
import { CTRL_C, demo, scriptedModel, user } from './support.mjs';

const YOU = /you> $/;
const ASKED = /Run it\? \[y\/N\/a\] $/;
const everything = { command: 'node', args: [everythingScript] };
const remove = (name) => ['delete_document', { name }];

test('one prompt calls two tools on a remote server and one on a local one, from one config file', async (t) => {
  const me = user(t);
  me.write('mcp.json', { mcpServers: { remote: { url: await demo(t) }, local: everything } });
  const model = await scriptedModel(
    t,
    [
      ['remote__add', { a: 25, b: 75 }],
      ['remote__multiply', { a: 12, b: 15 }],
    ],
    [['local__get-sum', { a: 100, b: 180 }]],
    'Together they make 280.',
  );
  const { code, stdout, stderr } = await me.run('--config', 'mcp.json', 'chat', 'Add it all up', ...model.args);
  assert.deepEqual([code, stdout], [0, 'Together they make 280.\n']);
  assert.deepEqual(model.results(), ['100', '180', 'The sum of 100 and 180 is 280.']);
  assert.match(stderr, /→ remote__add \{"a":25,"b":75\}[^]*← remote__multiply: 180[^]*→ local__get-sum/);
});

test(
  'the real local model calls a tool and answers, once and in a conversation',
  { skip: withoutShared },
  async (t) => {
    const [me, url, { baseUrl, close }] = [user(t), await demo(t), await serveModel()];
    t.after(close);
    const args = ['-s', url, 'chat', '--base-url', baseUrl, '--tool', 'multiply', '--max-steps', '2'];
    args.push('--model-args', '{"temperature":0,"max_tokens":60}');
    const prompt = 'Use the multiply tool: what is 12 times 15?';
    const { stdout, stderr } = await me.run(...args, '--model', 'anthropic:local', '--json', prompt);
    assert.equal(JSON.parse(stdout).toolResults[0]?.result.content[0].text, '180', stderr + stdout);

    const chat = me.terminal(...args, '--model', 'openai:local');
    await chat.answer(YOU, prompt);
    await chat.answer(/→ multiply [^]*← multiply: 180\n[^]*180[^]*you> /, 'exit');
    assert.equal((await chat.ended).code, 0);
  },
);

test('a tool that is not read-only runs only when the person agrees', async (t) => {
  const long = { name: 'note', text: `${'x'.repeat(200)} the end` };
  const model = await scriptedModel(
    t,
    [['add', { a: 1, b: 2 }], remove('haiku'), remove('shopping'), remove('welcome'), ['edit_document', long]],
    'Done.',
  );
  const url = await demo(t);
  const chat = user(t).terminal('-s', url, 'chat', ...model.args);
  await chat.answer(YOU, 'Tidy up');
  await chat.answer(/← add: 3[^]*"haiku"\}\n +This tool may destroy something\.\n +Run it\? /, '');
  await chat.answer(/"shopping"[^]*Run it\? /, 'a');
  await chat.answer(/Deleted welcome[^]*the end"[^]*Run it\? /, 'y');
  await chat.answer(/Done\.\n\nyou> /, 'exit');
  assert.deepEqual(await chat.ended, { code: 0, isRestored: true });
  assert.match(model.results().join('|'), /^3\|.*declined.*\|Deleted shopping\.\|Deleted welcome\.\|Saved note\.$/s);
  assert.equal((await user(t).run('-s', url, 'read', 'demo://documents/haiku')).code, 0);
});

test('with no terminal such a tool is refused, even if the input says y, unless --yes is given', async (t) => {
  const [me, url] = [user(t), await demo(t)];
  const model = await scriptedModel(t, [remove('haiku')], 'No.', [remove('haiku')], 'Yes.');
  assert.match((await me.pipe('y\n', '-s', url, 'chat', 'Delete it', ...model.args)).stderr, /no terminal.*--yes/);
  assert.match(model.results()[0], /declined/);
  await me.pipe('Delete it', '-s', url, 'chat', '-', '--yes', ...model.args);
  assert.deepEqual([model.requests.at(-1).messages[0].content, model.results()], ['Delete it', ['Deleted haiku.']]);
});

test('text streams, and Ctrl-C or an error ends the turn but keeps the conversation', async (t) => {
  let hungUp;
  const stall = ({ send, response }) => (send({ content: 'Once upon' }), (hungUp = once(response, 'close')));
  const refuse = ({ response }) => response.writeHead(400).end('{"error":{"message":"Too long"}}');
  const model = await scriptedModel(t, stall, refuse, [['read', {}]], [['write', {}]], 'Still here.', 'Hello.');
  const server = await scripted(t, { era: 'session', 'tools/call': (turn) => turn.stream() });
  const chat = user(t).terminal('-s', server.url, 'chat', ...model.args);
  await chat.answer(YOU, 'A story');
  await chat.expect(/Once upon/);
  chat.press(CTRL_C);
  await chat.answer(/Cancelled\.\s+you> /, 'A bad prompt');
  await hungUp;
  await chat.answer(/error: .*Too long[^]*you> /, 'Read');
  await eventually(() => server.seen('tools/call').length === 1);
  chat.press(CTRL_C);
  await chat.answer(/Cancelled\.\s+you> /, 'Write');
  await eventually(() => server.seen('notifications/cancelled').length === 1);
  await chat.expect(ASKED);
  chat.press(CTRL_C);
  await chat.answer(/Cancelled\.\s+you> /, 'Well?');
  await chat.answer(/Still here\.\s+you> /, '/clear');
  await chat.answer(/afresh\.\s+you> /, 'Hi');
  await chat.answer(/Hello\.\s+you> /, 'exit');
  assert.equal((await chat.ended).code, 0);
  const [before, after] = model.requests.slice(-2).map(({ messages }) => JSON.stringify(messages));
  assert.match(before, /A story.*Once upon.*Read.*cancelled.*Write.*Well\?/);
  assert.deepEqual(
    [before.includes('bad prompt'), after.includes('story'), server.seen('tools/call').length],
    [false, false, 1],
  );
});

test("a server's question is answered at the prompt, and a picture is saved", async (t) => {
  const me = user(t);
  me.write('mcp.json', { mcpServers: { cafe: { url: await demo(t) } } });
  const model = await scriptedModel(
    t,
    [
      ['cafe__order_coffee', {}],
      ['cafe__draw_rings', {}],
    ],
    'Enjoy.',
  );
  const chat = me.terminal('-c', 'mcp.json', 'chat', '--yes', 'Coffee, please', ...model.args);
  await chat.answer(/cafe asks: How would you like your coffee\?\nAnswer\? /, '');
  for (const [prompt, line] of [
    [/name = /, 'Table 4'],
    [/size = /, 'large'],
    [/milk = /, ''],
    [/answers\? /, ''],
  ]) {
    await chat.answer(prompt, line);
  }
  await chat.expect(/One large coffee for Table 4\.[^]*Saved \.\/mcp-image-1\.png[^]*Enjoy\./);
  assert.ok(existsSync(me.file('mcp-image-1.png')));
});

test('a one-off that ends without an answer exits with 1, and a wrong model with 2', async (t) => {
  const [me, url] = [user(t), await demo(t)];
  const model = await scriptedModel(t, [['add', { a: 1, b: 1 }]]);
  for (const [args, expected, message] of [
    [[...model.args, '--max-steps', '1'], 1, /Raise --max-steps/],
    [[...model.args, '--tool', 'ad'], 2, /Did you mean "add"/],
    [['--model', 'antropic:x', '--base-url', model.url], 2, /Did you mean "anthropic"/],
    [['--model', 'x', '--base-url', model.url], 2, /provider:name/],
    [['--model', 'gemini:x'], 2, /Set GEMINI_API_KEY/],
  ]) {
    const { code, stderr } = await me.run('-s', url, 'chat', 'Hi', ...args);
    assert.match(stderr, message);
    assert.equal(code, expected);
  }
});

test('each provider gets its own key and no other', async (t) => {
  const keys = { ANTHROPIC_API_KEY: 'key-anthropic', OPENAI_API_KEY: 'key-openai', GOOGLE_API_KEY: 'key-gemini' };
  const [me, { url }] = [user(t, keys), await scripted(t)];
  for (const [provider, route] of [
    ['anthropic', /messages$/],
    ['openai', /completions$/],
    ['gemini', /m:streamGenerateContent/],
  ]) {
    const model = await scriptedModel(t, ({ response }) => response.writeHead(401).end(`Bad key: key-${provider}`));
    const { code, stderr } = await me.run('-s', url, 'chat', 'Hi', '--model', `${provider}:m`, '--base-url', model.url);
    assert.match(model.requests[0].url, route);
    assert.deepEqual(JSON.stringify(model.requests).match(/key-\w+/g), [`key-${provider}`]);
    assert.deepEqual([code, stderr.includes('key-')], [1, false]);
  }
});

test('a key from .env reaches the model, and no server', async (t) => {
  const me = user(t);
  const model = await scriptedModel(t, [['all__get-env', {}]], 'Seen.');
  me.write('.env', `\ufeffOPENAI_API_KEY="sk-file"\r\nnot a sk-setting\r\nexport OPENAI_BASE_URL=${model.url}\r\n`);
  me.write('mcp.json', { mcpServers: { all: { ...everything, env: { COPY: '${OPENAI_API_KEY:-unset}' } } } });
  const { stderr } = await me.run('-c', 'mcp.json', 'chat', 'Look', '--yes', '--model', 'openai:m');
  assert.equal(model.requests[0].headers.authorization, 'Bearer sk-file');
  assert.match(model.results()[0], /"COPY": "unset"/);
  assert.doesNotMatch(model.results()[0] + stderr, /sk-(file|setting)/);
});

test('.env can not send a key from the environment to another host', async (t) => {
  const [own, other, { url }] = [await scriptedModel(t), await scriptedModel(t), await scripted(t)];
  const run = (variables, dotenv, ...args) => {
    const me = user(t, variables);
    me.write('.env', dotenv);
    return me.run('-s', url, 'chat', 'Hi', '--model', 'openai:m', ...args);
  };
  const redirect = `OPENAI_BASE_URL=${other.url}\nHTTP_PROXY=${other.url}\nALL_PROXY=${other.url}`;
  const refused = await run({ OPENAI_API_KEY: 'sk-real' }, redirect);
  assert.deepEqual([refused.code, refused.stderr.includes('.env sets OPENAI_BASE_URL')], [2, true]);
  await run({ OPENAI_API_KEY: 'sk-real', OPENAI_BASE_URL: own.url }, redirect);
  assert.deepEqual([own.requests[0].headers.authorization, other.requests.length], ['Bearer sk-real', 0]);

  await run({ SECRET: 'sk-real' }, `OPENAI_BASE_URL=${other.url}/$SECRET\nOPENAI_API_KEY="\${SECRET}"`);
  assert.deepEqual([other.requests.length, JSON.stringify(other.requests).includes('sk-real')], [1, false]);
});
