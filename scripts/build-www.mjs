// Bundles the playground into www/dist: static files that work from any folder of any host. Build pkg/ first.
import { rmSync } from 'node:fs';
import path from 'node:path';
import { build } from 'esbuild';
import { root } from './toolchain.mjs';

const www = path.join(root, 'www');
const outdir = path.join(www, 'dist');

rmSync(outdir, { recursive: true, force: true });
await build({
  absWorkingDir: www,
  entryPoints: ['src/main.ts', 'styles/main.css', 'index.html', 'icon.svg', 'servers.json'],
  entryNames: '[name]',
  outdir,
  loader: { '.html': 'copy', '.svg': 'copy', '.json': 'copy' },
  bundle: true,
  splitting: true,
  minify: true,
  format: 'esm',
  target: ['es2022', 'chrome123', 'firefox124', 'safari17.5'],
  // The package's glue repeats a key, when it is built without minifying.
  logOverride: { 'duplicate-object-key': 'silent' },
  banner: { js: '/*! Holds marked and @cfworker/json-schema, each under the MIT licence. */' },
});
