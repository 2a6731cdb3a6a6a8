// Bare `fetch` and `JSON.parse`, with no handshake, check or timeout: the least that any client has to do.
import type { Chat, Client, Settings } from './subject.ts';

const readWhole = (response: Response) => response.text();

async function post({ fetch, accessToken }: Settings, url: string, message: object, read = readWhole) {
  const headers = {
    'content-type': 'application/json',
    ...(accessToken && { authorization: `Bearer ${accessToken}` }),
  };
  const response = await fetch(url, { method: 'POST', headers, body: JSON.stringify(message) });
  const text = await read(response);
  if (text.startsWith('{')) return [JSON.parse(text)];
  const messages = [];
  for (let start = text.indexOf('data: {'), end = 0; start >= 0; start = text.indexOf('data: {', end)) {
    end = text.indexOf('\n', start);
    messages.push(JSON.parse(text.slice(start + 'data: '.length, end)));
  }
  return messages;
}

export async function connect(settings: Settings, read = readWhole): Promise<Client> {
  let id = 0;
  async function request(method: string, params?: object, onProgress?: () => void) {
    const messages = await post(settings, settings.url, { jsonrpc: '2.0', id: ++id, method, params }, read);
    const { result } = messages.pop();
    if (onProgress) messages.forEach(onProgress);
    return result;
  }
  return {
    call: (name, args, onProgress) =>
      request('tools/call', { name, arguments: args, _meta: onProgress && { progressToken: id } }, onProgress),
    list: async () => (await request('tools/list')).tools,
    close: async () => {},
  };
}

export async function openChat(settings: Settings, baseUrl: string) {
  const client = await connect(settings);
  const listed = (await client.list()) as { name: string; description: string; inputSchema: object }[];
  const tools = listed.map(({ name, description, inputSchema: parameters }) => {
    return { type: 'function', function: { name, description, parameters } };
  });
  const chat: Chat = async (history, onText) => {
    for (const messages: object[] = [...history]; ;) {
      const events = await post(settings, `${baseUrl}/chat/completions`, { stream: true, messages, tools });
      const deltas = events.map((event) => event.choices[0].delta);
      const call = deltas[0].tool_calls?.[0];
      if (!call) return deltas.forEach(({ content }) => content && onText(content));
      const { content } = await client.call(call.function.name, JSON.parse(call.function.arguments));
      messages.push(deltas[0], { role: 'tool', tool_call_id: call.id, content: content?.[0]?.text });
    }
  };
  return { chat, close: client.close };
}
