// A Cloudflare Worker that runs a prompt over MCP servers and streams the events back. See docs/workers.md.
import { McpError } from 'mcp-wasm-client';
import { answer, type Env, type Job } from './assistant.ts';
import { take } from './paused-run.ts';

export { PausedRun } from './paused-run.ts';

interface Context {
  waitUntil(work: Promise<unknown>): void;
}

const SHORTEST_TOKEN = 16;
const LONGEST_APPROVAL_ID = 36;

const refusal = (status: number, error: string, headers?: HeadersInit) => Response.json({ error }, { status, headers });

async function digest(text: string): Promise<string> {
  return new Uint8Array(await crypto.subtle.digest('SHA-256', new TextEncoder().encode(text))).join();
}

/** Why the request may not go on, if there is a reason. With no token set, nobody gets in. */
async function guard(request: Request, { ACCESS_TOKEN = '' }: Env): Promise<Response | undefined> {
  if (ACCESS_TOKEN.length < SHORTEST_TOKEN)
    return refusal(503, `Set the secret ACCESS_TOKEN, of at least ${SHORTEST_TOKEN} characters.`);
  // Digests are compared, so that the time taken says nothing about the token.
  if ((await digest(request.headers.get('authorization') ?? '')) !== (await digest(`Bearer ${ACCESS_TOKEN}`)))
    return refusal(401, 'Send the access token as a bearer token.', { 'www-authenticate': 'Bearer' });
  if (new URL(request.url).pathname !== '/run') return refusal(404, 'The only route is POST /run.');
  if (request.method !== 'POST') return refusal(405, 'Use POST.', { allow: 'POST' });
  return undefined;
}

async function jobOf(request: Request, env: Env): Promise<Job | Response> {
  const { prompt, approval, decisions }: Record<string, unknown> = Object(await request.json().catch(() => {}));
  if (typeof prompt === 'string' && prompt.trim()) return { input: prompt, decisions: new Map() };
  const answers = Object.entries<boolean>(Object(decisions));
  const isId = typeof approval === 'string' && approval.length <= LONGEST_APPROVAL_ID;
  if (!isId || !answers.length || answers.some(([, allowed]) => typeof allowed !== 'boolean'))
    return refusal(400, 'Send { prompt }, or { approval, decisions: { [call id]: true or false } }.');
  const paused = await take(env.PAUSED_RUNS, approval);
  if (!paused) return refusal(404, 'That approval is unknown, used or expired.');
  // An answer for any other id would approve a call before anyone had seen it.
  return { input: paused.messages, decisions: new Map(answers.filter(([id]) => paused.pendingIds.includes(id))) };
}

/** Writes server-sent events. A failure is the last of them, since the status has been sent by then. */
async function send(events: AsyncIterable<object>, destination: WritableStream): Promise<void> {
  const writer = destination.getWriter();
  const write = (event: object) => writer.write(new TextEncoder().encode(`data: ${JSON.stringify(event)}\n\n`));
  try {
    for await (const event of events) await write(event);
  } catch (error) {
    const code = error instanceof McpError ? error.code : 'internal';
    await write({ type: 'error', code, message: error instanceof Error ? error.message : 'The run failed.' });
  }
  await writer.close();
}

export default {
  async fetch(request: Request, env: Env, context: Context): Promise<Response> {
    const job = (await guard(request, env)) ?? (await jobOf(request, env));
    if (job instanceof Response) return job;
    const { readable, writable } = new TransformStream();
    // It rejects only when the caller has gone. `waitUntil` then leaves time to cancel the work on the servers.
    context.waitUntil(send(answer(job, env, request.signal), writable).catch(() => {}));
    return new Response(readable, { headers: { 'content-type': 'text/event-stream', 'cache-control': 'no-store' } });
  },
};
