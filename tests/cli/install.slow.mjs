// Installs the last commit as a user would. It compiles the crate, so it is kept out of the quick suite.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import path from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { root } from '../../scripts/toolchain.mjs';
import { everythingScript } from '../support/servers.mjs';
import { demo, targetFolder, user } from './support.mjs';

test('installed with cargo install --git, the command runs outside the checkout', async (t) => {
  const prefix = user(t);
  const commit = execFileSync('git', ['rev-parse', 'HEAD'], { cwd: root, encoding: 'utf8' }).trim();
  const source = ['--git', pathToFileURL(root).href, '--rev', commit, 'mcp-wasm-client'];
  // Cargo takes any build of this crate in its target folder for the commit's, and moves the command out of there.
  // So the install has a folder of its own, in which only the dependencies are kept.
  const target = ['--target-dir', path.join(targetFolder, 'install')];
  execFileSync('cargo', ['clean', '--package', 'mcp-wasm-client', ...target], { cwd: root, stdio: 'ignore' });
  const options = ['--features', 'cli', '--locked', '--debug', '--color', 'never', '--root', prefix.home, ...target];
  const { status, stderr } = spawnSync('cargo', ['install', ...source, ...options], {
    cwd: prefix.home,
    encoding: 'utf8',
  });
  assert.equal(status, 0, stderr);
  assert.match(stderr, /Compiling mcp-wasm-client/);

  const me = user(t, {}, prefix.file('bin/mcp-client'));
  assert.match((await me.run('--version')).stdout, /^mcp-client \d+\.\d+\.\d+/);
  assert.equal((await me.run('--server', await demo(t), 'call', 'add', 'a=25', 'b=75')).stdout, '100\n');
  assert.equal((await me.run('--server', everythingScript, 'call', 'echo', 'message=hi')).stdout, 'Echo: hi\n');
});
