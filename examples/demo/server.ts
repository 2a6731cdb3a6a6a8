// The demo server over HTTP. It listens on loopback, and lets in pages that are served from this machine.
import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { localhostHostValidation, localhostOriginValidation, toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, type McpHttpHandler } from '@modelcontextprotocol/server';
import { demoServer, starterDocuments } from './tools.ts';

export interface Listening {
  url: string;
  close(): Promise<void>;
}

/** Serves on loopback. The URL has no trailing slash. */
export async function listen(listener: RequestListener, port = 0): Promise<Listening> {
  const server = createServer(listener).listen(port, '127.0.0.1');
  await once(server, 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => new Promise((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}

/** Serves an MCP handler at `/mcp`, with the CORS headers that a page needs. */
export async function serveMcp(handler: McpHttpHandler, port = 0): Promise<Listening> {
  const [isLocalHost, isLocalOrigin, serve] = [
    localhostHostValidation(),
    localhostOriginValidation(),
    toNodeHandler(handler),
  ];
  const { url, close } = await listen((request, response) => {
    if (!isLocalHost(request, response) || !isLocalOrigin(request, response)) return;
    response.setHeader('access-control-allow-origin', request.headers.origin ?? '*');
    response.setHeader('access-control-expose-headers', 'mcp-session-id, www-authenticate');
    response.setHeader('vary', 'origin');
    if (request.method !== 'OPTIONS') return void serve(request, response);
    const allowed = request.headers['access-control-request-headers'] ?? '';
    response
      .writeHead(204, { 'access-control-allow-headers': allowed, 'access-control-allow-methods': 'GET, POST, DELETE' })
      .end();
  }, port);
  return { url: `${url}/mcp`, close: () => handler.close().then(close) };
}

export function serveDemo(port = 0): Promise<Listening> {
  const documents = starterDocuments();
  const handler: McpHttpHandler = createMcpHandler(() =>
    demoServer(documents, (uri) => {
      handler.notify.resourceUpdated(uri);
      handler.notify.resourcesChanged();
    }),
  );
  return serveMcp(handler, port);
}
