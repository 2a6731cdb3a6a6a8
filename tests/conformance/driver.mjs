// The client that the conformance suite runs. It maps a scenario's context to public options, and uses all that the
// server offers.
const { McpClient } = await import(
  process.argv.includes('--native') ? '../support/native-client.mjs' : 'mcp-wasm-client'
);
const context = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? '{}');

/** The suite's authorization servers approve at once, with a redirect to the callback. */
const login = async (address) => (await fetch(address, { redirect: 'manual' })).headers.get('location');

const auth = {
  login,
  redirectUri: 'http://localhost:3000/callback',
  clientMetadataUrl: 'https://conformance-test.local/client-metadata.json',
  clientId: context.client_id,
  clientSecret: context.client_secret,
  privateKey: context.private_key_pem,
  algorithm: context.signing_algorithm,
  grant: context.name?.includes('client-credentials') ? 'client_credentials' : undefined,
  assertion: context.valid_jwt,
  enterprise: context.idp_id_token && {
    tokenEndpoint: context.idp_token_endpoint,
    clientId: context.idp_client_id,
    idToken: context.idp_id_token,
  },
};

/** Arguments that fit a tool. One that takes a `schema` is sent the one of the tool before it. */
function argumentsFor({ inputSchema }, previous) {
  const samples = { number: 2, integer: 2, boolean: true, string: 'text', array: [], object: {} };
  const sample = (name) => (name === 'schema' ? previous?.inputSchema : samples[inputSchema.properties?.[name]?.type]);
  return Object.fromEntries((inputSchema.required ?? []).map((name) => [name, sample(name)]));
}

/** A server may list tools and yet have no method to call them. */
function unlessOnlyListed(error) {
  if (error.rpcCode !== -32601) throw error;
}

const client = await McpClient.connect({
  url: process.argv.at(-1),
  // `--requirements` starts every scenario at once, which can make a server miss the short deadline of the era probe.
  protocolVersion: process.argv.includes('--pin') ? process.env.MCP_CONFORMANCE_PROTOCOL_VERSION : undefined,
  auth,
  roots: [],
  onElicit: () => ({ action: 'accept', content: {} }),
  onSample: () => ({ role: 'assistant', model: 'none', content: { type: 'text', text: '' } }),
});
try {
  const tools = await client.listTools();
  const calls =
    context.toolCalls ?? tools.map((tool, i) => ({ name: tool.name, arguments: argumentsFor(tool, tools[i - 1]) }));
  await Promise.all(calls.map((call) => client.callTool(call.name, call.arguments).catch(unlessOnlyListed)));
  if (client.capabilities.resources) for (const { uri } of await client.listResources()) await client.readResource(uri);
  if (client.capabilities.prompts) for (const { name } of await client.listPrompts()) await client.getPrompt(name);
} finally {
  await client.close();
}
