// What goes wrong with tokens and logins, on both builds.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { inspect } from 'node:util';
import { builds } from '../support/builds.mjs';
import { reply, Script } from './scripted.mjs';

const call = (client, options) => client.callTool('any', {}, options);
const lacking = (scope) =>
  reply(403, {}, { 'www-authenticate': `Bearer error="insufficient_scope", scope="${scope}"` });

for (const { name, McpClient } of builds) {
  /** A test that is given a script on loopback, and a way to connect to it. */
  const scripted = (title, body) =>
    test(title, async (t) => {
      const script = await Script.serve(t);
      await body(script, async (auth, more) => {
        const client = await McpClient.connect({ url: script.url, auth: { login: script.login, ...auth }, ...more });
        t.after(() => client.close());
        return client;
      });
    });

  describe(name, () => {
    scripted('O1 an aborted call does not lose the token that its refresh brings', async (script, connect) => {
      const [client, controller] = [await connect(), new AbortController()];
      script.access = undefined;
      script.routes['/token'] = async () => {
        controller.abort();
        await aborted;
      };
      const aborted = assert.rejects(call(client, { signal: controller.signal }), { name: 'AbortError' });
      await aborted;
      await call(client);
      assert.deepEqual(script.grants(), ['authorization_code', 'refresh_token']);
    });

    scripted('O1 calls that all need a login share one', async (script, connect) => {
      const client = await connect();
      script.access = script.refresh = undefined;
      await Promise.all(Array.from({ length: 20 }, () => call(client)));
      assert.deepEqual(script.grants(), ['authorization_code', 'refresh_token', 'authorization_code']);
      assert.equal(script.sentTo('/register').length, 1);
    });

    scripted('O2 the resource is sent as the server spells it', async (script, connect) => {
      script.resource.resource = script.origin;
      const client = await connect();
      script.access = undefined;
      await call(client);
      const sent = [script.logins[0], ...script.sentTo('/token').map(({ fields }) => fields)];
      assert.deepEqual(
        sent.map(({ resource }) => resource),
        Array(3).fill(script.origin),
      );
    });

    scripted('O4 forms, numeric strings, nulls and empty strings are accepted', async (script, connect) => {
      script.metadata = { revocation_endpoint: '', scopes_supported: null };
      script.routes['/register'] = () =>
        reply(201, { client_id: 'id', client_secret: '', contacts: null, client_uri: '' });
      script.tokens = { token_type: 'bearer', expires_in: '3600', scope: '' };
      script.routes['/token'] = () => new Response(new URLSearchParams(script.issue()));
      await call(await connect({ clientMetadata: { logo_uri: null, client_name: 'Mine' } }));
      const { fields } = script.sentTo('/register')[0];
      assert.deepEqual([fields.client_name, Object.values(fields).includes(null)], ['Mine', false]);
      assert.equal(script.sentTo('/token')[0].headers.accept, 'application/json');
      assert.deepEqual(script.grants(), ['authorization_code']);
    });

    scripted('O5 a refresh keeps the refresh token and the granted scope', async (script, connect) => {
      script.tokens = { scope: 'read' };
      const client = await connect({ scope: ['read', 'write'] });
      script.tokens = { refresh_token: undefined };
      for (const _ of [1, 2]) {
        script.access = undefined;
        await call(client);
      }
      const refreshes = script
        .sentTo('/token')
        .slice(1)
        .map(({ fields }) => [fields.refresh_token, fields.scope]);
      assert.deepEqual(refreshes, Array(2).fill(['secret-refresh-1', 'read']));
    });

    for (const [fault, answer] of Object.entries({
      503: () => reply(503, { error: 'invalid_grant' }, { 'retry-after': '0' }),
      429: () => reply(429, {}, { 'retry-after': '0' }),
      "a firewall's page": () => new Response('<html>', { status: 403 }),
      temporarily_unavailable: () => reply(400, { error: 'temporarily_unavailable' }),
    })) {
      scripted(`O5 credentials outlast ${fault} from the token endpoint`, async (script, connect) => {
        const client = await connect();
        script.access = undefined;
        script.routes['/token'] = answer;
        await assert.rejects(call(client), (error) => error.code === 'http' && !error.outcomeUnknown);
        script.routes = {};
        await call(client);
        assert.equal(script.logins.length, 1);
      });
    }

    scripted('a client that the server has forgotten registers again', async (script, connect) => {
      const client = await connect();
      script.access = undefined;
      script.routes['/token'] = ({ fields }) =>
        fields.client_id === 'client-1' ? reply(401, { error: 'invalid_client' }) : undefined;
      await call(client);
      assert.deepEqual(
        script.logins.map(({ client_id }) => client_id),
        ['client-1', 'client-2'],
      );
    });

    scripted('O7 a provider with no registration, no PKCE list and no resource indicators', async (script, connect) => {
      script.resource.scopes_supported = ['suggested'];
      script.metadata = {
        registration_endpoint: undefined,
        code_challenge_methods_supported: undefined,
        scopes_supported: ['offline_access'],
        token_endpoint_auth_methods_supported: ['client_secret_post'],
      };
      await assert.rejects(connect(), { code: 'unauthorized', message: /PKCE.*serverMetadata/ });
      const serverMetadata = { code_challenge_methods_supported: ['S256'] };
      await assert.rejects(connect({ serverMetadata }), { code: 'unauthorized', message: /clientId/ });
      const params = { audience: 'api', code_challenge_method: 'plain' };
      const own = {
        clientId: 'id',
        clientSecret: 'secret',
        redirectUri: 'myapp://back',
        scope: 'mine',
        resource: false,
      };
      await connect({ ...own, serverMetadata, params, tokenParams: { audience: 'api' } });
      const [{ state: _, code_challenge: __, ...query }, { fields }] = [script.logins[0], script.sentTo('/token')[0]];
      const expected = { client_id: 'id', redirect_uri: 'myapp://back', scope: 'mine', audience: 'api' };
      assert.deepEqual(query, { ...expected, response_type: 'code', code_challenge_method: 'S256' });
      assert.deepEqual([fields.client_secret, fields.audience, fields.resource], ['secret', 'api', undefined]);
    });

    scripted('O7 offline access comes with a prompt for consent, which can be removed', async (script, connect) => {
      script.resource.scopes_supported = ['read'];
      script.metadata.scopes_supported = ['offline_access'];
      await connect();
      await connect({ params: { prompt: null } });
      assert.deepEqual(
        script.logins.map(({ scope, prompt }) => [scope, prompt]),
        [
          ['read offline_access', 'consent'],
          ['read offline_access', undefined],
        ],
      );
    });

    scripted('a registration that may not name scopes is tried without', async (script, connect) => {
      script.routes['/register'] = ({ fields }) =>
        fields.scope ? reply(400, { error: 'invalid_client_metadata' }) : undefined;
      await connect({ scope: 'read' });
      assert.equal(script.logins[0].scope, 'read');
    });

    scripted('a step-up adds to the scopes, and is not repeated in vain', async (script, connect) => {
      const client = await connect({ scope: 'read' });
      script.routes['/mcp'] = () => (script.logins.length < 2 ? lacking('write') : undefined);
      await call(client);
      script.routes['/mcp'] = () => lacking('admin');
      await assert.rejects(call(client), { code: 'unauthorized', status: 403, message: /admin/ });
      assert.deepEqual(
        script.logins.map(({ scope }) => scope),
        ['read', 'read write', 'read write admin'],
      );
    });

    scripted('any other 403 asks nobody', async (script, connect) => {
      const client = await connect();
      script.routes['/mcp'] = () => reply(403);
      await assert.rejects(call(client), { code: 'http', status: 403 });
      assert.deepEqual(script.grants(), ['authorization_code']);
    });

    scripted('a server that refuses every token costs one refresh and one login', async (script, connect) => {
      const client = await connect();
      script.routes['/mcp'] = () => reply(401);
      await assert.rejects(call(client), { code: 'unauthorized', message: /refuses the token/ });
      assert.deepEqual(script.grants(), ['authorization_code', 'refresh_token', 'authorization_code']);
    });

    scripted('a callback with another state is not used', async (script, connect) => {
      for (const state of ['', '&state=other']) {
        await assert.rejects(connect({ login: () => `/callback?code=other${state}` }), { code: 'unauthorized' });
      }
      assert.deepEqual(script.grants(), []);
    });

    scripted('with no way to ask, the error has the address', async (script, connect) => {
      const error = await connect({ login: undefined }).catch((error) => error);
      assert.equal(error.code, 'unauthorized');
      assert.ok(error.authorizationUrl.startsWith(`${script.issuer}/authorize?`));
    });

    scripted('a slow person does not run down the timeout', async (script, connect) => {
      const login = (address) => new Promise((resolve) => setTimeout(resolve, 2500, script.login(address)));
      await connect({ login }, { timeoutMs: 2000 });
      assert.equal(script.logins.length, 1);
    });

    scripted('O9 a token request follows no redirect, and carries no header of the caller', async (script, connect) => {
      script.routes['/token'] = () => reply(307, {}, { location: '/elsewhere' });
      await assert.rejects(connect({}, { headers: { 'x-key': 'for the server' } }), {
        code: 'unauthorized',
        message: /redirect/,
      });
      assert.deepEqual(script.sentTo('/elsewhere'), []);
      assert.deepEqual(
        new Set(script.requests.filter(({ headers }) => headers['x-key']).map(({ path }) => path)),
        new Set(['/mcp']),
      );
    });

    scripted(
      'no secret shows in an error, a warning or a snapshot, even if a server echoes it',
      async (script, connect) => {
        const shown = [];
        const echo = ({ fields, headers }) => {
          const said = [fields.code, fields.token, headers.authorization, 'secret-of-client'].join(' ');
          return reply(400, { error: 'invalid_request', error_description: said });
        };
        const own = [{ clientId: 'id', clientSecret: 'secret-of-client' }, { onWarning: (text) => shown.push(text) }];
        const client = await connect(...own);
        shown.push(client.snapshot());
        script.routes = { '/revoke': echo };
        await client.signOut();
        script.routes['/mcp'] = ({ headers }) =>
          reply(401, {}, { 'www-authenticate': `Bearer error="${headers.authorization}"` });
        shown.push(await call(client).catch((error) => error));
        script.routes['/token'] = echo;
        shown.push(await connect(...own).catch((error) => error));
        const text = inspect(shown, { depth: null });
        assert.equal(text.match(/\[hidden\]/g).length, 10);
        assert.doesNotMatch(text, /secret-|aWQ6/);
      },
    );

    for (const [auth, message] of [
      [{ clientId: 1 }, /`clientId` must be a string/],
      [{ scope: 1 }, /`scope` must be a string or an array of strings/],
      [{ scope: ['read', ['write']] }, /`scope` must be a string or an array of strings/],
      [{ scope: ['read', null] }, /`scope` must be a string or an array of strings/],
      [{ grant: 'password' }, /`grant` must be/],
      [{ clientSecret: 'alone' }, /`clientId` must be given/],
      [{ enterprise: {} }, /tokenEndpoint/],
      [{ issuer: 'nowhere' }, /`issuer` must be a URL/],
    ]) {
      scripted(`${JSON.stringify(auth)} is a config error`, (_, connect) =>
        assert.rejects(connect(auth), { code: 'config', message }),
      );
    }
  });
}
