// An import map does not reach into workers.
import { answer, check } from '../check.js';
import { McpClient as CoreClient } from '../node_modules/mcp-wasm-client/pkg/core.browser.js';
import { McpClient, McpHub } from '../node_modules/mcp-wasm-client/pkg/index.browser.js';

answer((url) => check({ McpClient, McpHub, CoreClient }, url));
