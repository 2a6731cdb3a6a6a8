// Runtimes outside the browser.
import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { describe, test } from 'node:test';
import { Miniflare, convertV4MiniflareOptions } from 'miniflare';
import { cache, output, useConda } from '../../scripts/toolchain.mjs';
import { EXPECTED, demoUrl, folder, outcomeOf, run } from './consumer.mjs';
import { runTool, tool } from './project.mjs';

/** A program of one major version: the first such on the path, or else conda-forge's. */
function find(name, major, condaName = name) {
  const { PATH } = process.env;
  const candidates = PATH.split(path.delimiter).map((entry) => path.join(entry, name));
  const found = candidates.find((program) => output(program, ['--version']).match(/\d+/)?.[0] === `${major}`);
  if (found) return found;
  assert.ok(useConda(`${name}-${major}`, [`${condaName}=${major}`]), `Install ${name} ${major}, or micromamba.`);
  process.env.PATH = PATH;
  return path.join(cache, `${name}-${major}`, 'bin', name);
}

const SCRIPTS = [
  ['Node 20, by import', ['node', 20, 'nodejs'], ['script.js']],
  ['Node 24, by import', ['node', 24, 'nodejs'], ['script.js']],
  ['Node 24, by require', ['node', 24, 'nodejs'], ['script.cjs']],
  ['Deno, with leave to reach loopback only', ['deno', 2], ['run', '--allow-net=127.0.0.1', 'script.js']],
  ['Bun', ['bun', 1], ['--no-install', 'script.js']],
];

describe('runtimes', () => {
  for (const [name, wanted, args] of SCRIPTS) {
    test(name, async (t) => {
      const program = find(...wanted);
      t.diagnostic(output(program, ['--version']).split('\n')[0]);
      assert.deepEqual(await outcomeOf(t, program, ...args), EXPECTED);
    });
  }

  test('Node, from one CommonJS file that esbuild has bundled', async (t) => {
    await run(tool('.bin/esbuild'), ['script.js', '--bundle', '--platform=node', '--outfile=bundle.cjs']);
    assert.deepEqual(await outcomeOf(t, process.execPath, 'bundle.cjs'), EXPECTED);
  });

  test('require.resolve finds every entry and both modules', () => {
    const { resolve } = createRequire(path.join(folder, 'package.json'));
    const subpaths = ['', '/core', '/external', '/core/external', '/index.wasm', '/core.wasm'];
    assert.deepEqual(
      subpaths.map((subpath) => path.basename(resolve(`mcp-wasm-client${subpath}`))),
      ['index.node.js', 'core.node.js', 'index.external.js', 'core.external.js', 'index.wasm', 'core.wasm'],
    );
  });

  test('B2, B4, B7: a Worker that wrangler has built, in workerd with no nodejs_compat', async (t) => {
    const cwd = path.join(folder, 'edge');
    await runTool('wrangler/bin/wrangler.js', ['deploy', '--dry-run', '--outdir', 'dist'], { cwd });
    const modulesRoot = path.join(cwd, 'dist');
    const binaries = readdirSync(modulesRoot).filter((file) => file.endsWith('.wasm'));
    const modules = [
      { type: 'ESModule', path: path.join(modulesRoot, 'index.js') },
      ...binaries.map((file) => ({ type: 'CompiledWasm', path: path.join(modulesRoot, file) })),
    ];
    const offline = { host: '127.0.0.1', cf: false, telemetry: { enabled: false } };
    const worker = new Miniflare(
      convertV4MiniflareOptions({ ...offline, compatibilityDate: '2026-12-01', modulesRoot, modules }),
    );
    t.after(() => worker.dispose());
    const response = await worker.dispatchFetch('http://worker.test', { method: 'POST', body: await demoUrl(t) });
    assert.deepEqual(await response.json(), EXPECTED);
  });
});
