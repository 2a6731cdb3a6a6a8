// What the tests of the native build share.
import { execFileSync } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { connectFor } from '../servers/support.mjs';
import { Bridge, McpClient } from '../support/native-client.mjs';

export const unixOnly = { skip: process.platform === 'win32' && 'needs a Unix shell and signals' };
export const unrulyScript = path.join(import.meta.dirname, 'servers/unruly.mjs');

export const connect = (t, options) => connectFor(t, McpClient, options);
export const unruly = (t, habits = [], options = {}) => connect(t, { script: unrulyScript, args: habits, ...options });

/** Calls a tool of the unruly server, which answers in JSON. */
export const ask = async (client, ...call) => JSON.parse((await client.callTool(...call)).content[0].text);

export function folderFor(t) {
  const folder = realpathSync(mkdtempSync(path.join(tmpdir(), 'mcp native é ')));
  t.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** A native process with an environment of its own, for the length of a test. */
export function bridgeFor(t, env, spawnOptions) {
  const bridge = new Bridge(env, spawnOptions);
  t.after(() => bridge.process.stdin.end());
  return bridge;
}

/** The ids of the running processes in a group. */
export function membersOf(group) {
  const rows = execFileSync('ps', ['-A', '-o', 'pid=,pgid=,stat='], { encoding: 'utf8' }).trim().split('\n');
  return rows
    .map((row) => row.trim().split(/\s+/))
    .filter(([, pgid, state]) => Number(pgid) === group && !state.startsWith('Z'))
    .map(([pid]) => Number(pid));
}
