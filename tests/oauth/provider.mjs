// A real authorization server, oidc-provider, and the demo server behind it.
import { generateKeyPairSync } from 'node:crypto';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler } from '@modelcontextprotocol/server';
import Provider from 'oidc-provider';
import { listen } from '../../examples/demo/server.ts';
import { demoServer, starterDocuments } from '../../examples/demo/tools.ts';

// Each provider remarks on its development settings.
for (const level of ['info', 'warn']) {
  const print = console[level];
  console[level] = (...parts) => String(parts[0]).includes('oidc-provider') || print(...parts);
}

const signingKey = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({ format: 'jwk' });

function createProvider(issuer, clients, tokenSeconds) {
  return new Provider(issuer, {
    clients,
    jwks: { keys: [signingKey] },
    cookies: { keys: ['for tests'] },
    scopes: ['openid', 'offline_access', 'tools'],
    enabledJWA: { clientAuthSigningAlgValues: ['ES256', 'ES384', 'RS256', 'PS256', 'EdDSA'] },
    features: {
      registration: { enabled: true },
      revocation: { enabled: true },
      clientCredentials: { enabled: true },
      resourceIndicators: { enabled: true, getResourceServerInfo: () => ({ scope: 'tools' }) },
    },
    clientBasedCORS: () => true,
    clockTolerance: 0,
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    ttl: {
      AccessToken: tokenSeconds,
      ClientCredentials: 600,
      Grant: 600,
      Interaction: 600,
      RefreshToken: 600,
      Session: 600,
    },
  });
}

/**
 * Gives the MCP server's `url`, the `issuer`, the `grants` that succeeded by type, and the `users` of requests.
 * Refresh tokens are single-use: a second use revokes the whole login. `expireTokens` ends the access tokens early.
 */
export async function serveProtected({
  clients = [],
  tokenSeconds = 600,
  loginHeaders = {},
  exposesChallenge = true,
} = {}) {
  const [grants, users, tokens] = [[], [], []];
  const authorization = await listen((request, response) => {
    // The policy keeps the provider's pages from fetching a font.
    const headers = { 'content-security-policy': "style-src 'unsafe-inline'", ...loginHeaders };
    response.setHeaders(new Map(Object.entries(headers)));
    // The provider lets no page register.
    if (request.url === '/reg' && allowPages(request, response)) return;
    serveProvider(request, response);
  });
  const provider = createProvider(authorization.url, clients, tokenSeconds);
  const serveProvider = provider.callback();
  provider.on('grant.success', ({ oidc }) => grants.push(oidc.params.grant_type));
  provider.on('access_token.saved', (token) => tokens.push(token));

  const documents = starterDocuments();
  const handler = createMcpHandler(() => demoServer(documents, () => {}));
  const serveMcp = toNodeHandler(handler);
  const resource = await listen(async (request, response) => {
    if (allowPages(request, response)) return;
    response.setHeader('access-control-expose-headers', exposesChallenge ? 'www-authenticate' : '');
    if (request.url === '/.well-known/oauth-protected-resource/mcp')
      return response.end(
        JSON.stringify({ resource: url, authorization_servers: [authorization.url], scopes_supported: ['tools'] }),
      );
    const [scheme, value = ''] = request.headers.authorization?.split(' ') ?? [];
    const token = (await provider.AccessToken.find(value)) ?? (await provider.ClientCredentials.find(value));
    if (token?.aud !== url || scheme !== token.tokenType) {
      const challenge = `Bearer resource_metadata="${resource.url}/.well-known/oauth-protected-resource/mcp"`;
      return response.writeHead(401, { 'www-authenticate': challenge }).end();
    }
    users.push(token.accountId ?? token.clientId);
    serveMcp(request, response);
  });
  const url = `${resource.url}/mcp`;
  return {
    url,
    issuer: authorization.url,
    provider,
    grants,
    users,
    tokens,
    expireTokens: () => Promise.all(tokens.map((token) => token.destroy())),
    close: () => Promise.all([handler.close(), resource.close(), authorization.close()]),
  };
}

/** Adds CORS headers, and says whether that has answered the request. */
function allowPages(request, response) {
  response.setHeader('access-control-allow-origin', '*');
  response.setHeader('access-control-allow-headers', request.headers['access-control-request-headers'] ?? '');
  return request.method === 'OPTIONS' && response.writeHead(204).end();
}

/** Does what a person does with a login address, without a browser. Gives the callback URL, unvisited. */
export async function logInAs(user, address) {
  const [cookies, { origin }] = [new Map(), new URL(address)];
  let [url, body] = [new URL(address)];
  while (url.origin === origin) {
    const headers = { cookie: [...cookies.values()].join('; ') };
    const response = await fetch(url, { method: body ? 'POST' : 'GET', body, headers, redirect: 'manual' });
    for (const cookie of response.headers.getSetCookie()) cookies.set(cookie.split('=')[0], cookie.split(';')[0]);
    const [location, page] = [response.headers.get('location'), await response.text()];
    const prompt = page.match(/name="prompt" value="(\w+)"/)?.[1];
    if (!location && !prompt) throw new Error(`The login failed: ${page.split('<body>').at(-1)}`);
    url = new URL(location ?? url, url);
    body = prompt && new URLSearchParams({ prompt, login: user, password: 'any' });
  }
  return url.href;
}
