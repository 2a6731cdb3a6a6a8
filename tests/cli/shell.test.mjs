// `shell`, and a server's questions, through a pseudo-terminal.
import assert from 'node:assert/strict';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { test } from 'node:test';
import { asEvent, said, scripted } from '../support/scripted.mjs';
import { everythingScript } from '../support/servers.mjs';
import { CTRL_C, CTRL_D, UP, demo, recordingBrowser, user } from './support.mjs';

const PROMPT = /mcp> $/;

test('a picked tool asks for each argument with its type, description and default', async (t) => {
  const shell = user(t).terminal('-s', await demo(t), 'shell');
  await shell.answer(/Demo server[^]* 1 add a b +Add two numbers[^]*mcp> /, '1');
  await shell.answer(/a \(number, required\)\n +a = /, '');
  await shell.answer(/a is required\.\n +a = /, 'ten');
  await shell.answer(/a takes number, not "ten"\.\n +a = /, '25');
  await shell.answer(/b = /, '75');
  await shell.answer(/\n100\nmcp> /, 'roll_dice');
  await shell.answer(/count \(integer, default 2\)\n +count = /, '101');
  await shell.answer(/maximum of 100\.\n +count = /, '');
  await shell.answer(/sides = /, '');
  await shell.answer(/"rolls":\[\d,\d\][^]*mcp> /, 'edit_document text="two words"');
  await shell.answer(/The name of a document, such as welcome\n +name = /, 'note');
  await shell.answer(/Saved note\.\nmcp> /, 'read demo://documents/note');
  await shell.answer(/\ntwo words\nmcp> /, 'ship_parcel');
  await shell.answer(/region = /, 'so\t');
  await shell.answer(/Fill it in\? \[y\/N\] /, 'y');
  await shell.answer(/address\.street = /, '""');
  await shell.answer(/address\.zip = /, '01234');
  await shell.answer(/items = /, '');
  await shell.answer(/0 items to the south[^]*mcp> /, 'exit');
  assert.deepEqual(await shell.ended, { code: 0, isRestored: true });
});

test('Tab completes tools, keys, values and addresses, and history outlives the shell', async (t) => {
  const [me, url] = [user(t), await demo(t)];
  const shell = me.terminal('-s', url, 'shell');
  await shell.answer(PROMPT, 'read demo://documents/sho\t');
  await shell.answer(/olive oil\nmcp> /, 'ship\t re\tis\t');
  await shell.answer(/to the islands[^]*mcp> /, ' add a=4242 b=1');
  await shell.expect(/4243\nmcp> /);
  shell.press(CTRL_D);
  await shell.ended;
  const history = me.file('.local/state/mcp-client/shell-history');
  assert.deepEqual([statSync(history).mode & 0o777, readFileSync(history, 'utf8').includes('4242')], [0o600, false]);
  const next = me.terminal('-s', url, 'shell');
  await next.answer(PROMPT, UP);
  await next.expect(/to the islands/);
});

test('an error or Ctrl-C ends the command, not the shell', async (t) => {
  const shell = user(t).terminal('-s', await demo(t), 'shell');
  await shell.answer(PROMPT, 'divde');
  await shell.answer(/Did you mean "divide"\?\nmcp> /, 'divide --help');
  await shell.answer(/Divide a by b[^]*b \(number, required\)\nmcp> /, 'count_slowly steps=100');
  await shell.expect(/Step \d/);
  shell.press(CTRL_C);
  await shell.answer(/Cancelled\.\nmcp> /, 'add');
  await shell.expect(/a = /);
  shell.press(CTRL_C);
  await shell.answer(/Cancelled\.\nmcp> /, 'multiply a=6 b=7');
  await shell.answer(/\n42\nmcp> /, 'exit');
  assert.equal((await shell.ended).code, 0);
});

test('lines that are typed ahead are not lost', async (t) => {
  const shell = user(t).terminal('-s', await demo(t), 'shell');
  await shell.answer(PROMPT, 'add\r20\r22\rmultiply a=9 b=9\rexit');
  await shell.expect(/\n42\n[^]*\n81\n/);
  assert.equal((await shell.ended).code, 0);
});

