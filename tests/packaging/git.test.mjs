import assert from 'node:assert/strict';
import { copyFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { root } from '../../scripts/toolchain.mjs';
import { EXPECTED, folder, outcomeOf, run } from './consumer.mjs';

test('installing from a git URL into an empty project builds a working package', async (t) => {
  // A repository of the files as they are now, committed or not.
  const repository = path.join(folder, 'repository.git');
  const git = (...args) => run('git', ['--git-dir', repository, '--work-tree', root, ...args], { cwd: root });
  await run('git', ['init', '--bare', repository]);
  await git('add', '--all');
  await git('-c', 'user.name=test', '-c', 'user.email=', 'commit', '--no-gpg-sign', '--no-verify', '-qm', 'Everything');

  writeFileSync(path.join(folder, 'package.json'), '{ "type": "module" }');
  // The crate's dependencies have just been compiled there.
  const env = { CARGO_TARGET_DIR: path.resolve(root, process.env.CARGO_TARGET_DIR ?? 'target') };
  await run('npm', ['install', '--prefer-offline', `git+${pathToFileURL(repository)}`], { env });

  for (const file of ['script.js', 'exercise.js', 'check.js'])
    copyFileSync(path.join(import.meta.dirname, 'app', file), path.join(folder, file));
  assert.deepEqual(await outcomeOf(t, process.execPath, 'script.js'), EXPECTED);
});
