import { createMCPClient, type OAuthClientProvider } from '@ai-sdk/mcp';
import type { ToolSet } from 'ai';
import type { Chat, Client, Result, Settings } from './subject.ts';

function open({ url, fetch, revision, accessToken }: Settings) {
  const tokens = accessToken && { access_token: accessToken, token_type: 'Bearer' };
  const authProvider = tokens ? ({ tokens: () => tokens } as OAuthClientProvider) : undefined;
  return createMCPClient({
    // Its default for redirects, 'error', throws in workerd.
    transport: { type: 'http', url, fetch, authProvider, redirect: 'follow' },
    protocolVersionDiscovery: revision === '2026-07-28',
  });
}

export async function connect(settings: Settings): Promise<Client> {
  const client = await open(settings);
  return {
    call: (name, args) => client.callTool({ name, arguments: args }) as Promise<Result>,
    list: async () => (await client.listTools()).tools,
    close: () => client.close(),
  };
}

export async function openChat(settings: Settings, baseURL: string) {
  const { streamText, stepCountIs } = await import('ai');
  const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
  const client = await open(settings);
  const model = createOpenAICompatible({ name: 'canned', baseURL, fetch: settings.fetch })('canned');
  const tools = (await client.tools()) as ToolSet;
  const chat: Chat = async (messages, onText) => {
    for await (const text of streamText({ model, tools, messages, stopWhen: stepCountIs(1000) }).textStream)
      onText(text);
  };
  return { chat, close: () => client.close() };
}
