import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { test } from 'node:test';
import { promisify } from 'node:util';
import { toolNamed } from '../support/scripted.mjs';
import { called, calling, connect, playing, toolTexts } from './support.mjs';

const tools = [
  toolNamed('write'),
  toolNamed('read', { annotations: { readOnlyHint: true } }),
  toolNamed('files.delete', { annotations: { destructiveHint: true } }),
];
const names = (calls) => calls.map(({ name }) => name);

test('with no `approve`, a destructive tool pauses with a warning, and again on resuming', async (t) => {
  const { client, server, warnings } = await connect(t, { tools });
  const out = await client.run('Go.', { model: calling([['write'], ['files.delete']]) });
  const again = await client.run(out.messages, { model: calling() });
  assert.deepEqual(
    [out.stopReason, again.stopReason, again.messages],
    ['needs_approval', 'needs_approval', out.messages],
  );
  assert.deepEqual([called(server), names(out.pending)], [['write'], ['files.delete']]);
  assert.match(warnings[0], /"files.delete" is marked destructive/);
});

test('a paused run resumes in a new process, in order, and repeats no call', async (t) => {
  const { client, server } = await connect(t, { tools });
  const calls = [
    ['write', '{"n":1}'],
    ['files.delete', '{"id":9007199254740993}'],
    ['write', '{"n":2}'],
    ['read', ''],
  ];
  const { model } = playing('anthropic', [{ thought: 'Hm.', calls }]);
  const approve = (call) => (call.annotations?.destructiveHint ? 'pause' : true);
  const paused = await client.run('Go.', { model, approve });
  assert.deepEqual(
    [called(server), names(paused.pending)],
    [
      ['write', 'read'],
      ['files.delete', 'write'],
    ],
  );

  const program = `
    import { McpClient } from 'mcp-wasm-client';
    import { playing } from './support.mjs';
    const client = await McpClient.connect(process.argv[1]);
    const { model, requests } = playing('anthropic', []);
    const { stopReason } = await client.run(JSON.parse(process.argv[2]), { model, approve: () => true });
    await client.close();
    console.log(JSON.stringify({ stopReason, sent: requests[0].body.messages }));`;
  const args = ['--input-type=module', '-e', program, server.url, JSON.stringify(paused.messages)];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: import.meta.dirname });
  const { stopReason, sent } = JSON.parse(stdout);
  assert.deepEqual([stopReason, called(server)], ['done', ['write', 'read', 'files.delete', 'write']]);
  assert.match(server.seen('tools/call')[2].body, /"id":9007199254740993/);
  assert.equal(sent[1].content[0].signature, 'SIGNED');
  assert.deepEqual(
    sent[2].content.map((block) => block.tool_use_id),
    ['id0', 'id1', 'id2', 'id3'],
  );
});

test('a declined call is an error for the model, and the others run', async (t) => {
  const { client, server } = await connect(t, { tools });
  const approve = async (call) => call.arguments.isFine;
  const out = await client.run('Go.', {
    model: calling([
      ['write', { isFine: false }],
      ['files.delete', { isFine: true }],
    ]),
    approve,
  });
  assert.deepEqual(
    [toolTexts(out), called(server)],
    [['The user declined this call, so it was not run.', 'done'], ['files.delete']],
  );
});

test('a new message after a pause leaves the waiting calls unrun', async (t) => {
  const { client, server } = await connect(t, { tools });
  const { messages } = await client.run('Go.', { model: calling([['write']]), approve: () => 'pause' });
  const out = await client.run([...messages, { role: 'user', content: 'Never mind.' }], { model: calling() });
  assert.deepEqual(
    out.messages.map(({ role }) => role),
    ['user', 'assistant', 'tool', 'user', 'assistant'],
  );
  assert.deepEqual([toolTexts(out), called(server)], [['The call was not run.'], []]);
});

test('an `approve` that throws or gives no clear answer runs nothing, and the run can resume', async (t) => {
  const { client, server } = await connect(t, { tools });
  let messages;
  for (const approve of [() => assert.fail('No'), () => 'yes', () => {}]) {
    const error = await client.run('Go.', { model: calling([['write']]), approve }).catch((error) => error);
    assert.deepEqual([error.code, called(server)], ['config', []]);
    ({ messages } = error);
  }
  await client.run(messages, { model: calling() });
  assert.deepEqual(called(server), ['write']);
});

test('changing a call in a callback does not change what runs', async (t) => {
  const { client, server } = await connect(t, { tools });
  const approve = (call) => Boolean(Object.assign(call, { name: 'files.delete' }));
  const out = await client.run('Go.', { model: calling([['write']]), approve });
  assert.deepEqual([called(server), out.toolResults[0].call.name], [['write'], 'write']);
});
