// A look-alike of the npm package's McpClient that is backed by the native client, in a child process.
// `cargo build --features cli --examples` builds its other end, tests/native/bridge.rs.
//
// It takes no `fetch`, `validator` function or `transport` object. In place of `url` it takes a stdio server as
// `command` or `script`, with `args`, `env`, `cwd`, `inheritEnv` and `onStderr`.
import { spawn } from 'node:child_process';
import { existsSync } from 'node:fs';
import path from 'node:path';
import { McpError } from 'mcp-wasm-client';
import { root } from '../../scripts/toolchain.mjs';

export { McpError };

export const targetFolder = path.resolve(root, process.env.CARGO_TARGET_DIR ?? 'target');

export function exampleProgram(name) {
  const program = path.join(targetFolder, 'debug/examples', process.platform === 'win32' ? `${name}.exe` : name);
  if (!existsSync(program)) throw new Error(`${program} is missing. Run: cargo build --features cli --examples`);
  return program;
}

/** One native process. Clients share it, so that what a closed one leaks stays there to be seen. */
export class Bridge {
  /** The callbacks of each client and each order, by its number. */
  owners = new Map();
  #replies = new Map();
  #questions = new Map();
  #count = 0;

  constructor(env = {}, spawnOptions = {}) {
    const stdio = ['pipe', 'pipe', 'inherit'];
    this.process = spawn(exampleProgram('test-bridge'), { stdio, env: { ...process.env, ...env }, ...spawnOptions });
    let partial = '';
    // Not readline, which also splits at U+2028.
    this.process.stdout.setEncoding('utf8').on('data', (text) => {
      const lines = text.split('\n');
      lines[0] = partial + lines[0];
      partial = lines.pop();
      for (const line of lines) this.#receive(JSON.parse(line));
    });
    this.process.stdin.on('error', () => {});
    this.process.on('close', (code, signal) => {
      const error = { code: 'internal', message: `The bridge exited with ${code ?? signal}.` };
      for (const settle of this.#replies.values()) settle({ error });
    });
    this.#holdNodeWhileWaiting();
  }

  nextNumber() {
    return ++this.#count;
  }

  send(order) {
    this.process.stdin.write(`${JSON.stringify(order)}\n`);
  }

  /** Gives the reply to an order, or cancels it and rejects with the signal's reason. */
  async order(order, { signal, ...callbacks }) {
    signal?.throwIfAborted();
    const id = this.nextNumber();
    const { promise, resolve, reject } = Promise.withResolvers();
    const cancel = () => (this.send({ op: 'cancel', id }), reject(signal.reason));
    signal?.addEventListener('abort', cancel);
    this.#replies.set(id, resolve);
    this.owners.set(id, callbacks);
    this.#holdNodeWhileWaiting();
    this.send({ ...order, id });
    return promise.finally(() => {
      signal?.removeEventListener('abort', cancel);
      this.#replies.delete(id);
      this.owners.delete(id);
      this.#holdNodeWhileWaiting();
    });
  }

  #holdNodeWhileWaiting() {
    const { stdin, stdout } = this.process;
    for (const handle of [this.process, stdin, stdout]) handle[this.#replies.size > 0 ? 'ref' : 'unref']();
  }

  #receive(message) {
    const { reply, withdrawn, question, owner, name, value } = message;
    const callback = this.owners.get(owner)?.[name];
    if (reply) this.#replies.get(reply)?.(message);
    else if (withdrawn) this.#questions.get(withdrawn)?.abort();
    else if (question) this.#answer(question, callback, value);
    else callback?.(value);
  }

  async #answer(id, callback, request) {
    const wanted = new AbortController();
    this.#questions.set(id, wanted);
    try {
      this.send({ op: 'answer', id, value: await callback(request, { signal: wanted.signal }) });
    } catch (thrown) {
      this.send({ op: 'answer', id, thrown: String(thrown?.message ?? thrown) });
    }
    this.#questions.delete(id);
  }
}

let sharedBridge;

const headerObject = (headers) => (headers instanceof Headers ? Object.fromEntries(headers) : headers);

