import { McpClient, McpHub, openai } from 'mcp-wasm-client';
import type { Chat, Client, Result, Settings } from './subject.ts';

export const checksOutput = true;

function open({ url, fetch, revision, validator, cacheTtlMs, accessToken }: Settings) {
  let compiled: ((value: unknown) => { errorMessage?: string }) | undefined;
  return McpClient.connect({
    url,
    fetch,
    protocolVersion: revision,
    cacheTtlMs,
    // It gets the token through its whole OAuth layer, which then has a part in each call.
    auth: accessToken ? { grant: 'client_credentials', clientId: 'bench', clientSecret: 'bench' } : undefined,
    validator:
      validator && ((schema, value) => (compiled ??= validator.getValidator(schema as object))(value).errorMessage),
  });
}

export async function connect(settings: Settings): Promise<Client> {
  const client = await open(settings);
  return {
    call: (name, args, onProgress) => client.callTool(name, args, onProgress && { onProgress }) as Promise<Result>,
    list: () => client.listTools(),
    close: () => client.close(),
  };
}

export async function openChat(settings: Settings, baseUrl: string) {
  const client = await open(settings);
  const model = openai({ model: 'canned', baseUrl, fetch: settings.fetch });
  const chat: Chat = async (messages, onText) => {
    for await (const event of client.stream(messages, { model, maxSteps: 1000 })) {
      if (event.type === 'text') onText(event.text);
    }
  };
  return { chat, close: () => client.close() };
}

export async function listAll(urls: string[], { fetch, revision }: Settings) {
  const mcpServers = Object.fromEntries(urls.map((url, index) => [`server${index}`, { url }]));
  const hub = await McpHub.connect({ mcpServers }, { fetch, protocolVersion: revision, connectTimeoutMs: 60_000 });
  const { tools } = hub;
  await hub.close();
  return tools;
}
