// Canned servers that cost next to nothing: large replies are encoded once. The query of a URL says how one behaves.
import * as payloads from './payloads.ts';

export interface Reply {
  status: number;
  type: string;
  chunks: Uint8Array[];
}

export type Fetch = (url: string | URL | Request, init?: RequestInit) => Promise<Response>;
export const ACCESS_TOKEN = payloads.base64(800);

const CHUNK_BYTES = 65_536;
const [JSON_TYPE, EVENTS_TYPE] = ['application/json', 'text/event-stream'];
const encoder = new TextEncoder();
const encoded = new Map<string, Uint8Array[]>();

function chunksOf(text: string): Uint8Array[] {
  const bytes = encoder.encode(text);
  if (bytes.length <= CHUNK_BYTES) return [bytes];
  const length = Math.ceil(bytes.length / CHUNK_BYTES);
  return Array.from({ length }, (_, index) => bytes.slice(index * CHUNK_BYTES, (index + 1) * CHUNK_BYTES));
}

function once(key: string, make: () => string): Uint8Array[] {
  if (!encoded.has(key)) encoded.set(key, chunksOf(make()));
  return encoded.get(key)!;
}

const json = (value: object, status = 200) => ({ status, type: JSON_TYPE, chunks: chunksOf(JSON.stringify(value)) });
const empty = (status: number) => ({ status, type: JSON_TYPE, chunks: [] });
const say = (text: string) => ({ content: [{ type: 'text', text }] });

const LARGE_RESULTS: Record<string, (size: number) => object> = {
  text: (size) => say(payloads.prose(size)),
  image: (size) => ({ content: [{ type: 'image', mimeType: 'image/png', data: payloads.base64(size) }] }),
  records: (size) => ({ content: [], structuredContent: { records: payloads.records(size) } }),
  checked: (size) => ({ content: [], structuredContent: { records: size ? payloads.records(size) : [{ id: 'x' }] } }),
};

function listed(query: URLSearchParams): object {
  const checked = { name: 'checked', inputSchema: { type: 'object' }, outputSchema: payloads.RECORDS_SCHEMA };
  return { tools: query.has('schema') ? [checked] : payloads.tools(Number(query.get('tools') ?? 1)) };
}

function mcp(search: string, body: string): Reply {
  const { id, method, params } = JSON.parse(body);
  if (id === undefined) return empty(202);
  const [isEvents, isModern] = [search.includes('events'), search.includes('modern')];
  const [type, start, end] = isEvents ? [EVENTS_TYPE, 'event: message\ndata: ', '\n\n'] : [JSON_TYPE, '', ''];
  const head = (result: object) =>
    `${start}{"jsonrpc":"2.0","result":${JSON.stringify(isModern ? { resultType: 'complete', ...result } : result)}`;
  const tail = `,"id":${JSON.stringify(id)}}${end}`;
  const small = (result: object, before = '') => ({
    status: 200,
    type,
    chunks: chunksOf(before + head(result) + tail),
  });
  const large = (key: string, make: () => object) => {
    return { status: 200, type, chunks: [...once(search + key, () => head(make())), encoder.encode(tail)] };
  };

  if (method === 'tools/list') return large(method, () => listed(new URLSearchParams(search)));
  const unknown = () => json({ jsonrpc: '2.0', id, error: { code: -32601, message: 'Method not found' } });
  if (method !== 'tools/call') {
    const [capabilities, serverInfo] = [{ tools: {} }, { name: 'canned', version: '1' }];
    if (method === 'initialize') return small({ protocolVersion: '2025-11-25', capabilities, serverInfo });
    if (method !== 'server/discover' || !isModern) return unknown();
    const _meta = { 'io.modelcontextprotocol/serverInfo': serverInfo };
    return small({ supportedVersions: ['2026-07-28'], capabilities, ttlMs: 0, cacheScope: 'private', _meta });
  }
  const { name, arguments: args } = params;
  const make = LARGE_RESULTS[args.give ?? name];
  if (make) return large(`${args.give ?? name}${args.size}`, () => make(args.size));
  if (name === 'count') return small(say(String(args.records.length)));
  if (name !== 'progress') return small(say(String(args.a + args.b)));
  const opening = `${start}{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":${JSON.stringify(params._meta.progressToken)}`;
  let events = '';
  for (let step = 1; step <= args.size; step++) events += `${opening},"progress":${step},"total":${args.size}}}${end}`;
  return small(say('done'), events);
}

