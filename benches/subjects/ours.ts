import { McpClient } from 'mcp-wasm-client';
import type { Client, Result, Settings } from './subject.ts';

export const checksOutput = true;

function open({ url, fetch, revision, validator, cacheTtlMs }: Settings) {
  let compiled: ((value: unknown) => { errorMessage?: string }) | undefined;
  return McpClient.connect({
    url,
    fetch,
    protocolVersion: revision,
    cacheTtlMs,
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
