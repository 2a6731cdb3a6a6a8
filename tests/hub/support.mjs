import { McpHub } from 'mcp-wasm-client';

/** A hub that closes when test `t` ends. Its warnings are collected, and a busy machine can't make a server late. */
export async function openHub(t, config, options) {
  const warnings = [];
  const hub = await McpHub.connect(config, {
    connectTimeoutMs: 60_000,
    onWarning: (warning) => warnings.push(warning),
    ...options,
  });
  t.after(() => hub.close());
  return Object.assign(hub, { warnings });
}

export const statuses = (hub) => Object.fromEntries(hub.servers.map(({ name, status }) => [name, status]));
export const toolNames = async (hub) => (await hub.listTools()).map(({ name }) => name);

/** A script for a server that accepts requests and answers none. */
export const hung = { any() {} };

/** A script whose server answers with 500 while `isDown` is set. */
export const switchable = (isDown) => ({
  any: (turn) => ((turn.server.isDown ?? isDown) ? turn.send(500, 'down') : turn.behave()),
});
