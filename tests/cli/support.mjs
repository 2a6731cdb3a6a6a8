// Runs the built command as a person or a script would, each test in a home folder of its own.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { stripVTControlCharacters } from 'node:util';
import { listen, serveDemo } from '../../examples/demo/server.ts';
import { root } from '../../scripts/toolchain.mjs';
import { eventually } from '../support/scripted.mjs';

export const targetFolder = path.resolve(root, process.env.CARGO_TARGET_DIR ?? 'target');
export const binary = path.join(targetFolder, 'debug', 'mcp-client');
export const demoScript = path.join(root, 'examples/demo/stdio.ts');
export const [CTRL_C, CTRL_D, UP] = ['\x03', '\x04', '\x1b[A'];

/** How long a test waits for text before it fails and shows what came. */
const PATIENCE_MS = 120_000;

export async function demo(t) {
  const { url, close } = await serveDemo();
  t.after(close);
  return url;
}

export function isRunning(pid) {
  try {
    process.kill(pid, 0);
    // A container's first process may never collect an orphan that has ended.
    return process.platform !== 'linux' || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}

/** Collects a stream. `expect` waits for a pattern in what has come since the last one, and gives the match. */
function watch(stream) {
  const seen = { raw: '', position: 0 };
  stream.setEncoding('utf8').on('data', (chunk) => (seen.raw += chunk));
  // A line that is erased, as the spinner's is, counts as ended.
  seen.text = () => stripVTControlCharacters(seen.raw.replaceAll('\x1b[2K', '\n')).replaceAll('\r', '');
  seen.expect = async (pattern) => {
    for (const start = Date.now(); ; await sleep(10)) {
      const rest = seen.text().slice(seen.position);
      const match = pattern.exec(rest);
      if (match) return ((seen.position += match.index + match[0].length), match);
      assert.ok(!stream.readableEnded && Date.now() - start < PATIENCE_MS, `no ${pattern} in:\n${rest}`);
    }
  };
  return seen;
}

/** A person with an empty home folder, which is the working folder too, and no keys but those in `variables`. */
export function user(t, variables = {}, program = binary) {
  const home = mkdtempSync(path.join(tmpdir(), 'mcp-cli-'));
  const env = { PATH: process.env.PATH, HOME: home, TERM: 'xterm-256color', ...variables };
  const endings = [];
  t.after(async () => {
    await Promise.all(endings.map((end) => end()));
    rmSync(home, { recursive: true, force: true });
  });

  function launch(command, args) {
    const child = spawn(command, args, { cwd: home, env });
    const closed = once(child, 'close');
    child.stdin.on('error', () => {});
    endings.push(() => (child.stdin.end(), command === 'python3' || child.kill(), closed));
    const [stdout, stderr] = [watch(child.stdout), watch(child.stderr)];
    const done = closed.then(([code]) => ({ code, stdout: stdout.raw, stderr: stderr.raw }));
    return { child, stdout, stderr, done };
  }

  function finish({ child, done }, input) {
    child.stdin.end(input);
    return done;
  }

  return {
    home,
    env,
    file: (name) => path.join(home, name),
    write: (name, content) =>
      writeFileSync(path.join(home, name), typeof content === 'string' ? content : JSON.stringify(content)),
    start: (...args) => launch(program, args),
    run: (...args) => finish(launch(program, args)),
    pipe: (input, ...args) => finish(launch(program, args), input),
    /** Runs a line of bash, in which the command is on the path. */
    bash: (line) =>
      finish(launch('bash', ['-eo', 'pipefail', '-c', `PATH="$0:$PATH"\n${line}`, path.dirname(program)])),

    /** Starts the command on a pseudo-terminal. */
    terminal(...args) {
      const { child, stdout, stderr, done } = launch('python3', [
        path.join(import.meta.dirname, 'terminal.py'),
        program,
        ...args,
      ]);
      return Object.assign(stdout, {
        press: (keys) => child.stdin.write(keys),
        async answer(prompt, line) {
          await stdout.expect(prompt);
          child.stdin.write(`${line}\r`);
        },
        pid: async () => Number((await stderr.expect(/^\d+/))[0]),
        ended: done.then(() => JSON.parse(stderr.raw.trim().split('\n').at(-1))),
      });
    },
  };
}

/** Gives `me` a browser that only writes down its arguments, and gives the function that reads them. */
export function recordingBrowser(me) {
  me.write('browser', `#!/bin/sh\nprintf '%s\\n' "$@" > "$0.draft" && mv "$0.draft" "$0.log"\n`);
  chmodSync(me.file('browser'), 0o755);
  me.env.BROWSER = me.file('browser');
  return async () => {
    await eventually(() => existsSync(me.file('browser.log')));
    return readFileSync(me.file('browser.log'), 'utf8').trimEnd().split('\n');
  };
}

/**
 * A Chat Completions server that gives `replies` in order: a text, a list of `[tool, arguments]` calls, or a function
 * that takes over the response.
 */
export async function scriptedModel(t, ...replies) {
  const requests = [];
  const { url, close } = await listen(async (request, response) => {
    requests.push({ url: request.url, headers: request.headers, ...JSON.parse(await readText(request)) });
    const send = (delta, finish_reason = null) => {
      if (!response.headersSent) response.writeHead(200, { 'content-type': 'text/event-stream' });
      response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`);
      if (finish_reason) response.end('data: [DONE]\n\n');
    };
    const reply = replies.shift() ?? 'The script has ended.';
    if (typeof reply === 'function') return reply({ send, response });
    if (typeof reply === 'string') return send({ content: reply }, 'stop');
    const call = ([name, args], index) => ({
      index,
      id: `call_${requests.length}_${index}`,
      type: 'function',
      function: { name, arguments: JSON.stringify(args) },
    });
    send({ tool_calls: reply.map(call) }, 'tool_calls');
  });
  t.after(close);
  const results = () =>
    requests
      .at(-1)
      .messages.filter(({ role }) => role === 'tool')
      .map(({ content }) => content);
  return { url: `${url}/v1`, args: ['--model', 'openai:scripted', '--base-url', `${url}/v1`], requests, results };
}
