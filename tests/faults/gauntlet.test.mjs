import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { test } from 'node:test';
import { root } from '../../scripts/toolchain.mjs';
import { shared, withoutShared } from '../support/servers.mjs';

test('every outside case of a misbehaving server passes', { skip: withoutShared }, () => {
  const { stdout, status } = spawnSync(process.execPath, [shared('gauntlet/run.mjs')], { cwd: root, encoding: 'utf8' });
  assert.equal(status, 0, stdout);
  assert.match(stdout, /^[1-9]\d* passed, 0 failed$/m);
});
