// A Worker that logs each of its users in to one server, over a KV namespace.
import { McpClient } from '../../pkg/index.workerd.js';

export default {
  async fetch(request, { SERVER, TOKENS }) {
    const auth = {
      store: {
        get: (key) => TOKENS.get(key),
        set: (key, value) => TOKENS.put(key, value),
        delete: (key) => TOKENS.delete(key),
      },
      user: request.headers.get('user'),
      redirectUri: new URL('/callback', request.url),
      callback: request.url,
    };
    try {
      const client = await McpClient.connect({ url: SERVER, auth });
      const { content } = await client.callTool('add', { a: 1, b: 2 }).finally(() => client.close());
      return Response.json({ sum: content[0].text });
    } catch ({ code, message, authorizationUrl }) {
      return Response.json({ code, message, authorizationUrl });
    }
  },
};
