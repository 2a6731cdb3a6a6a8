// Chromium with no debugger attached: a test driver watches every request, which slows each by milliseconds.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { listen } from '../../examples/demo/server.ts';
import { findBrowser } from '../../scripts/browsers.mjs';
import { bundle } from '../bundle.ts';
import type { Contender } from '../rows.ts';
import { perSubject, playerSource, subjectSource, type Runtime } from './runtime.ts';

const FLAGS = [
  '--headless',
  '--no-sandbox',
  '--no-first-run',
  '--no-proxy-server',
  '--disable-gpu',
  '--disable-dev-shm-usage',
  '--disable-extensions',
  '--disable-component-update',
  '--disable-background-networking',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
  // Each client has a tab, and those behind must run at full speed.
  '--disable-background-timer-throttling',
  '--disable-renderer-backgrounding',
  '--disable-features=SpareRendererForSitePerProcess',
  '--remote-debugging-port=0',
];
const HEADERS = {
  'cache-control': 'no-store',
  // An isolated page has the finer clock.
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-embedder-policy': 'require-corp',
};
const PAGE = '<!doctype html><link rel="icon" href="data:,"><script type="module" src="main.js"></script>';

async function launchBrowser() {
  const profile = await mkdtemp(path.join(tmpdir(), 'bench-'));
  const child = spawn(findBrowser('chromium')!, [...FLAGS, `--user-data-dir=${profile}`, 'about:blank']);
  const closed = once(child, 'close');
  const close = () => (child.kill(), closed.then(() => rm(profile, { recursive: true, maxRetries: 5 })));
  for await (const line of createInterface(child.stderr)) {
    const host = /^DevTools listening on ws:\/\/([^/]+)/.exec(line)?.[1];
    if (!host) continue;
    child.stderr.on('data', () => {});
    return { ask: (command: string) => fetch(`http://${host}/json/${command}`, { method: 'PUT' }), close };
  }
  throw new Error('Chromium did not start.');
}

export async function open(): Promise<Runtime> {
  const player = await bundle(playerSource('location.hash.slice(1)'), 'browser', { external: ['./subject/main.js'] });
  const bundleOf = perSubject((subject) => bundle(subjectSource(subject), 'browser'));
  const site = await listen(async (request, response) => {
    const [, subject, , name = '', inner] = request.url!.split('/');
    const file = inner ? (await bundleOf(subject as Contender)).get(inner) : player.get(name);
    response.writeHead(200, { 'content-type': file ? 'text/javascript' : 'text/html', ...HEADERS }).end(file ?? PAGE);
  });
  const { ask, close } = await launchBrowser();
  const { Browser: version } = await (await ask('version')).json();
  let tabs = 0;
  return {
    label: `Chromium ${/\d+/.exec(version)}`,
    async launch(subject, control) {
      await bundleOf(subject);
      // A new tab has a new process, and a new path has no compiled code from before.
      const { id } = await (
        await ask(`new?${encodeURIComponent(`${site.url}/${subject}/${++tabs}/#${control}`)}`)
      ).json();
      return () => ask(`close/${id}`);
    },
    close: () => close().then(site.close),
  };
}
