// Runs each `js` block of the manual, type-checks each `ts` block, and follows each link.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { after, test } from 'node:test';
import { promisify } from 'node:util';
import { transform } from 'esbuild';
import { serveDemo } from '../../examples/demo/server.ts';
import { root } from '../../scripts/toolchain.mjs';

const pages = [
  'README.md',
  ...readdirSync(path.join(root, 'docs'))
    .filter((file) => file.endsWith('.md'))
    .map((file) => `docs/${file}`),
];
const read = (page) => readFileSync(path.resolve(root, page), 'utf8');
const blocks = (language) =>
  pages.flatMap((page) =>
    [...read(page).matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, 'gms'))].map(([, code], index) => ({
      name: `${path.basename(page, '.md')}-${index + 1}`,
      code,
    })),
  );

// Inside the package, so that it can import itself by name.
const folder = path.join(root, 'target', 'docs-examples');
mkdirSync(folder, { recursive: true });
after(() => rmSync(folder, { recursive: true }));

const node = (args, env) =>
  promisify(execFile)(process.execPath, args, { cwd: root, env: { ...process.env, ...env }, timeout: 120_000 }).catch(
    (error) => assert.fail(error.stdout + error.stderr),
  );

for (const { name, code } of blocks('js')) {
  test(`the example ${name} runs to its end`, async (t) => {
    const demo = await serveDemo();
    t.after(demo.close);
    const file = path.join(folder, `${name}.mjs`);
    writeFileSync(file, (await transform(`${code}\nconsole.log('the end');`, { target: 'node22' })).code);
    const { stdout } = await node(['--import', new URL('network.mjs', import.meta.url).href, file], {
      DEMO_URL: demo.url,
      ANTHROPIC_API_KEY: 'example',
    });
    assert.match(stdout, /the end/);
  });
}

test('the TypeScript examples compile strictly', async () => {
  for (const { name, code } of blocks('ts')) writeFileSync(path.join(folder, `${name}.ts`), code);
  const config = { extends: path.join(root, 'tsconfig.json'), include: ['*.ts'], exclude: [] };
  writeFileSync(path.join(folder, 'tsconfig.json'), JSON.stringify(config));
  assert.equal((await node(['node_modules/typescript/bin/tsc', '--project', folder])).stdout, '');
});

test('every link in the manual leads somewhere', () => {
  const anchors = (file) =>
    [...read(file).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = pages.flatMap((page) =>
    [...read(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g)]
      .filter(([, target, anchor]) => {
        const file = path.resolve(root, target ? path.join(path.dirname(page), target) : page);
        return !existsSync(file) || (anchor && !anchors(file).includes(anchor));
      })
      .map(([link]) => `${page} ${link}`),
  );
  assert.deepEqual(broken, []);
});
