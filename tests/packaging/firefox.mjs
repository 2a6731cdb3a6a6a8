// Stock Firefox, which Playwright can't drive, over WebDriver BiDi.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { findBrowser } from '../../scripts/browsers.mjs';

// Remote control turns off updates and telemetry by itself. With no DNS, nothing else can leave loopback either.
const PREFERENCES = {
  'network.dns.disabled': true,
  'network.proxy.type': 0,
  'network.trr.mode': 5,
  'network.captive-portal-service.enabled': false,
  'network.connectivity-service.enabled': false,
};

async function announcedAddress(stream) {
  for await (const line of createInterface(stream)) {
    const address = line.match(/WebDriver BiDi listening on (\S+)/)?.[1];
    if (address) return address;
  }
  throw new Error('Firefox exited before it was ready.');
}

/** `profile` is a folder that does not exist yet. */
export async function launchFirefox(profile) {
  mkdirSync(profile);
  const lines = Object.entries(PREFERENCES).map(([name, value]) => `user_pref("${name}", ${value});\n`);
  writeFileSync(path.join(profile, 'user.js'), lines.join(''));
  const args = ['--headless', '--no-remote', '--profile', profile, '--remote-debugging-port=0'];
  const child = spawn(findBrowser('firefox'), args, { stdio: ['ignore', 'ignore', 'pipe'] });
  const exited = once(child, 'exit');
  const socket = new WebSocket(`${await announcedAddress(child.stderr)}/session`);
  child.stderr.resume();
  await once(socket, 'open');

  const waiting = [];
  socket.onmessage = ({ data }) => {
    const reply = JSON.parse(data);
    waiting[reply.id]?.(reply);
  };
  async function send(method, params) {
    const { result, message } = await new Promise((resolve) =>
      socket.send(JSON.stringify({ id: waiting.push(resolve) - 1, method, params })),
    );
    if (!result || result.exceptionDetails) throw new Error(message ?? result.exceptionDetails.text);
    return result;
  }
  await send('session.new', { capabilities: {} });

  return {
    /** Opens `url` in a new tab, and gives the string that `expression` comes to there. */
    async evaluate(url, expression) {
      const { context } = await send('browsingContext.create', { type: 'tab' });
      try {
        await send('browsingContext.navigate', { context, url, wait: 'complete' });
        return (await send('script.evaluate', { expression, target: { context }, awaitPromise: true })).result.value;
      } finally {
        await send('browsingContext.close', { context });
      }
    },
    close: () => (child.kill(), exited),
  };
}
