// What the tests against official servers share.
import { request as forward } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { buffer } from 'node:stream/consumers';
import { listen } from '../../examples/demo/server.ts';

export const OLDER_REVISIONS = ['2024-11-05', '2025-03-26', '2025-06-18', '2025-11-25'];
export const NEWEST_REVISION = '2026-07-28';

export const textOf = (result) => result.content.flatMap((block) => block.text ?? []).join('\n');
export const namesOf = (entries) => entries.map((entry) => entry.name);
export const modelReply = (text) => ({ role: 'assistant', model: 'parrot', content: { type: 'text', text } });

/** Waits for something that the other side does in its own time. */
export async function until(isMet) {
  for (const deadline = Date.now() + 20_000; !(await isMet()); await sleep(10)) {
    if (Date.now() > deadline) throw new Error(`It never came true: ${isMet}`);
  }
}

/** Connects for the length of a test. */
export async function connectFor(t, McpClient, options) {
  const client = await McpClient.connect(options);
  t.after(() => client.close());
  return client;
}

/** A proxy to `url` for the length of a test. It records each request, and can cut those that are open. */
export async function tap(t, url) {
  const requests = [];
  const proxy = await listen(async (request, response) => {
    const body = await buffer(request);
    const message = body.length ? JSON.parse(body) : {};
    const { headers, method: verb } = request;
    const seen = { ...message, verb, headers, isOpen: true, cut: () => response.destroy() };
    requests.push(seen);
    const upstream = forward(new URL(request.url, url), { method: verb, headers, agent: false }, (reply) => {
      response.writeHead(reply.statusCode, reply.headers).flushHeaders();
      reply.on('error', seen.cut).pipe(response);
    });
    upstream.on('error', seen.cut).end(body);
    response.on('close', () => {
      seen.isOpen = false;
      upstream.destroy();
    });
  });
  t.after(proxy.close);
  const sent = (method) => requests.filter((request) => request.method === method);
  return { url: proxy.url + new URL(url).pathname, requests, sent };
}
