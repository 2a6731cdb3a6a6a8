export type { ConfigEntry, ConfigOptions, HubConfig, ServerConfig, Variables } from './config.js';
export { McpHub, type HubOptions, type HubTool, type ServerStatus } from './hub.js';
