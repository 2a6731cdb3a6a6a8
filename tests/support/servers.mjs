// Real counterparts that run as processes of their own.
import { spawn } from 'node:child_process';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { listen } from '../../examples/demo/server.ts';
import { root } from '../../scripts/toolchain.mjs';

export const everythingScript = path.join(root, 'node_modules/@modelcontextprotocol/server-everything/dist/index.js');

/** A file of the reference folder that MCP_SHARED names. Tests that need one are skipped without it. */
export const shared = (file) => process.env.MCP_SHARED && path.resolve(process.env.MCP_SHARED, file);
export const withoutShared = !process.env.MCP_SHARED && 'MCP_SHARED is not set';

export async function freePort() {
  const { url, close } = await listen(() => {});
  await close();
  return Number(new URL(url).port);
}

/** Starts a program, and waits until `readyUrl` gives a status that `isReady` accepts. */
export async function startProcess(command, args, { env, inherited = process.env, readyUrl, isReady = () => true }) {
  const child = spawn(command, args, { env: { ...inherited, ...env }, stdio: 'ignore' });
  const exited = new Promise((resolve) => child.on('close', resolve));
  while (
    !(await fetch(readyUrl).then(
      (response) => isReady(response.status),
      () => false,
    ))
  ) {
    if (child.exitCode !== null) throw new Error(`${command} exited with ${child.exitCode}`);
    await sleep(50);
  }
  return { close: () => (child.kill('SIGKILL'), exited) };
}

/** The official `server-everything`, over `streamableHttp` or `sse`. */
export async function serveEverything(mode, port) {
  port ??= await freePort();
  const origin = `http://127.0.0.1:${port}`;
  const { close } = await startProcess(
    process.execPath,
    ['--import', new URL('loopback-only.mjs', import.meta.url).href, everythingScript, mode],
    {
      env: { PORT: port },
      // One of its tools gives out its environment.
      inherited: {},
      readyUrl: origin,
    },
  );
  return { url: `${origin}/${mode === 'sse' ? 'sse' : 'mcp'}`, port, close };
}

/** A real, tiny model that speaks the OpenAI and Anthropic APIs. MCP_MODEL_URL names one that is running already. */
export async function serveModel() {
  if (process.env.MCP_MODEL_URL) return { baseUrl: process.env.MCP_MODEL_URL, close() {} };
  const origin = `http://127.0.0.1:${await freePort()}`;
  const options = { readyUrl: `${origin}/health`, isReady: (status) => status === 200 };
  const { close } = await startProcess('bash', [shared('local-model/serve'), new URL(origin).port], options);
  return { baseUrl: `${origin}/v1`, close };
}
