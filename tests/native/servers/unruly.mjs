// A stdio server of the older era. Its arguments name its bad habits, and its tools misbehave on request.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, closeSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const has = (habit) => process.argv.includes(habit);
const write = (text) => process.stdout.write(text);
const said = (value) => ({ content: [{ type: 'text', text: JSON.stringify(value) }] });
const never = () => new Promise(() => {});
const received = [];

function refuseToEnd() {
  setInterval(() => {}, 1000);
  process.on('SIGTERM', () => {});
}

const tools = {
  echo: (args) => said(args),
  about: () => said({ pid: process.pid, env: process.env, cwd: process.cwd(), args: process.argv.slice(2), received }),
  hang: never,
  crash: ({ log = '' }) => void process.stderr.write(log, () => process.exit(3)),
  raw: ({ text }, id) => void write(text.replaceAll('ID', id)),
  /** An answer of exactly `bytes`, with its id last. */
  sized({ bytes }, id) {
    const answer = (text) => JSON.stringify({ result: { content: [{ type: 'text', text }] }, jsonrpc: '2.0', id });
    write(`${answer('x'.repeat(bytes - answer('').length))}\r\n`);
  },
  async endless() {
    for (const piece = 'x'.repeat(1 << 20); ;) if (!write(piece)) await once(process.stdout, 'drain');
  },
  flood() {
    const lines = 'noise\n'.repeat(10_000);
    process.stdout.on('drain', () => write(lines));
    while (write(lines));
  },
  /** Stops reading until it gets SIGUSR2. */
  deafen() {
    process.stdin.pause();
    const alive = setInterval(() => {}, 1000);
    process.once('SIGUSR2', () => (process.stdin.resume(), clearInterval(alive)));
    return said(process.pid);
  },
  closeOutput: () => (refuseToEnd(), closeSync(1)),
  /** Starts a child that shares its pipes, and ignores both their end and SIGTERM. */
  async breed({ detached }) {
    const stdio = ['ignore', 'inherit', 'inherit', 'pipe'];
    const child = spawn('sh', ['-c', 'trap "" TERM; echo >&3; exec sleep 100'], { stdio, detached });
    await once(child.stdio[3], 'data');
    return said(child.pid);
  },
};

async function answer({ id, method, params }) {
  if (method === 'server/discover' && has('dies-on-probe')) process.exit(1);
  if (id === undefined || (method === 'server/discover' && has('ignores-probe'))) return;
  const about = { protocolVersion: '2025-11-25', capabilities: {}, serverInfo: { name: 'unruly', version: '1' } };
  if (method === 'initialize') return { result: about };
  if (method !== 'tools/call') return { error: { code: -32601, message: 'No such method' } };
  if (params.name === 'fail') return { error: { code: -32603, message: params.arguments.message } };
  const result = await tools[params.name](params.arguments, id);
  return result && { result };
}

if (process.env.JOURNAL) appendFileSync(process.env.JOURNAL, `started ${Date.now()}\n`);
if (has('stubborn')) refuseToEnd();
if (has('saves-on-term')) {
  setInterval(() => {}, 1000);
  process.on('SIGTERM', () => (appendFileSync(process.env.JOURNAL, 'saved\n'), process.exit()));
}
if (has('slow')) await sleep(1500);
if (has('banners')) write('ready\n\n{"level":50,"error":{"message":"from a logger"}}\n[INFO] \u001b[2Jup\n42\n');
if (has('chatty')) await new Promise((resolve) => process.stderr.write('log line\n'.repeat(40_000), resolve));

let partial = '';
process.stdin.setEncoding('utf8').on('data', (text) => {
  const lines = (partial + text).split('\n');
  partial = lines.pop();
  lines.forEach(async (line) => {
    const message = JSON.parse(line);
    received.push(message.method);
    const reply = await answer(message);
    const json = JSON.stringify({ jsonrpc: '2.0', id: message.id, ...reply });
    if (reply) write(has('banners') ? `\ufeff${json}\r\n` : `${json}\n`);
  });
});
