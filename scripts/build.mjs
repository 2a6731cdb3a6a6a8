// Builds pkg/ from the crate and pkg-template/. `--quick` skips the slow optimisers and `/core`.
import { createHash } from 'node:crypto';
import { appendFileSync, copyFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { deflateRawSync } from 'node:zlib';
import { ensurePackages, ensureRust, root, run, WASM_TARGET } from './toolchain.mjs';

const isQuick = process.argv.includes('--quick');
const target = path.resolve(root, process.env.CARGO_TARGET_DIR ?? 'target');
const pkg = path.join(root, 'pkg');
const ENTRIES = { index: 'js,default', ...(!isQuick && { core: 'js' }) };
const RUNTIMES = ['node', 'browser', 'workerd', 'edge-light', 'external'];
/** Elsewhere the validator is inlined, as service workers and Vite 7's workers can't load a further chunk. */
const WITH_CHUNKS = ['node', 'workerd'];

/** In wasm a panic only traps, so its text and the code that formats it would never be seen. */
const WITHOUT_PANIC_TEXT = [
  '-Zunstable-options',
  '-Cpanic=immediate-abort',
  '-Zfmt-debug=none',
  '-Zlocation-detail=none',
];
/** Few values cross as a `JsValue`, and wasm-bindgen's table for those is smaller in JavaScript. */
const WITHOUT_EXTERNREF = '-Ctarget-feature=-reference-types';
const STD_FOR_SIZE = ['-Zbuild-std=std,panic_abort', '-Zbuild-std-features=optimize_for_size'];
const LLVM_FOR_SIZE = [
  // In wasm, keeping a value for later takes more code than getting it again.
  '-Cllvm-args=-enable-pre=false',
  '-Cllvm-args=-disable-machine-cse',
  '-Cpasses=mergefunc',
];

ensureRust();
ensurePackages();
const esbuild = await import('esbuild');

/** @param {string[]} args @param {import('node:child_process').SpawnSyncOptions} [options] */
const bindgen = (args, options) =>
  run('cargo', ['run', '--quiet', '--release', '--package', 'bindgen', '--', ...args], options);

const MARK_LENGTH = 8;

/** The name of an empty custom section, by which the glue knows its own module. @param {string} folder */
const markOf = (folder) => readFileSync(path.join(folder, 'stamp'), 'utf8').slice(0, MARK_LENGTH);

/** Runs Cargo, and gives the module. @param {string} features */
function buildCrate(features) {
  const profile = isQuick ? 'wasm-quick' : 'wasm';
  const flags = ['-Clink-arg=-zstack-size=262144', ...(isQuick ? [] : [...WITHOUT_PANIC_TEXT, WITHOUT_EXTERNREF])];
  // The flags for size are unstable, which is why the version of Rust is pinned.
  const env = { ...process.env, RUSTC_BOOTSTRAP: '1', CARGO_ENCODED_RUSTFLAGS: flags.join('\x1f') };
  const selection = ['--lib', '--crate-type=cdylib', '--no-default-features', `--features=${features}`];
  run(
    'cargo',
    [
      'rustc',
      ...selection,
      `--profile=${profile}`,
      `--target=${WASM_TARGET}`,
      ...(isQuick ? [] : STD_FOR_SIZE),
      '--',
      ...LLVM_FOR_SIZE,
    ],
    { env },
  );
  return path.join(target, WASM_TARGET, profile, 'mcp_wasm_client.wasm');
}

/** Compiles the crate, and gives the folder with its glue, its module and that deflated. @param {string} entry @param {string} features */
function compile(entry, features) {
  const built = buildCrate(features);
  const folder = path.join(target, 'glue', entry);
  const stamp = path.join(folder, 'stamp');
  const inputs = [built, import.meta.filename, path.join(root, 'tools/bindgen/src/main.rs')];
  const digest = inputs.reduce((hash, file) => hash.update(readFileSync(file)), createHash('sha256')).digest('hex');
  if (existsSync(stamp) && readFileSync(stamp, 'utf8') === digest) return folder;

  rmSync(folder, { recursive: true, force: true });
  bindgen(['glue', built, folder, '--short-names']);
  const module = path.join(folder, 'glue_bg.wasm');
  if (!isQuick) {
    const wasmOpt = path.join(root, 'node_modules/binaryen/bin/wasm-opt');
    run(process.execPath, [
      wasmOpt,
      module,
      '-o',
      module,
      '--one-caller-inline-max-function-size=60',
      '--low-memory-unused',
      '--zero-filled-memory',
      '--generate-global-effects',
      '-Oz',
      '--flatten',
      '--rereloop',
      '-Oz',
      '-Oz',
      '--reorder-functions',
      '--strip-debug',
      '--strip-producers',
      '--strip-target-features',
    ]);
  }
  const mark = Buffer.from(digest.slice(0, MARK_LENGTH));
  appendFileSync(module, Buffer.from([0, mark.length + 1, mark.length, ...mark]));
  const deflated = isQuick
    ? deflateRawSync(readFileSync(module))
    : bindgen(['deflate', module], { stdio: ['ignore', 'pipe', 'inherit'] });
  writeFileSync(path.join(folder, 'deflated'), deflated);
  writeFileSync(stamp, digest);
  return folder;
}

/** Formats are only annotations here, so the validator's tables for them, a third of its size, are left out. @type {import('esbuild').Plugin} */
const withoutFormats = {
  name: 'without-formats',
  setup: (build) =>
    build.onLoad({ filter: /@cfworker.json-schema.*format\.js$/ }, () => ({ contents: 'export const format = {};' })),
};

/** @param {string} entry @param {string} runtime @param {string} folder */
function bundle(entry, runtime, folder) {
  /** @type {Record<string, import('esbuild').OnResolveResult>} */
  const supplied = {
    '#glue': { path: path.join(folder, 'glue.js') },
    '#wasm': { path: path.join(root, 'pkg-template/loaders', `${runtime}.ts`) },
    '#base64': { path: path.join(folder, runtime === 'browser' ? 'deflated' : 'glue_bg.wasm') },
    '#module': { path: `./${entry}.wasm${runtime === 'edge-light' ? '?module' : ''}`, external: true },
    ...(WITH_CHUNKS.includes(runtime) && { './json-schema.js': { path: './json-schema.js', external: true } }),
  };
  const shortNames = JSON.parse(readFileSync(path.join(folder, 'names.json'), 'utf8'));
  return esbuild.build({
    // The module comes first, since inlined bytes in the middle of the code cost a kilobyte more after gzip.
    stdin: { contents: `import '#wasm'; export * from './${entry}.ts';`, resolveDir: path.join(root, 'pkg-template') },
    outfile: path.join(pkg, `${entry}.${runtime}.js`),
    bundle: true,
    format: 'esm',
    target: 'es2022',
    // Node prints the whole source line of an uncaught error, which must not be the whole bundle.
    minify: !isQuick && runtime !== 'node',
    mangleProps: new RegExp(`^(${Object.keys(shortNames).join('|')})$`),
    mangleCache: shortNames,
    define: { MODULE_MARK: JSON.stringify(markOf(folder)) },
    // The generated glue names a helper module once for each import from it.
    logOverride: { 'duplicate-object-key': 'silent' },
    loader: { '': 'base64', '.wasm': 'base64' },
    plugins: [
      withoutFormats,
      {
        name: 'supplied',
        setup: (build) => build.onResolve({ filter: /^#|json-schema\.js$/ }, ({ path }) => supplied[path]),
      },
    ],
  });
}

const folders = Object.entries(ENTRIES).map(([entry, features]) => ({ entry, folder: compile(entry, features) }));
rmSync(pkg, { recursive: true, force: true });
mkdirSync(pkg);
for (const { entry, folder } of folders) {
  copyFileSync(path.join(folder, 'glue_bg.wasm'), path.join(pkg, `${entry}.wasm`));
  await Promise.all(RUNTIMES.map((runtime) => bundle(entry, runtime, folder)));
}
await esbuild.build({
  entryPoints: [path.join(root, 'pkg-template/json-schema.ts')],
  outdir: pkg,
  bundle: true,
  format: 'esm',
  target: 'es2022',
  minify: true,
  plugins: [withoutFormats],
});
run(process.execPath, [path.join(root, 'node_modules/typescript/bin/tsc'), '--project', 'pkg-template']);
