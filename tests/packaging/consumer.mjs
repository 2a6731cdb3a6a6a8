// What it takes to be a user of the package: a folder outside the checkout, commands to run there, and a server to call.
import { execFile } from 'node:child_process';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { promisify } from 'node:util';
import { serveDemo } from '../../examples/demo/server.ts';

const inBoth = { isListed: true, sum: '100', rolls: 3, warnings: [] };
/** What app/check.js must give everywhere. */
export const EXPECTED = {
  full: { ...inBoth, spoiled: 'invalid_output' },
  core: { ...inBoth, spoiled: 'unchecked' },
  loop: '180',
};

export const folder = realpathSync(mkdtempSync(path.join(tmpdir(), 'mcp-wasm-client-')));
process.on('exit', () => rmSync(folder, { recursive: true, force: true }));

/** No tool reports home or looks for updates. */
export const QUIET = {
  DENO_NO_UPDATE_CHECK: '1',
  DO_NOT_TRACK: '1',
  NEXT_TELEMETRY_DISABLED: '1',
  NO_COLOR: '1',
  WRANGLER_HIDE_BANNER: 'true',
  WRANGLER_SEND_ERROR_REPORTS: 'false',
  WRANGLER_SEND_METRICS: 'false',
  WRANGLER_WRITE_LOGS: 'false',
  npm_config_audit: 'false',
  npm_config_fund: 'false',
  npm_config_update_notifier: 'false',
};

/** Runs a program, in `folder` by default, and gives what it printed. A failure carries that too. */
export function run(program, args, { cwd = folder, env } = {}) {
  return promisify(execFile)(program, args, { cwd, env: { ...process.env, ...QUIET, ...env } }).catch((error) => {
    throw new Error(error.message + error.stdout);
  });
}

/** The URL of a demo server that lasts as long as the test. */
export async function demoUrl(context) {
  const { url, close } = await serveDemo();
  context.after(close);
  return url;
}

/** Runs app/check.js through a command that prints its outcome, and nothing else. */
export async function outcomeOf(context, program, ...args) {
  const { stdout, stderr } = await run(program, [...args, await demoUrl(context)]);
  return stderr || JSON.parse(stdout);
}