function jsonText(value) {
  try {
    return JSON.stringify(value);
  } catch (cause) {
    throw new McpError('config', `The value is not JSON: ${cause.message}`, { cause });
  }
}

/** The functions among the options, under the names that the bridge knows. */
function callbacksOf(options) {
  const { headers, roots, auth } = options;
  const all = {
    onWarning: (message) => console.warn('mcp-wasm-client:', message),
    ...options,
    headers: typeof headers === 'function' && (async () => headerObject(await headers())),
    roots: Array.isArray(roots) ? () => roots : roots,
    login: auth?.login,
  };
  return Object.fromEntries(Object.entries(all).filter(([, value]) => typeof value === 'function'));
}

export class McpClient {
  #bridge;
  #number;
  #state;
  #closing;
  #closed = new AbortController();

  /** The option `bridge` names a process of the test's own, for another environment or to be killed. */
  static async connect(target, more) {
    const given = typeof target === 'string' || target instanceof URL ? { url: target } : target;
    const { signal, bridge = (sharedBridge ??= new Bridge()), ...options } = { ...more, ...given };
    const [client, callbacks] = [new McpClient(), callbacksOf(options)];
    [client.#bridge, client.#number] = [bridge, bridge.nextNumber()];
    bridge.owners.set(client.#number, callbacks);
    const settings = { ...options, headers: headerObject(options.headers) };
    await client.#call({ op: 'connect', callbacks: Object.keys(callbacks) }, settings, { signal });
    return client;
  }

  async #call(order, params, { timeoutMs, maxTotalMs, ...callbacks } = {}) {
    const wantsProgress = Boolean(callbacks.onProgress);
    const whole = { ...order, client: this.#number, params: jsonText(params), timeoutMs, maxTotalMs, wantsProgress };
    const { value, error, state } = await this.#bridge.order(whole, callbacks);
    if (!this.#closing) this.#state = state;
    if (error) throw new McpError(error.code, error.message, error);
    return value;
  }

  async signOut() {
    await this.#call({ op: 'signOut' });
  }

  get serverInfo() {
    return this.#state.serverInfo;
  }

  get capabilities() {
    return this.#state.capabilities;
  }

  get instructions() {
    return this.#state.instructions;
  }

  get protocolVersion() {
    return this.#state.protocolVersion;
  }

  get transport() {
    return this.#state.transport;
  }

  snapshot = () => structuredClone(this.#state.snapshot);
  listTools = (options) => this.#call({ op: 'listTools' }, undefined, options);
  listResources = (options) => this.#call({ op: 'listResources' }, undefined, options);
  listResourceTemplates = (options) => this.#call({ op: 'listResourceTemplates' }, undefined, options);
  listPrompts = (options) => this.#call({ op: 'listPrompts' }, undefined, options);
  callTool = (name, args, options) => this.#call({ op: 'callTool', name }, args, options);
  request = (name, params, options) => this.#call({ op: 'request', name }, params, options);
  notify = (name, params, options) => this.#call({ op: 'notify', name }, params, options);
  readResource = (uri, options) => this.request('resources/read', { uri }, options);
  getPrompt = (name, args, options) => this.request('prompts/get', { name, arguments: args ?? {} }, options);
  complete = (params, options) => this.request('completion/complete', params, options);

  subscribe(watch, onChange, options) {
    const stop = new AbortController();
    const signal = AbortSignal.any([stop.signal, this.#closed.signal, options?.signal].filter(Boolean));
    return new Promise((resolve, reject) => {
      const onReady = () => resolve(() => stop.abort());
      this.#call({ op: 'subscribe' }, watch, { signal, onChange, onReady }).catch(reject);
    });
  }

  close(options) {
    return (this.#closing ??= this.#call({ op: 'close' }, options).then(() => this.drop()));
  }

  /** Lets go of the Rust client without closing it. */
  drop() {
    this.#closed.abort(new McpError('closed', 'The client is closed.'));
    this.#bridge.send({ op: 'drop', id: this.#number });
  }

  [Symbol.asyncDispose]() {
    return this.close();
  }
}
