// A call as a program to copy. It never holds a header's value.
import type { ServerSettings } from '../servers/server.ts';
import { shownUrl } from '../wire/secrets.ts';

const literal = (value: unknown) => JSON.stringify(value, null, 2);
const variableFor = (header: string) => `MCP_${header.toUpperCase().replace(/\W/g, '_')}`;

export function snippet(settings: ServerSettings, method: string, args: unknown[]): string {
  const { url = '', headers = {}, transport, auth } = settings.options;
  const secrets = Object.keys(headers).map((name) => `${literal(name)}: process.env.${variableFor(name)}`);
  const hasSecretUrl = shownUrl(`${url}`) !== new URL(url).href;
  const options = [
    `url: ${hasSecretUrl ? 'process.env.MCP_URL' : literal(url)}`,
    transport && transport !== 'auto' && `transport: ${literal(transport)}`,
    secrets.length > 0 && `headers: { ${secrets.join(', ')} }`,
    auth && 'auth: process.env.MCP_TOKEN',
  ].filter(Boolean);
  return [
    'import { McpClient } from "mcp-wasm-client";',
    '',
    'const client = await McpClient.connect({',
    ...options.map((option) => `  ${option},`),
    '});',
    `const result = await client.${method}(${args.map(literal).join(', ')});`,
    'console.log(result);',
    'await client.close();',
    '',
  ].join('\n');
}