function count(text: string, part: string): number {
  let found = 0;
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + 1)) found++;
  return found;
}

/** Chat Completions. It calls a tool until it sees `steps` results, then tells what it was sent, and goes on for `tokens`. */
function model(steps: number, tokens: number, body: string): Reply {
  const event = (delta: object, finish_reason: string | null = null) => {
    const choices = [{ index: 0, delta, finish_reason }];
    return `data: ${JSON.stringify({ id: 'c1', object: 'chat.completion.chunk', created: 1, model: 'canned', choices })}\n\n`;
  };
  const ending = (reason: string) => `${event({}, reason)}data: [DONE]\n\n`;
  const results = count(body, '"role":"tool"');
  if (results < steps) {
    const called = { name: 'add', arguments: `{"a":${5_500_000 + results},"b":2200000}` };
    const tool_calls = [{ index: 0, id: `call_${results}`, type: 'function', function: called }];
    const chunks = chunksOf(event({ role: 'assistant', tool_calls }) + ending('tool_calls'));
    return { status: 200, type: EVENTS_TYPE, chunks };
  }
  // Each sum starts so, however a client wraps it.
  const sums = steps && count(body, '77000');
  const content = `${count(body, '"role":"user"')} questions, ${count(body, '"parameters"')} tools, ${sums} sums.`;
  const words = () => payloads.tokens(tokens).map((token) => event({ content: token }));
  const rest = once(`tokens${tokens}`, () => words().join('') + ending('stop'));
  return { status: 200, type: EVENTS_TYPE, chunks: [...chunksOf(event({ role: 'assistant', content })), ...rest] };
}

/** The least of OAuth that lets a client log in as itself. */
function login({ origin, pathname }: URL): Reply {
  if (pathname === '/token') return json({ access_token: ACCESS_TOKEN, token_type: 'Bearer', expires_in: 3600 });
  if (pathname.includes('protected-resource'))
    return json({ resource: `${origin}/protected`, authorization_servers: [origin] });
  return json({ issuer: origin, token_endpoint: `${origin}/token`, grant_types_supported: ['client_credentials'] });
}

export function respond(method: string, url: string, body: string, authorization: () => string | null): Reply {
  if (url.includes('/.well-known/') || url.endsWith('/token')) return login(new URL(url));
  if (method !== 'POST') return empty(405);
  const [path = '', search = ''] = url.split('?');
  const script = path.endsWith('/chat/completions') && /steps-(\d+)\/tokens-(\d+)/.exec(path);
  if (script) return model(Number(script[1]), Number(script[2]), body);
  if (path.endsWith('/protected') && authorization() !== `Bearer ${ACCESS_TOKEN}`) return empty(401);
  return mcp(search, body);
}

/** The servers as a `fetch` that gives the platform's own `Response`. */
export const inMemory: Fetch = async (url, init = {}) => {
  const authorization = () => new Headers(init.headers).get('authorization');
  const { status, type, chunks } = respond(init.method ?? 'GET', String(url), String(init.body), authorization);
  const start = (stream: ReadableStreamDefaultController) => {
    for (const chunk of chunks) stream.enqueue(chunk);
    stream.close();
  };
  return new Response(chunks.length ? new ReadableStream({ start }) : null, {
    status,
    headers: { 'content-type': type },
  });
};
