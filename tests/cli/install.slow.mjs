// Installs the last commit as a user would. It compiles the crate, so it is kept out of the quick suite.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { root } from '../../scripts/toolchain.mjs';
import { everythingScript } from '../support/servers.mjs';
import { demo, targetFolder, user } from './support.mjs';

test('installed with cargo install --git, the command runs outside the checkout', async (t) => {
  const prefix = user(t);
  const commit = execFileSync('git', ['rev-parse', 'HEAD'], { cwd: root, encoding: 'utf8' }).trim();
  const source = ['--git', pathToFileURL(root).href, '--rev', commit, 'mcp-wasm-client'];
  const quickly = ['--debug', '--target-dir', targetFolder];
  execFileSync('cargo', ['install', ...source, '--features', 'cli', '--locked', '--root', prefix.home, ...quickly], {
    cwd: prefix.home,
    stdio: ['ignore', 'ignore', 'inherit'],
  });

  const me = user(t, {}, prefix.file('bin/mcp-client'));
  assert.match((await me.run('--version')).stdout, /^mcp-client \d+\.\d+\.\d+/);
  assert.equal((await me.run('--server', await demo(t), 'call', 'add', 'a=25', 'b=75')).stdout, '100\n');
  assert.equal((await me.run('--server', everythingScript, 'call', 'echo', 'message=hi')).stdout, 'Echo: hi\n');
});
