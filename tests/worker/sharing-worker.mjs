// Each way in which the requests of a Worker can come by a connection. The path picks one, and names the text to echo.
import { McpClient, McpHub } from 'mcp-wasm-client';

let kept;
let snapshot;

async function keptOr(connect) {
  if (kept) return kept;
  const fresh = await connect();
  if (kept) await fresh.close();
  return (kept ??= fresh);
}

async function callAndClose(options, text, keepSession) {
  const client = await McpClient.connect(options);
  try {
    return await client.callTool('echo', { text });
  } finally {
    snapshot = client.snapshot();
    await client.close({ keepSession });
  }
}

const ways = {
  own: (options, text) => callAndClose(options, text, false),
  resumed: (options, text) => callAndClose({ ...options, resume: snapshot }, text, true),
  global: async (options, text) => (await keptOr(() => McpClient.connect(options))).callTool('echo', { text }),
  /** Ends its request with the global client's call still going on. */
  leaving: (options, text) =>
    Promise.race([ways.global(options, text), scheduler.wait(500).then(() => ({ content: [{ text: 'left' }] }))]),
  async hub({ url, ...options }, text) {
    const hub = await keptOr(() => McpHub.connect({ one: url }, { ...options, onWarning() {} }));
    return text ? hub.callTool('one__echo', { text }) : { content: [{ text: hub.servers[0].status }] };
  },
};

export default {
  async fetch(request, env) {
    const [, way, text] = new URL(request.url).pathname.split('/');
    try {
      return new Response((await ways[way](env.OPTIONS, text)).content[0].text);
    } catch (error) {
      return new Response(`${error.code}: ${error.message}`, { status: 500 });
    }
  },
};
