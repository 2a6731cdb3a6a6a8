// Importing this packs the tarball and installs it into a copy of app/, with no Rust on the path.
import { cpSync, existsSync, mkdirSync, readdirSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { root } from '../../scripts/toolchain.mjs';
import { folder, run } from './consumer.mjs';

export const onPath = (name) =>
  process.env.PATH.split(path.delimiter)
    .map((entry) => path.join(entry, name))
    .find(existsSync);

cpSync(path.join(import.meta.dirname, 'app'), folder, { recursive: true });
await run('npm', ['ci', '--ignore-scripts', '--prefer-offline', '--include=dev']);
await run('npm', ['pack', '--ignore-scripts', '--pack-destination', folder], { cwd: root });

export const tarball = readdirSync(folder).find((file) => file.endsWith('.tgz'));
export const installed = path.join(folder, 'node_modules/mcp-wasm-client');

const bare = path.join(folder, 'bare-path');
mkdirSync(bare);
for (const name of ['node', 'npm', 'sh']) symlinkSync(onPath(name), path.join(bare, name));
await run('npm', ['install', '--prefer-offline', `./${tarball}`], { env: { PATH: bare } });

/** The path of a file in one of the project's packages. */
export const tool = (file) => path.join(folder, 'node_modules', file);
export const runTool = (file, args, options) => run(process.execPath, [tool(file), ...args], options);
