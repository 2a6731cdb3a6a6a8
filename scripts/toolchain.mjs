// Finds or installs Rust for wasm, a recent Node and the npm packages. It must run on Node 20, with nothing installed.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';

export const root = path.resolve(import.meta.dirname, '..');
export const cache = path.join(process.env.XDG_CACHE_HOME ?? path.join(homedir(), '.cache'), 'mcp-wasm-client');

const WASM_TARGET = 'wasm32-unknown-unknown';
const CONDA_RUST = '1.96.0';
const LEAST_NODE = '22.19';

/** On Windows, npm and the programs that it installs are batch files, which only a shell can start. @param {string} program */
const needsShell = (program) => process.platform === 'win32' && ['npm', 'npx'].includes(program);

/**
 * Runs a program in the project's root, and exits as it does if it fails.
 * @param {string} program @param {string[]} args @param {import('node:child_process').SpawnSyncOptions} [options]
 */
export function run(program, args, options) {
  const outcome = spawnSync(program, args, { cwd: root, stdio: 'inherit', shell: needsShell(program), ...options });
  if (outcome.status === 0) return outcome.stdout;
  console.error(`${program} ${args.join(' ')} failed${outcome.error ? `: ${outcome.error.message}` : ''}`);
  process.exit(outcome.status ?? 1);
}

/** What a program prints, or nothing if it is missing or fails. @param {string} program @param {string[]} args */
export function output(program, args) {
  const outcome = spawnSync(program, args, { encoding: 'utf8', shell: needsShell(program) });
  return outcome.status === 0 ? outcome.stdout.trim() : '';
}

/** @param {string} printed @param {string} least */
const isAtLeast = (printed, least) =>
  (printed.match(/\d+\.\d+/)?.[0] ?? '0').localeCompare(least, 'en', { numeric: true }) >= 0;

/** @param {string} folder */
function putFirstOnPath(folder) {
  process.env.PATH = folder + path.delimiter + process.env.PATH;
}

/** Puts conda-forge packages on the path. `false` if there is no micromamba. @param {string} name @param {string[]} packages */
export function useConda(name, packages) {
  const prefix = path.join(cache, name);
  if (!existsSync(path.join(prefix, 'conda-meta', 'history')) || !existsSync(path.join(prefix, 'bin'))) {
    if (!output('micromamba', ['--version'])) return false;
    console.error(`Installing ${packages.join(', ')} into ${prefix}`);
    run('micromamba', ['create', '-y', '-q', '-p', prefix, '-c', 'conda-forge', ...packages]);
  }
  putFirstOnPath(path.join(prefix, 'bin'));
  return true;
}

export function ensureRust() {
  const least = readFileSync(path.join(root, 'Cargo.toml'), 'utf8').match(/rust-version = "(.*)"/)?.[1] ?? '';
  const isRecent = isAtLeast(output('rustc', ['--version']), least);
  if (isRecent && existsSync(output('rustc', ['--print', 'target-libdir', '--target', WASM_TARGET]))) return;
  if (useConda(`rust-${CONDA_RUST}`, [`rust=${CONDA_RUST}`, `rust-std-${WASM_TARGET}=${CONDA_RUST}`])) return;
  if (isRecent) return void run('rustup', ['target', 'add', WASM_TARGET]);
  run('rustup', ['toolchain', 'install', CONDA_RUST, '--target', WASM_TARGET]);
  process.env.RUSTUP_TOOLCHAIN = CONDA_RUST;
}

/** Afterwards, `node` on the path runs TypeScript and workerd's tools. */
export function ensureNode() {
  if (isAtLeast(output('node', ['--version']), LEAST_NODE) || useConda('node-24', ['nodejs=24'])) return;
  const prefix = path.join(cache, 'node-24-npm');
  if (!existsSync(prefix)) run('npm', ['install', '--prefix', prefix, 'node@24']);
  putFirstOnPath(path.join(prefix, 'node_modules', 'node', 'bin'));
}

export function ensurePackages() {
  const changedAt = (/** @type {string} */ file) =>
    statSync(path.join(root, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (changedAt('node_modules/.package-lock.json') < Math.max(changedAt('package-lock.json'), 1))
    run('npm', ['ci', '--ignore-scripts']);
}
