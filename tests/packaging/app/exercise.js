import { McpClient, McpHub } from 'mcp-wasm-client';
import { McpClient as CoreClient } from 'mcp-wasm-client/core';
import { check } from './check.js';

export const exercise = (url) => check({ McpClient, McpHub, CoreClient }, url);
