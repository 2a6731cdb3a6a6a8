// An MCP server and its authorization server as one `fetch` function, whose every answer a test can replace.
import { toNodeHandler } from '@modelcontextprotocol/node';
import { listen } from '../../examples/demo/server.ts';

export const RESOURCE_METADATA = '/.well-known/oauth-protected-resource/mcp';
export const SERVER_METADATA = '/.well-known/oauth-authorization-server';

export const reply = (status, body = {}, headers = {}) => Response.json(body, { status, headers });

export class Script {
  /** Every request, as `{ url, path, headers, fields }`. */
  requests = [];
  /** The query of each address that a person was sent to. */
  logins = [];
  /** Answers by path. One that gives nothing leaves the request to the usual answer. */
  routes = {};
  /** Fields that replace those of the usual documents and token replies. */
  resource = {};
  metadata = {};
  tokens = {};
  /** The only access token and the only refresh token that are good. */
  access;
  refresh;
  #issued = 0;

  /** These addresses are only ever given to `fetch` below, so nothing is sent to them. */
  constructor(origin = 'https://mcp.example.com', issuer = 'https://login.example.com') {
    Object.assign(this, { origin, issuer });
  }

  /** A script that is served on loopback, for a build that takes no `fetch`. */
  static async serve(t) {
    const script = new Script();
    const serve = toNodeHandler({ fetch: (request) => script.fetch(request) });
    const { url, close } = await listen(serve);
    t.after(close);
    return Object.assign(script, { origin: url, issuer: url });
  }

  get url() {
    return `${this.origin}/mcp`;
  }

  sentTo = (path) => this.requests.filter((request) => request.path === path);
  grants = () => this.sentTo('/token').map(({ fields }) => fields.grant_type);

  login = (address) => {
    const query = Object.fromEntries(new URL(address).searchParams);
    this.logins.push(query);
    return `${query.redirect_uri}?code=secret-code&state=${query.state}`;
  };

  fetch = async (input, init) => {
    const request = new Request(input, init);
    const [text, path] = [await request.text(), new URL(request.url).pathname];
    const fields = text.startsWith('{') ? JSON.parse(text) : Object.fromEntries(new URLSearchParams(text));
    const seen = { url: request.url, path, headers: Object.fromEntries(request.headers), fields };
    this.requests.push(seen);
    return (await this.routes[path]?.(seen)) ?? this.#answer(seen);
  };

  serverMetadata = () => ({
    issuer: this.issuer,
    authorization_endpoint: new URL('/authorize', this.issuer),
    token_endpoint: new URL('/token', this.issuer),
    registration_endpoint: new URL('/register', this.issuer),
    revocation_endpoint: new URL('/revoke', this.issuer),
    code_challenge_methods_supported: ['S256'],
    ...this.metadata,
  });

  issue() {
    this.#issued++;
    const tokens = {
      access_token: `secret-access-${this.#issued}`,
      refresh_token: `secret-refresh-${this.#issued}`,
      token_type: 'Bearer',
      ...this.tokens,
    };
    [this.access, this.refresh] = [tokens.access_token, tokens.refresh_token ?? this.refresh];
    return tokens;
  }

  #answer({ path, headers, fields }) {
    switch (path) {
      case RESOURCE_METADATA:
        return reply(200, { resource: this.url, authorization_servers: [this.issuer], ...this.resource });
      case SERVER_METADATA:
        return reply(200, this.serverMetadata());
      case '/register':
        return reply(201, { client_id: `client-${this.sentTo(path).length}` });
      case '/token':
        return fields.refresh_token && fields.refresh_token !== this.refresh
          ? reply(400, { error: 'invalid_grant' })
          : reply(200, this.issue());
      case '/revoke':
        return new Response('');
      case '/mcp': {
        if (!this.access || headers.authorization !== `Bearer ${this.access}`) return reply(401);
        const result = { supportedVersions: ['2026-07-28'], capabilities: { tools: {} }, tools: [], content: [] };
        return reply(200, { jsonrpc: '2.0', id: fields.id, result });
      }
      default:
        return reply(404);
    }
  }
}
