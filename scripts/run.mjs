// The npm scripts. Each sets up what it needs first, so that it works on a fresh machine.
import { readdirSync } from 'node:fs';
import path from 'node:path';
import { ensureBrowsers } from './browsers.mjs';
import { ensureNode, ensurePackages, ensureRust, root, run } from './toolchain.mjs';

const [name = '', ...extra] = process.argv.slice(2);

const node = (/** @type {string[]} */ ...args) => run('node', args);
const cargo = (/** @type {string} */ line) => run('cargo', line.split(' '));
const npx = (/** @type {string} */ line) => run('npx', ['--no', '--', ...line.split(' ')]);
const build = () => node('scripts/build.mjs');
const buildNative = () => cargo('build --features cli --bins --examples');
const buildPlayground = () => node('scripts/build-www.mjs');

/** Runs the test files in `folder` and below, but for the slow packaging ones. @param {string} folder */
function nodeTests(folder) {
  const files = readdirSync(path.join(root, folder), { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.test.mjs') && !file.startsWith('packaging') && !file.includes('node_modules'))
    .map((file) => path.join(folder, file));
  node('--test', '--test-concurrency=2', '--test-timeout=900000', ...files);
}

/** @type {Record<string, () => void>} */
const tasks = {
  start() {
    build();
    buildPlayground();
    node('examples/demo/start.ts', ...extra);
  },
  test() {
    ensureBrowsers(['chromium']);
    build();
    buildPlayground();
    buildNative();
    cargo('test --features cli');
    node('tests/support/install-model.mjs');
    nodeTests('tests');
    node('tests/conformance/run.mjs');
    node('tests/conformance/run.mjs', '--native');
  },
  packaging() {
    ensureBrowsers(['chromium', 'firefox']);
    build();
    nodeTests('tests/packaging');
    node('--test', 'tests/cli/install.slow.mjs');
  },
  conformance() {
    build();
    if (extra.includes('--native')) buildNative();
    node('tests/conformance/run.mjs', ...extra);
  },
  bench() {
    ensureBrowsers(['chromium']);
    build();
    node('benches/run.ts', ...extra);
  },
  lint() {
    build();
    cargo('fmt --all --check');
    cargo('clippy --workspace --all-targets --features cli -- -D warnings');
    cargo('clippy --no-default-features -- -D warnings');
    for (const features of ['js', 'js,default', 'default']) {
      cargo(`clippy --target wasm32-unknown-unknown --no-default-features --features ${features} -- -D warnings`);
    }
    run('cargo', ['doc', '--no-deps', '--lib', '--features', 'stdio'], {
      env: { ...process.env, RUSTDOCFLAGS: '-D warnings' },
    });
    npx('prettier --check **/*.{ts,js,mjs,css,html}');
    npx('oxlint --deny-warnings');
    npx('tsc');
  },
  format() {
    cargo('fmt --all');
    npx('prettier --write --log-level warn **/*.{ts,js,mjs,css,html}');
  },
};

ensureNode();
ensureRust();
ensurePackages();
tasks[name]?.();
