// Serves the built playground on loopback.
import { readFile } from 'node:fs/promises';
import type { RequestListener } from 'node:http';
import path from 'node:path';
import { localhostHostValidation } from '@modelcontextprotocol/node';
import { listen, type Listening } from './server.ts';

const dist = path.join(import.meta.dirname, '../../www/dist');
const TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript',
  '.css': 'text/css',
  '.svg': 'image/svg+xml',
  '.json': 'application/json',
};

/** The page connects to `mcpServers` when it opens. It reads them from its own origin, so no link can choose them. */
export function playgroundFiles(mcpServers: Record<string, { url: string }>): RequestListener {
  const isLocalHost = localhostHostValidation();
  return async (request, response) => {
    if (!isLocalHost(request, response)) return;
    const name = request.url?.split('?')[0]?.slice(1) || 'index.html';
    const type = /^[\w.-]+$/.test(name) ? TYPES[path.extname(name)] : undefined;
    const body =
      name === 'servers.json'
        ? JSON.stringify({ mcpServers })
        : type && (await readFile(path.join(dist, name)).catch(() => undefined));
    if (!type || !body) return void response.writeHead(404, { 'content-type': 'text/plain' }).end('Not found');
    response.setHeader('content-security-policy', "frame-ancestors 'none'");
    response.setHeader('x-content-type-options', 'nosniff');
    response.writeHead(200, { 'content-type': type, 'cache-control': 'no-store' }).end(body);
  };
}

export const servePlayground = (mcpServers: Record<string, { url: string }>, port = 0): Promise<Listening> =>
  listen(playgroundFiles(mcpServers), port);
