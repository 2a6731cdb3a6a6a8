// `mcp-wasm-client`: everything.
export * from './core.js';
export { McpClient, type ClientOptions } from './full-client.js';
export * from './agent/index.js';
export * from './hub/index.js';
export * from './oauth/index.js';
