// What the tarball holds, and what tools make of it.
import assert from 'node:assert/strict';
import { readFileSync, readdirSync, statSync } from 'node:fs';
import { createRequire } from 'node:module';
import { homedir } from 'node:os';
import path from 'node:path';
import { describe, test } from 'node:test';
import { root } from '../../scripts/toolchain.mjs';
import { folder, run } from './consumer.mjs';
import { installed, tarball } from './project.mjs';

const require = createRequire(path.join(folder, 'package.json'));
const files = readdirSync(installed, { recursive: true }).filter((file) =>
  statSync(path.join(installed, file)).isFile(),
);
const read = (file) => readFileSync(path.join(installed, file), 'latin1');

describe('the tarball', () => {
  test('holds the build, the licences and the README, and needs no other package or install step', () => {
    const { dependencies, peerDependencies, scripts } = JSON.parse(read('package.json'));
    assert.deepEqual([dependencies, peerDependencies], [undefined, undefined]);
    assert.deepEqual(
      Object.keys(scripts).filter((name) => name.endsWith('install')),
      [],
    );
    assert.deepEqual(files.filter((file) => !/^(pkg\/|README\.md$)/.test(file)).sort(), [
      'LICENSE-APACHE',
      'LICENSE-MIT',
      'package.json',
    ]);
  });

  test('names no path of the machine that built it', () => {
    const places = [root, homedir(), process.env.CARGO_HOME, process.env.CARGO_TARGET_DIR].filter(Boolean);
    assert.ok(files.includes('pkg/index.wasm'));
    assert.deepEqual(
      files.filter((file) => places.some((place) => read(file).includes(place + path.sep))),
      [],
    );
  });

  test('B3: an import that is not used leaves nothing in a bundle', () => {
    const stdin = { contents: "import 'mcp-wasm-client'; import 'mcp-wasm-client/core';", resolveDir: folder };
    const options = { stdin, bundle: true, minify: true, format: 'esm', write: false, logLevel: 'error' };
    assert.equal(require('esbuild').buildSync(options).outputFiles[0].text.trim(), '');
  });

  test('satisfies publint', async () => {
    assert.match((await run('npx', ['--no', '--', 'publint', 'run', tarball, '--strict'])).stdout, /All good/);
  });

  test('satisfies @arethetypeswrong/cli', async () => {
    // The package is ES modules only, which is all that this rule says.
    const args = ['--no', '--', 'attw', tarball, '--no-definitely-typed', '--ignore-rules', 'cjs-resolves-to-esm'];
    assert.match((await run('npx', args)).stdout, /No problems found/);
  });
});

describe('the types', () => {
  const STRICT = ['--noEmit', '--strict', '--exactOptionalPropertyTypes', '--target', 'es2022', '--lib', 'es2022,dom'];
  const compilers = { 5: path.join(folder, 'node_modules/typescript'), 7: path.join(root, 'node_modules/typescript') };

  for (const [version, compiler] of Object.entries(compilers)) {
    for (const module of ['nodenext', 'preserve']) {
      test(`pass a strict TypeScript ${version} with module ${module}, and no skipLibCheck`, async () => {
        const args = [path.join(compiler, 'bin/tsc'), ...STRICT, '--module', module, 'types/consumer.ts'];
        assert.equal((await run(process.execPath, args)).stdout, '');
      });
    }
  }

  test('hold no `any`', () => {
    const ts = require('typescript');
    const holdsAny = (node) => node.kind === ts.SyntaxKind.AnyKeyword || ts.forEachChild(node, holdsAny);
    const declarations = files.filter((file) => /\.d\.c?ts$/.test(file));
    assert.ok(declarations.length > 0);
    assert.deepEqual(
      declarations.filter((file) => holdsAny(ts.createSourceFile(file, read(file), ts.ScriptTarget.Latest))),
      [],
    );
  });
});
