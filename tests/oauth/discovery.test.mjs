// Finding the authorization server, and refusing to be misled. Every request goes to an injected `fetch`.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { McpClient } from 'mcp-wasm-client';
import { reply, RESOURCE_METADATA, Script, SERVER_METADATA } from './scripted.mjs';

async function connect(script, auth) {
  await using client = await McpClient.connect({
    url: script.url,
    fetch: script.fetch,
    auth: { login: script.login, ...auth },
  });
  return client.protocolVersion;
}

const refused = (promise, message) => assert.rejects(promise, { code: 'unauthorized', message });
const hosts = (script) => new Set(script.requests.map(({ url }) => new URL(url).host));

test('O3 the root slash may differ in discovery, but not in the callback', async () => {
  const script = new Script();
  script.metadata.issuer = `${script.issuer}/`;
  const withIss = (iss) => ({ login: (address) => `${script.login(address)}&iss=${iss}` });
  await refused(connect(script, withIss(script.issuer)), /`iss`/);
  await connect(script, withIss(`${script.issuer}/`));
  assert.equal(script.grants().length, 1);
});

test('O3 any other mismatch needs `issuer`, which works on its own origin only', async () => {
  const script = new Script();
  script.resource.authorization_servers = [`${script.issuer}/organizations/v2.0`];
  const issuer = `${script.issuer}/tenant/v2.0`;
  script.routes = {
    [SERVER_METADATA]: () => reply(404),
    '/organizations/v2.0/.well-known/openid-configuration': () => reply(200, { ...script.serverMetadata(), issuer }),
  };
  await refused(connect(script), /tenant\/v2.0.*set `issuer`/);
  await connect(script, { issuer });
  script.resource.authorization_servers = ['https://other.example.com/organizations/v2.0'];
  await refused(connect(script, { issuer }), /the server names/);
  assert.ok(!hosts(script).has('other.example.com'));
});

test('O6 every location is tried in order, and a failure lists them', async () => {
  const script = new Script(undefined, 'https://login.example.com/realms/x');
  const places = [
    `${SERVER_METADATA}/realms/x`,
    '/.well-known/openid-configuration/realms/x',
    '/realms/x/.well-known/openid-configuration',
  ];
  const misses = [
    () => reply(401),
    () => reply(403),
    () => new Response('<html>'),
    () => Promise.reject(new TypeError('blocked')),
  ];
  for (const miss of misses) {
    script.requests = [];
    script.routes = { [places[0]]: miss, [places[1]]: miss, [places[2]]: () => reply(200, script.serverMetadata()) };
    await connect(script);
    assert.deepEqual(
      script.requests.slice(2, 5).map(({ path }) => path),
      places,
    );
  }
  delete script.routes[places[2]];
  await refused(connect(script), new RegExp(`${places.join('.*\\n.*')}: HTTP 404`));
});

test('a challenge that names plain HTTP is passed over for the well-known address', async () => {
  const script = new Script();
  const headers = {
    'www-authenticate': `Negotiate YQ==, Bearer resource_metadata="http://mcp.example.com${RESOURCE_METADATA}"`,
  };
  script.routes['/mcp'] = () => (script.access ? undefined : reply(401, {}, headers));
  await connect(script);
  assert.ok(script.requests.every(({ url }) => url.startsWith('https:')));
});

test('an outage of the metadata does not lead to guessed endpoints', async () => {
  const script = new Script();
  script.routes[RESOURCE_METADATA] = () => reply(503);
  await refused(connect(script), /HTTP 503/);
  assert.deepEqual(script.sentTo('/register'), []);
});

test('a server with no OAuth at all gets an error that lists what was tried', async () => {
  const script = new Script();
  for (const path of [RESOURCE_METADATA, SERVER_METADATA, '/register']) script.routes[path] = () => reply(404);
  await refused(connect(script), /register answered HTTP 404[^]*oauth-protected-resource\/mcp: HTTP 404/);
});

test('`serverMetadata` can stand in for metadata that is missing', async () => {
  const script = new Script();
  script.routes[SERVER_METADATA] = () => reply(404);
  await connect(script, { serverMetadata: script.serverMetadata() });
  assert.equal(script.logins.length, 1);
});

test('a token for another resource is asked for only if the caller names it', async () => {
  const script = new Script();
  script.resource.resource = 'api://other';
  await refused(connect(script), /set `resource`/);
  await connect(script, { resource: 'api://other' });
  assert.equal(script.logins[0].resource, 'api://other');
});

