// Runs Workers in the real runtime, offline and with no nodejs_compat.
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { build } from 'esbuild';
import { Miniflare, convertV4MiniflareOptions } from 'miniflare';
import { root } from '../../scripts/toolchain.mjs';

async function workerFrom({ entry, ...options }) {
  const { outputFiles } = await build({
    entryPoints: [path.join(root, entry)],
    bundle: true,
    format: 'esm',
    conditions: ['workerd', 'worker', 'browser'],
    external: ['*.wasm'],
    logLevel: 'error',
    write: false,
  });
  const modules = [
    { type: 'ESModule', path: path.join(root, 'index.js'), contents: outputFiles[0].text },
    {
      type: 'CompiledWasm',
      path: path.join(root, 'index.wasm'),
      contents: readFileSync(path.join(root, 'pkg/index.wasm')),
    },
  ];
  return { compatibilityDate: '2026-12-01', modulesRoot: root, modules, ...options };
}

/** Serves the first of `workers` on loopback until test `t` ends. `logs` has what the runtime and the Workers print. */
export async function serveWorkers(t, ...workers) {
  const logs = [];
  const miniflare = new Miniflare(
    convertV4MiniflareOptions({
      host: '127.0.0.1',
      cf: false,
      telemetry: { enabled: false },
      handleStructuredLogs: ({ message }) => logs.push(message),
      workers: await Promise.all(workers.map(workerFrom)),
    }),
  );
  t.after(() => miniflare.dispose());
  return { url: (await miniflare.ready).origin, logs };
}
