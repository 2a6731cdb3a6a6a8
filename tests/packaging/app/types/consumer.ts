import { McpClient, McpError, McpHub, anthropic, type CallToolResult, type Tool } from 'mcp-wasm-client';
import { McpClient as CoreClient } from 'mcp-wasm-client/core';
import { McpClient as ExternalCoreClient } from 'mcp-wasm-client/core/external';
import { McpClient as ExternalClient } from 'mcp-wasm-client/external';

export async function firstText(url: URL): Promise<string | undefined> {
  await using client = await McpClient.connect(url, { fetch, headers: async () => ({ 'x-team': 'blue' }) });
  const tools: Tool[] = await client.listTools();
  try {
    const { content }: CallToolResult = await client.callTool(tools[0]?.name ?? 'add', { a: 1, b: 2 });
    return content[0]?.type === 'text' ? content[0].text : undefined;
  } catch (error) {
    if (error instanceof McpError && error.code === 'cors') return error.message;
    throw error;
  }
}

export async function chat(config: string, apiKey: string): Promise<string> {
  await using hub = await McpHub.connect(config);
  const model = anthropic({ model: 'any', apiKey });
  for await (const event of hub.stream('Hello', { model })) if (event.type === 'done') return event.result.text;
  return (await hub.run('Hello', { model, approve: () => 'pause' })).stopReason;
}

export async function mistakes(url: string, wasm: Uint8Array<ArrayBuffer>): Promise<void> {
  const core = await CoreClient.connect({ url, onElicit: () => ({ action: 'decline' }) });
  await Promise.all([ExternalClient.connect(url, { wasm }), ExternalCoreClient.connect(url, { wasm })]);
  // @ts-expect-error The core has no tool loop.
  core.run('Hello');
  // @ts-expect-error There is no such transport.
  await McpClient.connect({ url, transport: 'smoke' });
}