test('piped lines run over one connection, and a failed one shows in the exit code', async (t) => {
  const lines = '# sums\nadd a=1 b=2\nadd a=1\n\nmultiply a=2 b=4\n';
  const { code, stdout, stderr } = await user(t).pipe(lines, '-s', await demo(t), 'shell');
  assert.deepEqual([code, stdout], [1, '3\n8\n']);
  assert.match(stderr, /needs b=<number>/);
});

test('a question can be answered, corrected or declined', async (t) => {
  const shell = user(t).terminal('-s', await demo(t), 'shell');
  await shell.answer(PROMPT, 'order_coffee');
  await shell.answer(/asks: How would you like your coffee\?\nAnswer\? /, '');
  for (const [name, send] of [
    ['Mistake', 'n'],
    ['Table 4', 'y'],
  ]) {
    await shell.answer(/Who is it for\?\n +name = /, name);
    await shell.answer(/small \| medium \| large, default "medium"\)\n +size = /, '');
    await shell.answer(/milk = /, 'yes');
    await shell.answer(/Send these answers\? /, send);
  }
  await shell.answer(/One medium coffee with milk for Table 4\.\nmcp> /, 'order_coffee');
  await shell.answer(/Answer\? /, 'n');
  await shell.expect(/No coffee, then\./);
});

test('server-everything, of the older era, gets its question answered too', async (t) => {
  const call = user(t).terminal('-s', everythingScript, 'call', 'trigger-elicitation-request');
  await call.answer(/Answer\? /, 'y');
  await call.answer(/name = /, 'Table 4');
  while ((await call.expect(/\n {2}\w+ = |Send these answers/))[0].endsWith('= ')) call.press('\r');
  call.press('y\r');
  await call.expect(/Name: Table 4/);
  assert.equal((await call.ended).code, 0);
});

test('O8: an address that a server asks to visit is shown, and opened only with consent', async (t) => {
  const me = user(t);
  const [opened, address] = [recordingBrowser(me), 'http://127.0.0.1/pay?a=1&b=2'];
  const shell = me.terminal('-s', everythingScript, 'shell');
  await shell.answer(PROMPT, `trigger-url-elicitation url=${address}`);
  await shell.answer(/pay\?a=1&b=2\n +The site is 127\.0\.0\.1\nOpen it in your browser\? /, '');
  await shell.answer(/declined[^]*mcp> /, UP);
  assert.ok(!existsSync(me.file('browser.log')));
  await shell.answer(/browser\? /, 'y');
  assert.deepEqual(await opened(), [address]);
  await shell.answer(/finished there\? /, '');
  await shell.expect(/accept/);
});

test('a question that the server withdraws does not swallow the next command', async (t) => {
  let withdraw;
  const params = { message: 'Sure?', requestedSchema: { type: 'object', properties: {} } };
  const ask = (turn) => {
    turn.stream().write(asEvent({ jsonrpc: '2.0', id: 'q', method: 'elicitation/create', params }));
    const notice = { jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: 'q' } };
    withdraw = () => turn.response.end(asEvent(notice) + asEvent(turn.answer(said('Never mind.'))));
  };
  const { url } = await scripted(t, { era: 'session', 'tools/call': ask });
  const shell = user(t).terminal('-s', url, 'shell');
  await shell.answer(PROMPT, 'write');
  await shell.expect(/Agree\? \[y\/N\] /);
  withdraw();
  await shell.answer(/no longer open\. Press Enter\./, '');
  await shell.answer(PROMPT, 'exit');
  assert.deepEqual([(await shell.ended).code, shell.text().includes('Never mind.')], [0, true]);
});

test('with no terminal, a question fails the call and says why', async (t) => {
  const { code, stderr } = await user(t).run('-s', await demo(t), 'call', 'order_coffee');
  assert.match(stderr, /terminal/);
  assert.equal(code, 1);
});
