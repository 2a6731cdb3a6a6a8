// The builds that shared tests run on. MCP_BUILD=wasm or MCP_BUILD=native picks one.

import { McpClient } from 'mcp-wasm-client';
import { McpClient as NativeClient } from './native-client.mjs';

export const builds = [
  { name: 'wasm', McpClient },
  { name: 'native', McpClient: NativeClient },
].filter(({ name }) => name === (process.env.MCP_BUILD ?? name));
