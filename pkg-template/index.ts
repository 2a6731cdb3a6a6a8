// `mcp-wasm-client`: everything.
// First, since inlined bytes in the middle of the code would cost a kilobyte more after gzip.
import '#wasm';

export * from './core.js';
export { McpClient, type ClientOptions } from './full-client.js';
export * from './agent/index.js';
export * from './hub/index.js';
export * from './oauth/index.js';
