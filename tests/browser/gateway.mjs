// Puts a real server behind a CORS policy of the test's choosing, as a reverse proxy would.
import { request as forward } from 'node:http';
import { pipeline } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { listen } from '../../examples/demo/server.ts';

export const OLDER_HEADERS = ['content-type', 'mcp-session-id', 'mcp-protocol-version'];
export const MODERN_HEADERS = [...OLDER_HEADERS, 'mcp-method', 'mcp-name'];

/**
 * With no `allow`, it sends no CORS headers at all. `intercept` may deal with a request itself, and then gives true.
 * `policy` can be changed later, and `seen` holds the requests that got past the preflight.
 */
export async function serveGateway(context, upstream, policy = {}) {
  const seen = [];
  const { url, close } = await listen(async (request, response) => {
    const { allow, expose = ['mcp-session-id'], intercept } = policy;
    if (allow) {
      response.setHeader('access-control-allow-origin', request.headers.origin ?? '*');
      response.setHeader('access-control-expose-headers', expose.join());
    }
    if (request.method === 'OPTIONS') {
      const granted = allow && {
        'access-control-allow-headers': allow.join(),
        'access-control-allow-methods': 'GET, POST, DELETE',
      };
      return response.writeHead(204, { ...granted, 'access-control-max-age': 0 }).end();
    }
    const body = await buffer(request).catch(() => Buffer.alloc(0));
    const { method, headers, url: path } = request;
    const entry = { method, headers, path, rpc: body.length ? JSON.parse(body).method : undefined };
    seen.push(entry);
    if (intercept?.(entry, response)) return;

    const onward = forward(new URL(path, upstream), { method, headers, agent: false }, (reply) => {
      const kept = Object.entries(reply.headers).filter(([name]) => !/^(access-control-|connection$)/.test(name));
      response.writeHead(reply.statusCode, Object.fromEntries(kept)).flushHeaders();
      pipeline(reply, response, () => {});
    });
    onward.on('error', () => response.destroy()).end(body);
    response.on('close', () => onward.destroy());
  });
  context.after(close);
  return { url: url + new URL(upstream).pathname, policy, seen };
}
