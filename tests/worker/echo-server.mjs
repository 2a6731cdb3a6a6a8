// A server on the official SDK whose calls can be held back, so that a test knows that they overlap.
import { McpServer, WebStandardStreamableHTTPServerTransport, createMcpHandler } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { serveMcp } from '../../examples/demo/server.ts';

/** The older era alone, with one transport for each session. */
function withSessions(makeServer, sessions) {
  return {
    async fetch(request) {
      const id = request.headers.get('mcp-session-id');
      if (id) return sessions.get(id)?.handleRequest(request) ?? new Response(null, { status: 404 });
      const transport = new WebStandardStreamableHTTPServerTransport({
        sessionIdGenerator: () => crypto.randomUUID(),
        onsessioninitialized: (newId) => sessions.set(newId, transport),
      });
      await makeServer().connect(transport);
      return transport.handleRequest(request);
    },
    close: () => Promise.all([...sessions.values()].map((transport) => transport.close())),
  };
}

/** `era` is `modern` or `session`. After `gather(n)`, no call is answered until n are running. */
export async function serveEcho(t, era) {
  const [sessions, methods] = [new Map(), []];
  let gathering = { missing: 0 };
  const makeServer = () => {
    const server = new McpServer({ name: 'echo', version: '1' });
    server.registerTool(
      'echo',
      { inputSchema: z.object({ text: z.string() }), annotations: { readOnlyHint: true } },
      async ({ text }) => {
        if (--gathering.missing === 0) gathering.resolve();
        await gathering.promise;
        return { content: [{ type: 'text', text }] };
      },
    );
    return server;
  };
  const handler = era === 'modern' ? createMcpHandler(makeServer) : withSessions(makeServer, sessions);
  const { url, close } = await serveMcp({
    close: () => handler.close(),
    async fetch(request) {
      methods.push(request.method === 'POST' ? (await request.clone().json()).method : request.method);
      return handler.fetch(request);
    },
  });
  t.after(close);
  return { url, methods, sessions, gather: (missing) => (gathering = { missing, ...Promise.withResolvers() }) };
}
