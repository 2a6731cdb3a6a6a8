// Finds or installs Rust for wasm, a recent Node and the npm packages. It must run on Node 20, with nothing installed.
import { spawnSync } from 'node:child_process';
import { existsSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';

export const root = path.resolve(import.meta.dirname, '..');
export const cache = path.join(process.env.XDG_CACHE_HOME ?? path.join(homedir(), '.cache'), 'mcp-wasm-client');

export const WASM_TARGET = 'wasm32-unknown-unknown';
/** Pinned, since the release build compiles `std` itself, with unstable flags. */
const RUST = '1.96.0';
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

const hasRust = () =>
  output('rustc', ['--version']).startsWith(`rustc ${RUST} `) &&
  existsSync(output('rustc', ['--print', 'target-libdir', '--target', WASM_TARGET])) &&
  existsSync(path.join(output('rustc', ['--print', 'sysroot']), 'lib/rustlib/src/rust/library'));

export function ensureRust() {
  if (hasRust()) return;
  const packages = ['rust', 'rust-src', `rust-std-${WASM_TARGET}`].map((name) => `${name}=${RUST}`);
  if (useConda(`rust-${RUST}-src`, packages)) return;
  process.env.RUSTUP_TOOLCHAIN = RUST;
  if (hasRust()) return;
  run('rustup', ['toolchain', 'install', RUST, '--target', WASM_TARGET, '--component', 'rust-src,clippy,rustfmt']);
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
