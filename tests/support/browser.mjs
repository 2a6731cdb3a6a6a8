// Real Chromium, and a page on an origin of its own where `import('/pkg/index.browser.js')` gives the package.
import { readFile } from 'node:fs/promises';
import path from 'node:path';
import { chromium } from 'playwright-core';
import { listen } from '../../examples/demo/server.ts';
import { findBrowser } from '../../scripts/browsers.mjs';
import { root } from '../../scripts/toolchain.mjs';

const QUIET = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

export const launchChromium = () => chromium.launch({ executablePath: findBrowser('chromium'), args: QUIET });

/** Serves pkg/ under /pkg, and `html` with `headers` at every other path. */
export const servePackage = ({ html = '<!doctype html><title>Test</title>', headers = {} } = {}) =>
  listen(async (request, response) => {
    const { pathname } = new URL(request.url, 'http://page');
    if (!pathname.startsWith('/pkg/'))
      return response.writeHead(200, { 'content-type': 'text/html', ...headers }).end(html);
    const file = await readFile(path.join(root, 'pkg', path.basename(pathname))).catch(() => undefined);
    response
      .writeHead(file ? 200 : 404, {
        'content-type': pathname.endsWith('.js') ? 'text/javascript' : 'application/wasm',
      })
      .end(file);
  });
