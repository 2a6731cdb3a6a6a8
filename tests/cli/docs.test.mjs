// Runs the commands of docs/cli.md, with local servers in place of its addresses.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { demo, demoScript, scriptedModel, user } from './support.mjs';

const manual = readFileSync(new URL('../../docs/cli.md', import.meta.url), 'utf8');

test('every command in the manual succeeds and prints something', async (t) => {
  const [url, model] = [await demo(t), await scriptedModel(t, '180')];
  const blocks = [...manual.matchAll(/```sh\n([^]*?)```/g)].map(([, block]) => block);
  assert.ok(blocks.length > 0);
  for (const block of blocks) {
    const local = block
      .replaceAll('https://example.com/mcp', url)
      .replaceAll('http://localhost:11434/v1', model.url)
      .replaceAll('examples/demo/stdio.ts', demoScript);
    const { code, stdout, stderr } = await user(t).bash(local);
    assert.deepEqual([code, stdout.length > 0], [0, true], block + stderr);
  }
});

test('the manual and --help have the same options', async (t) => {
  const helps = await Promise.all(['call', 'chat', 'login'].map((command) => user(t).run(command, '--help')));
  const flags = (text) => [...new Set(text.match(/(?<![-\w])--[a-z][a-z-]+/g))].toSorted();
  const documented = flags(`${manual.replace(/`cargo install.*`/, '')} --help`);
  assert.deepEqual(flags(helps.map(({ stdout }) => stdout).join('')), documented);
});
