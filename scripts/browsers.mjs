// Finds the browsers for tests and benchmarks: on the path, or where CHROMIUM and FIREFOX point.
import { existsSync } from 'node:fs';
import path from 'node:path';
import { output, run } from './toolchain.mjs';

const BROWSERS = {
  chromium: {
    debian: 'chromium',
    names: [
      'chromium',
      'chromium-browser',
      'google-chrome',
      '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome',
    ],
  },
  firefox: {
    debian: 'firefox-esr',
    names: ['firefox', 'firefox-esr', '/Applications/Firefox.app/Contents/MacOS/firefox'],
  },
};

/** @param {keyof typeof BROWSERS} browser */
export function findBrowser(browser) {
  const folders = (process.env.PATH ?? '').split(path.delimiter);
  const candidates = BROWSERS[browser].names.flatMap((name) => folders.map((folder) => path.resolve(folder, name)));
  return process.env[browser.toUpperCase()] ?? candidates.find(existsSync);
}

/** @param {(keyof typeof BROWSERS)[]} browsers */
export function ensureBrowsers(browsers) {
  for (const browser of browsers) {
    if (!findBrowser(browser) && process.getuid?.() === 0 && output('apt-get', ['--version'])) {
      run('apt-get', ['update', '-q']);
      run('apt-get', ['install', '-y', '-q', BROWSERS[browser].debian], {
        env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' },
      });
    }
    if (!findBrowser(browser)) {
      console.error(`This needs ${browser}. Install it, or set ${browser.toUpperCase()} to its path.`);
      process.exit(1);
    }
  }
}
