// An MCP server that is a Worker itself, for a service binding.
import { McpServer, createMcpHandler } from '@modelcontextprotocol/server';

const handler = createMcpHandler(() => {
  const server = new McpServer({ name: 'bound', version: '1' });
  const result = { content: [{ type: 'text', text: 'inside the binding' }] };
  server.registerTool('where', { annotations: { readOnlyHint: true } }, () => result);
  return server;
});

export default { fetch: (request) => handler.fetch(request) };
