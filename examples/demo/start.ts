// `npm start`: the demo server, and the playground connected to it.
import { spawn } from 'node:child_process';
import { parseArgs } from 'node:util';
import { servePlayground } from './playground.ts';
import { serveDemo, type Listening } from './server.ts';

const PAGE_PORT = 8700;
const DEMO_PORT = 8701;
const OPENERS: Partial<Record<NodeJS.Platform, string>> = { darwin: 'open', win32: 'explorer' };

function readArguments(): { port: number; mayOpen: boolean } {
  try {
    const { values } = parseArgs({ options: { port: { type: 'string' }, 'no-open': { type: 'boolean' } } });
    const port = values.port ?? `${PAGE_PORT}`;
    if (!/^\d+$/.test(port) || Number(port) > 65535) throw new Error('--port takes a number from 0 to 65535.');
    return { port: Number(port), mayOpen: !values['no-open'] };
  } catch (error) {
    console.error(`${(error as Error).message}\nUsage: npm start -- [--port NUMBER] [--no-open]`);
    process.exit(2);
  }
}

async function onPortOrAnother(port: number, serve: (port: number) => Promise<Listening>): Promise<Listening> {
  try {
    return await serve(port);
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code !== 'EADDRINUSE' && code !== 'EACCES') throw error;
    console.log(`Port ${port} is not available, so another is used.`);
    return serve(0);
  }
}

const { port, mayOpen } = readArguments();
const demo = await onPortOrAnother(port === PAGE_PORT ? DEMO_PORT : 0, serveDemo);
const page = await onPortOrAnother(port, (port) => servePlayground({ demo: { url: demo.url } }, port));
console.log(`\n  Playground   ${page.url}/\n  Demo server  ${demo.url}\n\n  Ctrl+C stops both.\n`);

if (mayOpen && process.stdout.isTTY && !process.env.CI) {
  spawn(OPENERS[process.platform] ?? 'xdg-open', [page.url], { stdio: 'ignore', detached: true })
    .on('error', () => console.log('  Open the first address in a browser.'))
    .unref();
}