test('O8 only an HTTPS or loopback address is opened', async () => {
  for (const address of [
    'javascript:0',
    'file:///a',
    'data:text/html,a',
    'http://login.example.com/',
    'https://a:b@example.com/',
    '/a',
    'https:/a',
    7,
  ]) {
    const script = new Script();
    script.metadata.authorization_endpoint = address;
    await refused(connect(script, { login: assert.fail }), /authorization_endpoint must be an HTTPS address/);
  }
  const script = new Script();
  script.metadata.authorization_endpoint = 'https://login.example.com/a b?tenant=1#x';
  await connect(script, {
    login: (address) => (assert.match(address, /^https:[^ #]+\/a%20b\?tenant=1&[^ #]+$/), script.login(address)),
  });
});

const POINTERS = {
  challenge: (script, url) =>
    (script.routes['/mcp'] = () => reply(401, {}, { 'www-authenticate': `Bearer resource_metadata="${url}"` })),
  issuer: (script, url) => (script.resource.authorization_servers = [url]),
  redirect: (script, url) => (script.routes[SERVER_METADATA] = () => reply(302, {}, { location: url })),
  ...Object.fromEntries(
    ['authorization', 'token', 'registration'].map((name) => [
      `${name} endpoint`,
      (script, url) => (script.metadata[`${name}_endpoint`] = url),
    ]),
  ),
};

for (const [name, point] of Object.entries(POINTERS)) {
  test(`O9 a public server's ${name} can't name a private address`, async () => {
    for (const url of [
      'https://10.0.0.1',
      'http://127.0.0.1:1',
      'https://[fd00::1]',
      'https://db.internal',
      'https://0x7f.1',
    ]) {
      const script = new Script();
      point(script, url);
      await refused(connect(script), /private address/);
      assert.deepEqual(
        [...hosts(script)].filter((host) => !host.endsWith('.example.com')),
        [],
      );
    }
  });
}

test('O9 a private address is for a private server, or for the caller, to name', async () => {
  await connect(new Script('http://10.0.0.1', 'https://10.0.0.2'));
  await connect(new Script(undefined, 'https://10.0.0.2'), { issuer: 'https://10.0.0.2' });
  const script = new Script('http://localhost:1');
  script.metadata.token_endpoint = 'https://10.0.0.2/token';
  await refused(connect(script), /private address/);
  await refused(connect(new Script('http://mcp.example.com')), /in the clear/);
});

test('O9 a refresh token goes only to the endpoint that issued it', async () => {
  const [script, auth] = [new Script(), { store: new Map(), user: 'first' }];
  await connect(script, auth);
  script.access = undefined;
  script.metadata.token_endpoint = 'https://other.example.com/token';
  script.routes['/token'] = ({ url }) => (url.startsWith(script.issuer) ? reply(404) : undefined);
  await connect(script, auth);
  const moved = script.requests.filter(({ url }) => url.includes('other.example.com'));
  assert.deepEqual(
    moved.map(({ fields }) => [fields.grant_type, fields.client_id]),
    [['authorization_code', 'client-2']],
  );
});

for (const [what, move] of Object.entries({
  issuer: (script) => (script.issuer = 'https://other.example.com'),
  'token endpoint': (script) => (script.metadata.token_endpoint = 'https://other.example.com/token'),
})) {
  test(`O9 a client's secret does not follow a change of ${what}`, async () => {
    const script = new Script();
    const auth = { store: new Map(), user: 'app', grant: 'client_credentials', clientId: 'id', clientSecret: 'secret' };
    await connect(script, auth);
    script.access = script.refresh = undefined;
    move(script);
    await refused(connect(script, auth), /The credentials are for/);
    assert.deepEqual(
      script.sentTo('/token').filter(({ url }) => url.includes('other')),
      [],
    );
    await connect(script, { ...auth, issuer: script.issuer });
  });
}

test('a reply may be 1 MiB, and no more', async () => {
  const script = new Script();
  const padded = (bytes) =>
    (script.routes['/token'] = () => new Response(JSON.stringify(script.issue()).padEnd(bytes)));
  padded(2 ** 20);
  await connect(script);
  padded(2 ** 20 + 1);
  await assert.rejects(connect(script), { message: /over 1048576 bytes/ });
});

test('metadata that is full of scopes is got through, each scope once', async () => {
  const [script, scopes] = [new Script(), Array.from({ length: 100_000 }, (_, index) => `s${index}`)];
  script.resource.scopes_supported = [...scopes, 's0'];
  await connect(script);
  assert.ok(script.logins[0].scope === scopes.join(' '));
});
