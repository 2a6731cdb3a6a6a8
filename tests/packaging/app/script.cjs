const { McpClient, McpHub } = require('mcp-wasm-client');
const { McpClient: CoreClient } = require('mcp-wasm-client/core');
const { check } = require('./check.js');

check({ McpClient, McpHub, CoreClient }, process.argv[2]).then((outcome) => console.log(JSON.stringify(outcome)));
