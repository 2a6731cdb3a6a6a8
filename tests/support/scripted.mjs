// A server for faults. It follows the protocol until a test's script takes over a message.
import assert from 'node:assert/strict';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { listen } from '../../examples/demo/server.ts';

export const said = (text) => ({ content: [{ type: 'text', text }] });
export const textOf = (result) => result.content[0].text;
export const toolNamed = (name, more) => ({ name, inputSchema: { type: 'object' }, ...more });
export const asEvent = (message) => `data: ${JSON.stringify(message)}\n\n`;
export const notification = (method, params) => ({ jsonrpc: '2.0', method: `notifications/${method}`, params });

/** A script that plays `act` for the first `count` messages of its method. */
export const times = (count, act) => (turn) => (turn.number <= count ? act(turn) : turn.behave());
export const once = (act) => times(1, act);

/** Waits for something that is about to happen. */
export async function eventually(check) {
  for (let tries = 0; tries < 1000 && !(await check()); tries++) await sleep(10);
  assert.ok(await check(), `never true: ${check}`);
}

const REVISIONS = { modern: '2026-07-28', session: '2025-11-25', sse: '2024-11-05' };
const TOOLS = [toolNamed('write'), toolNamed('read', { annotations: { readOnlyHint: true } })];

/** One HTTP request, and the ways to answer it. */
class Turn {
  constructor(server, request, response, message) {
    const method = request.method === 'POST' ? (message.method ?? 'response') : request.method;
    Object.assign(this, {
      server,
      request,
      response,
      message,
      method,
      headers: request.headers,
      params: message.params,
    });
    this.number = server.seen(method).length + 1;
    this.isOpen = true;
    response.on('close', () => (this.isOpen = false));
  }

  answer = (result) => ({ jsonrpc: '2.0', id: this.message.id, result });
  send = (status, body, headers) => this.response.writeHead(status, headers).end(body);
  json = (body, status = 200, headers) =>
    this.send(status, JSON.stringify(body), { 'content-type': 'application/json', ...headers });
  fail = (code, message, { status = 200, data, id = this.message.id } = {}) =>
    this.deliver({ jsonrpc: '2.0', id, error: { code, message, data } }, status);
  reply = (result, headers) => this.deliver(this.answer(result), 200, headers);
  cut = () => this.response.destroy();
  progress = (progress) =>
    asEvent(notification('progress', { progressToken: this.params._meta.progressToken, progress }));

  stream() {
    this.response.writeHead(200, { 'content-type': 'text/event-stream' }).flushHeaders();
    return this.response;
  }

  deliver(message, status, headers) {
    if (this.server.era !== 'sse') return this.json(message, status, headers);
    this.server.channel.write(asEvent(message));
    this.send(202);
  }

  behave() {
    const { server, method, headers } = this;
    const { era, revision = REVISIONS[era] } = server;
    const about = { capabilities: { tools: {}, logging: {} }, serverInfo: { name: 'scripted', version: '1' } };
    if (era === 'sse' && method === 'GET')
      return (server.channel = this.stream()).write(`event: endpoint\ndata: ${server.endpoint}\n\n`);
    if ((era === 'sse' && !this.request.url.startsWith('/post')) || method === 'GET') return this.send(405);
    if (era === 'modern' && headers['mcp-protocol-version'] !== revision) {
      return this.fail(-32022, 'Unsupported version', { status: 400, data: { supported: [revision] } });
    }
    if (era === 'modern' && method === 'server/discover')
      return this.reply({ supportedVersions: [revision], ...about });
    if (method === 'initialize')
      return this.reply({ protocolVersion: revision, ...about }, { 'mcp-session-id': server.session });
    if (era === 'session' && headers['mcp-session-id'] !== server.session)
      return this.send(headers['mcp-session-id'] ? 404 : 400);
    if (this.message.id === undefined || method === 'response') return this.send(202);
    if (method === 'tools/list') return this.reply({ tools: server.tools });
    if (method === 'tools/call') return this.reply(said('done'));
    if (['ping', 'logging/setLevel', 'resources/subscribe', 'resources/unsubscribe'].includes(method))
      return this.reply({});
    return this.fail(-32601, 'No such method');
  }
}

/**
 * `era` is `modern`, `session` or `sse`. `script` has a function for each method that it takes over, with `GET`,
 * `DELETE` and `response` for what has no method, and `any` for the rest. The server stops when test `t` ends.
 */
export async function scripted(t, { era = 'modern', revision, tools = TOOLS, endpoint = '/post', ...script } = {}) {
  const server = { era, revision, tools, endpoint, script, session: 'one', turns: [] };
  server.seen = (method) => server.turns.filter((turn) => turn.method === method);
  const { url, close } = await listen(async (request, response) => {
    const body = await readText(request).catch(() => undefined);
    if (body === undefined) return;
    const turn = Object.assign(new Turn(server, request, response, body ? JSON.parse(body) : {}), { body });
    server.turns.push(turn);
    await (script[turn.method] ?? script.any ?? (() => turn.behave()))(turn);
  });
  t.after(close);
  return Object.assign(server, { url: `${url}/mcp` });
}

/** Gives the function that starts a scripted server and connects to it. The client's warnings are collected. */
export const connector = (McpClient) => async (t, script, options) => {
  let client;
  t.after(() => client?.close());
  const server = await scripted(t, script);
  const warnings = [];
  client = await McpClient.connect({ url: server.url, onWarning: (warning) => warnings.push(warning), ...options });
  return { server, client, warnings };
};
