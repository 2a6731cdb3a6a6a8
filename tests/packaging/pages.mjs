// Pages and their workers, from each bundler, in both browsers.
import assert from 'node:assert/strict';
import { copyFile, cp, readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import path from 'node:path';
import { after, before, describe, test } from 'node:test';
import { promisify } from 'node:util';
import { listen } from '../../examples/demo/server.ts';
import { launchChromium } from '../support/browser.mjs';
import { freePort, startProcess } from '../support/servers.mjs';
import { EXPECTED, QUIET, demoUrl, folder } from './consumer.mjs';
import { launchFirefox } from './firefox.mjs';
import { runTool, tool } from './project.mjs';

const require = createRequire(path.join(folder, 'package.json'));
const source = path.join(folder, 'bundled');

/** Serves a folder's files, and gives the URL of `page` among them. */
async function serveFiles(context, directory, page = 'index.html') {
  const { url, close } = await listen(async (request, response) => {
    const { pathname } = new URL(request.url, url);
    const file = await readFile(path.join(directory, pathname)).catch(() => undefined);
    const type = pathname.endsWith('.js') ? 'text/javascript' : 'text/html';
    response.writeHead(file ? 200 : 404, { 'content-type': type }).end(file);
  });
  context.after(close);
  return `${url}/${page}`;
}

async function serveBundle(context, directory) {
  await copyFile(path.join(source, 'index.html'), path.join(directory, 'index.html'));
  return serveFiles(context, directory);
}

/** Starts a tool's own server. `hostFlag` is how it is told to stay on loopback. */
async function serveWith(context, file, args, hostFlag) {
  const port = await freePort();
  const readyUrl = `http://127.0.0.1:${port}`;
  const command = [tool(file), ...args, hostFlag, '127.0.0.1', '--port', port];
  context.after((await startProcess(process.execPath, command, { env: QUIET, readyUrl })).close);
  return readyUrl;
}

describe('pages', () => {
  let chromium, firefox;
  before(async () => {
    chromium = await launchChromium();
    firefox = await launchFirefox(path.join(folder, 'firefox-profile'));
  });
  after(() => Promise.all([chromium?.close(), firefox?.close()]));

  const browsers = {
    async Chromium(url, expression) {
      await using page = await chromium.newPage();
      await page.goto(url);
      return await page.evaluate(expression);
    },
    Firefox: (url, expression) => firefox.evaluate(url, expression),
  };

  /** Has each browser call a server from each of the `places` that the page sets up. */
  async function visit(context, url, places = ['page', 'worker']) {
    const server = await demoUrl(context);
    for (const [browser, evaluate] of Object.entries(browsers)) {
      for (const place of places) {
        const expression = `(async () => {
          for (let tries = 0; !globalThis.places && tries < 600; tries++) await new Promise((go) => setTimeout(go, 50));
          return JSON.stringify(await places.${place}('${server}'));
        })()`;
        await context.test(`a ${place} in ${browser}`, { timeout: 120_000 }, async () =>
          assert.deepEqual(JSON.parse(await evaluate(url, expression)), EXPECTED),
        );
      }
    }
  }

  test('a plain module script', async (t) => visit(t, await serveFiles(t, folder, 'plain/index.html')));

  for (const vite of ['vite', 'vite-7']) {
    test(`B5: ${vite}, as a dev server`, async (t) =>
      visit(t, await serveWith(t, `${vite}/bin/vite.js`, ['dev', source, '--force'], '--host')));

    test(`B5: ${vite}, built`, async (t) => {
      const { stderr } = await runTool(`${vite}/bin/vite.js`, ['build', source, '--outDir', vite]);
      assert.equal(stderr, '');
      await visit(t, await serveFiles(t, path.join(source, vite)));
    });
  }

  test('B3: webpack', async (t) => {
    const output = { path: path.join(folder, 'webpack') };
    // The hints are about any script above 244 kB, and this one holds both entries.
    const options = { mode: 'production', context: source, entry: './main.js', output, performance: false };
    const { errors, warnings } = (await promisify(require('webpack'))(options)).toJson();
    assert.deepEqual([...errors, ...warnings], []);
    await visit(t, await serveBundle(t, output.path));
  });

  test('B3: esbuild', async (t) => {
    const outdir = path.join(folder, 'esbuild');
    const entryPoints = ['main.js', 'worker.js'].map((file) => path.join(source, file));
    const { warnings } = require('esbuild').buildSync({
      entryPoints,
      outdir,
      bundle: true,
      minify: true,
      format: 'esm',
    });
    assert.deepEqual(warnings, []);
    await visit(t, await serveBundle(t, outdir));
  });

  // With webpack, this version of Next.js can't build any route for its edge runtime, even an empty one.
  for (const [bundler, runtimes] of Object.entries({ turbopack: ['node', 'edge'], webpack: ['node'] })) {
    test(`B4: Next.js, built with ${bundler}`, async (t) => {
      const app = path.join(folder, `next-${bundler}`);
      const filter = (file) => path.basename(file) !== 'edge' || runtimes.includes('edge');
      await cp(path.join(folder, 'next'), app, { recursive: true, filter });
      await runTool('next/dist/bin/next', ['build', app, `--${bundler}`]);
      const url = await serveWith(t, 'next/dist/bin/next', ['start', app], '--hostname');
      await visit(t, url, ['page']);
      for (const runtime of runtimes) {
        await t.test(`a route handler on the ${runtime} runtime`, async (t) => {
          const response = await fetch(`${url}/api/${runtime}`, { method: 'POST', body: await demoUrl(t) });
          assert.equal(response.status, 200);
          assert.deepEqual(await response.json(), EXPECTED);
        });
      }
    });
  }
});
