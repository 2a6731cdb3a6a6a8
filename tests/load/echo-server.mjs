// A 2026-07-28 server on the official SDK, as a process that can be killed. Its argument is the port.
import { McpServer, createMcpHandler } from '@modelcontextprotocol/server';
import { z } from 'zod';
import { serveMcp } from '../../examples/demo/server.ts';

const inputSchema = z.object({ message: z.string() });
const echo = ({ message }) => ({ content: [{ type: 'text', text: `Echo: ${message}` }] });

function echoServer() {
  const server = new McpServer({ name: 'echo', version: '1' });
  server.registerTool('echo', { inputSchema, annotations: { readOnlyHint: true } }, echo);
  server.registerTool('write', { inputSchema }, echo);
  return server;
}

await serveMcp(createMcpHandler(echoServer), Number(process.argv[2]));
