// Download sizes: all that a bundler ships to a page for an entry, lazy chunks included, minified and gzipped.
import { gzipSync } from 'node:zlib';
import { bundle, type Condition } from './bundle.ts';

export const KB = 1000;

export interface Download {
  label: string;
  source: string;
  /** What we aim for, in bytes. Only our own entries have one. */
  target?: number;
}

export const DOWNLOADS: Download[] = [
  { label: '`mcp-wasm-client`, everything', source: `export * from 'mcp-wasm-client'`, target: 128 * KB },
  {
    label: 'AI SDK with its loop and three providers',
    source: `
      export { createMCPClient } from '@ai-sdk/mcp';
      export { streamText, stepCountIs } from 'ai';
      export { createAnthropic } from '@ai-sdk/anthropic';
      export { createGoogleGenerativeAI } from '@ai-sdk/google';
      export { createOpenAI } from '@ai-sdk/openai';`,
  },
  { label: '`mcp-wasm-client/core`', source: `export * from 'mcp-wasm-client/core'`, target: 47.5 * KB },
  {
    label: '`@modelcontextprotocol/client`',
    source: `export { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client'`,
  },
  { label: '`@ai-sdk/mcp`', source: `export { createMCPClient } from '@ai-sdk/mcp'` },
];

/** In bytes. Each file is gzipped alone, as it is served. */
export async function weigh({ source }: Download, condition: Condition = 'browser'): Promise<number> {
  const files = await bundle(source, condition);
  return [...files.values()].reduce((sum, file) => sum + gzipSync(file, { level: 9 }).length, 0);
}
