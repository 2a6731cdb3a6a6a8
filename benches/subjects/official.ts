import { Client as OfficialClient, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import type { Client, Result, Settings } from './subject.ts';

export const checksOutput = true;

export async function connect({ url, fetch, revision, validator, accessToken }: Settings): Promise<Client> {
  const mode = revision === '2026-07-28' ? { pin: revision } : 'legacy';
  const options = { versionNegotiation: { mode }, jsonSchemaValidator: validator } as const;
  const client = new OfficialClient({ name: 'bench', version: '1' }, options);
  const authProvider = accessToken ? { token: async () => accessToken } : undefined;
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { fetch, authProvider }));
  return {
    call: (name, args, onprogress) =>
      client.callTool({ name, arguments: args }, onprogress && { onprogress }) as Promise<Result>,
    list: async () => (await client.listTools()).tools,
    close: () => client.close(),
  };
}
