// Both builds against a real authorization server.
import assert from 'node:assert/strict';
import { generateKeyPairSync } from 'node:crypto';
import { describe, test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { McpClient as WasmClient } from 'mcp-wasm-client';
import { builds } from '../support/builds.mjs';
import { logInAs, serveProtected } from './provider.mjs';

const login = (address) => logInAs('first', address);
const add = async (client, a) => (await client.callTool('add', { a, b: 1 })).content[0].text;
const fifty = Array.from({ length: 50 }, (_, index) => index);
const sums = fifty.map((a) => String(a + 1));

async function serve(t, options) {
  const server = await serveProtected(options);
  t.after(server.close);
  return server;
}

for (const { name, McpClient } of builds) {
  describe(name, () => {
    async function connect(t, { url }, auth) {
      const client = await McpClient.connect({ url, auth });
      t.after(() => client.close());
      return client;
    }

    test('O1 fifty calls on a token that the server has ended share one refresh', async (t) => {
      const server = await serve(t);
      const client = await connect(t, server, { login });
      for (const refreshes of [1, 2]) {
        await server.expireTokens();
        assert.deepEqual(await Promise.all(fifty.map((a) => add(client, a))), sums);
        assert.deepEqual(server.grants, ['authorization_code', ...Array(refreshes).fill('refresh_token')]);
      }
    });

    test('O1 fifty calls on a token whose time is up share one refresh', async (t) => {
      const lifetimes = [2];
      const server = await serve(t, { tokenSeconds: () => lifetimes.pop() ?? 600 });
      const client = await connect(t, server, { login });
      await sleep(2100);
      assert.deepEqual(await Promise.all(fifty.map((a) => add(client, a))), sums);
      assert.deepEqual(server.grants, ['authorization_code', 'refresh_token']);
    });

    test('signing out revokes the tokens, and the next call logs in again', async (t) => {
      const server = await serve(t);
      const names = ['second', 'first'];
      const client = await connect(t, server, { login: (address) => logInAs(names.pop(), address) });
      await client.signOut();
      assert.equal(await server.provider.AccessToken.find(server.tokens[0].jti), undefined);
      assert.equal(await add(client, 1), '2');
      assert.equal(server.users.at(-1), 'second');
    });

    test('a DPoP token is bound to a key, and stays so through a refresh', async (t) => {
      const server = await serve(t);
      const client = await connect(t, server, { login, dpop: true });
      await server.expireTokens();
      assert.equal(await add(client, 1), '2');
      assert.match(server.tokens[0].jkt, /^[\w-]{43}$/);
      assert.equal(server.tokens[1].jkt, server.tokens[0].jkt);
    });

    const machine = {
      client_id: 'a machine:1',
      grant_types: ['client_credentials'],
      response_types: [],
      redirect_uris: [],
    };

    test('client credentials work with a secret that needs encoding', async (t) => {
      const server = await serve(t, { clients: [{ ...machine, client_secret: 'a+b c:d=%/&' }] });
      await connect(t, server, { grant: 'client_credentials', clientId: 'a machine:1', clientSecret: 'a+b c:d=%/&' });
      assert.deepEqual(server.users, ['a machine:1']);
    });

    for (const [algorithm, type, options] of [
      ['ES256', 'ec', { namedCurve: 'P-256' }],
      ['ES384', 'ec', { namedCurve: 'P-384' }],
      ['RS256', 'rsa', { modulusLength: 2048 }],
      ['PS256', 'rsa', { modulusLength: 2048 }],
      ['EdDSA', 'ed25519'],
    ]) {
      test(`client credentials work with an ${algorithm} key`, async (t) => {
        const pair = generateKeyPairSync(type, options);
        const jwks = { keys: [{ ...pair.publicKey.export({ format: 'jwk' }), kid: 'one' }] };
        const server = await serve(t, {
          clients: [{ ...machine, token_endpoint_auth_method: 'private_key_jwt', jwks }],
        });
        const privateKey = pair.privateKey.export({ type: 'pkcs8', format: 'pem' });
        const auth = { grant: 'client_credentials', clientId: 'a machine:1', privateKey, algorithm, keyId: 'one' };
        await connect(t, server, auth);
        assert.deepEqual(server.grants, ['client_credentials']);
        await assert.rejects(connect(t, server, { ...auth, privateKey: 'no key' }), {
          code: 'config',
          message: /PKCS #8/,
        });
      });
    }
  });
}

test('O1 clients that share a store with no lock share one refresh', async (t) => {
  const server = await serve(t);
  const auth = { login, store: new Map(), user: 'first' };
  await (await WasmClient.connect({ url: server.url, auth })).close();
  await server.expireTokens();
  const results = fifty.map(async (a) => {
    await using client = await WasmClient.connect({ url: server.url, auth });
    return await add(client, a);
  });
  assert.deepEqual(await Promise.all(results), sums);
  assert.deepEqual(server.grants, ['authorization_code', 'refresh_token']);
});
