// `mcp-wasm-client/core`: one server, with no OAuth, Tasks, hub, loop or bundled validator.
export type { HandlerContext } from './boundary.js';
export { McpClient, type Change, type Watch } from './client.js';
export type { CloseOptions } from './connection.js';
export { McpError, type McpErrorCode } from './errors.js';
export type { CallOptions, CoreOptions, HeaderValues, Snapshot, TokenSource, Validator } from './options.js';
export type { WasmSource } from './runtime.js';
export type { Transport } from './transport.js';
export type * from './types.js';
