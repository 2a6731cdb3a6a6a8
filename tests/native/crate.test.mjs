// The crate as its users meet it: its examples, its dependencies, and as a part of their own wasm module.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { after, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { listen, serveDemo } from '../../examples/demo/server.ts';
import { root } from '../../scripts/toolchain.mjs';
import { exampleProgram, targetFolder } from '../support/native-client.mjs';
import { asEvent } from '../support/scripted.mjs';
import { everythingScript } from '../support/servers.mjs';
import { folderFor } from './support.mjs';

const printed = async (program, ...args) => (await promisify(execFile)(program, args, { cwd: root })).stdout;
const example = (name, ...args) => printed(exampleProgram(name), ...args);
const cargo = (line, ...args) => printed('cargo', ...line.split(' '), ...args);

const demo = await serveDemo();
after(demo.close);

for (const target of [
  'x86_64-unknown-linux-gnu',
  'aarch64-apple-darwin',
  'x86_64-pc-windows-msvc',
  'wasm32-unknown-unknown',
]) {
  test(`no feature brings in tokio on ${target}`, async () => {
    const tree = await cargo('tree --all-features --edges normal --prefix none --target', target);
    assert.match(tree, /^futures /m);
    assert.doesNotMatch(tree, /tokio/);
  });
}

test('one example runs under futures::executor and on a tokio runtime, over stdio and HTTP', async () => {
  for (const args of [[], [demo.url]])
    assert.equal(await example('any_executor', ...args), 'futures: 100\ntokio: 42\n');
});

test('arguments and results are typed through serde', async () => {
  const [first, second, third, total] = (await example('typed_call')).match(/\d+/g).map(Number);
  assert.equal(first + second + third, total);
});

test('the loop runs on a hub of a local and a remote server', async (t) => {
  const config = path.join(folderFor(t), 'mcp.json');
  const mcpServers = { far: { url: demo.url }, near: { command: 'node', args: [everythingScript] } };
  writeFileSync(config, JSON.stringify({ mcpServers }));
  const call = (index, name, args) => ({
    index,
    id: `call_${index}`,
    function: { name, arguments: JSON.stringify(args) },
  });
  const calls = [call(0, 'far__multiply', { a: 12, b: 15 }), call(1, 'near__echo', { message: 'hi' })];
  // It asks for both tools, and then repeats their results.
  const model = await listen(async (request, response) => {
    const results = JSON.parse(await text(request)).messages.filter(({ role }) => role === 'tool');
    const choice = results.length
      ? { delta: { content: results.map(({ content }) => content).join(' & ') }, finish_reason: 'stop' }
      : { delta: { tool_calls: calls }, finish_reason: 'tool_calls' };
    response
      .writeHead(200, { 'content-type': 'text/event-stream' })
      .end(`${asEvent({ choices: [choice] })}data: [DONE]\n\n`);
  });
  t.after(model.close);
  const lines = (await example('tool_loop', config, model.url, 'scripted', 'Go')).trim().split('\n');
  assert.deepEqual(lines.toSorted(), ['"180 & Echo: hi"', 'far__multiply gave "180"', 'near__echo gave "Echo: hi"']);
});

test("it works inside someone else's wasm crate, and adds no exports to it", async (t) => {
  const [crate, folder] = [path.join(import.meta.dirname, 'consumer'), folderFor(t)];
  // The same wasm-bindgen as the tool that writes the glue.
  copyFileSync(path.join(root, 'Cargo.lock'), path.join(crate, 'Cargo.lock'));
  await cargo(
    'build --target wasm32-unknown-unknown --manifest-path',
    path.join(crate, 'Cargo.toml'),
    '--target-dir',
    targetFolder,
  );
  await cargo(
    'run --release --package bindgen -- glue',
    path.join(targetFolder, 'wasm32-unknown-unknown/debug/consumer.wasm'),
    folder,
  );
  writeFileSync(path.join(folder, 'package.json'), '{ "type": "module" }');
  const glue = await import(pathToFileURL(path.join(folder, 'glue.js')));
  assert.deepEqual(
    Object.keys(glue).filter((name) => !name.startsWith('__wbg')),
    ['default', 'initSync', 'roll'],
  );
  glue.initSync({ module: readFileSync(path.join(folder, 'glue_bg.wasm')) });
  assert.equal((await glue.roll(demo.url, 5)).length, 5);
});
