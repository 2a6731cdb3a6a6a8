// The builds that shared tests run on. MCP_BUILD=wasm or MCP_BUILD=native picks one.
import { existsSync } from 'node:fs';
import { McpClient } from 'mcp-wasm-client';

const nativeClient = new URL('./native-client.mjs', import.meta.url);

export const builds = [
  { name: 'wasm', McpClient },
  ...(existsSync(nativeClient) ? [{ name: 'native', McpClient: (await import(nativeClient)).McpClient }] : []),
].filter(({ name }) => name === (process.env.MCP_BUILD ?? name));
