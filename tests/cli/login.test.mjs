// `login` and `logout`, against a real authorization server.
import assert from 'node:assert/strict';
import { existsSync, readdirSync, statSync } from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { listen } from '../../examples/demo/server.ts';
import { logInAs, serveProtected } from '../oauth/provider.mjs';
import { freePort } from '../support/servers.mjs';
import { CTRL_C, recordingBrowser, user } from './support.mjs';

const ADDRESS = /address:\n +(\S+)\n/;
const SUM = ['call', 'add', 'a=1', 'b=2'];

async function protectedDemo(t, options) {
  const server = await serveProtected(options);
  t.after(server.close);
  return server;
}

async function logIn(me, ...args) {
  const login = me.start(...args, 'login', '--no-browser');
  login.child.stdin.end();
  await fetch(await logInAs('user-1', (await login.stderr.expect(ADDRESS))[1]));
  const { code, stderr } = await login.done;
  assert.equal(code, 0, stderr);
}

test('a login through the browser is kept for its owner alone, used by later commands, and ended by logout', async (t) => {
  const [me, server] = [user(t), await protectedDemo(t)];
  const opened = recordingBrowser(me);
  const before = await me.run('-s', server.url, ...SUM);
  assert.match(before.stderr, /needs a login\. Run `mcp-client --server URL login/);
  assert.deepEqual([before.code, existsSync(me.file('browser.log'))], [1, false]);

  const login = me.terminal('-s', server.url, 'login');
  const callback = await logInAs('user-1', (await opened())[0]);
  await login.expect(/address> /);
  assert.equal((await fetch(new URL('?code=stray&state=other', callback))).status, 404);
  assert.match(await (await fetch(callback)).text(), /back to the terminal/);
  await login.expect(/Logged in\./);
  assert.deepEqual(await login.ended, { code: 0, isRestored: true });

  assert.deepEqual(await me.run('-s', server.url, ...SUM), { code: 0, stdout: '3\n', stderr: '' });
  assert.match((await me.run('-s', server.url, 'login')).stderr, /Already logged in/);
  const folder = me.file('.local/state/mcp-client/credentials');
  for (const name of ['.', ...readdirSync(folder)])
    assert.equal(statSync(path.join(folder, name)).mode & 0o077, 0, name);

  assert.equal((await me.run('-s', server.url, 'logout')).stderr, 'Logged out.\n');
  assert.equal(await server.provider.AccessToken.find(server.tokens[0].jti), undefined);
  assert.equal((await me.run('-s', server.url, ...SUM)).code, 1);
  assert.match((await me.run('-s', server.url, 'logout')).stderr, /no login/);
});

test('on a headless machine the callback is pasted, and Ctrl-C gives up', async (t) => {
  const [me, server] = [user(t), await protectedDemo(t)];
  const abandoned = me.terminal('-s', server.url, 'login');
  await abandoned.expect(/address> /);
  abandoned.press(CTRL_C);
  assert.deepEqual(await abandoned.ended, { code: 130, isRestored: true });

  const login = me.terminal('-s', server.url, 'login');
  const callback = await logInAs('user-2', (await login.expect(ADDRESS))[1]);
  await login.answer(/No browser[^]*address> /, 'hello');
  await login.answer(/not this login's callback[^]*address> /, callback);
  assert.equal((await login.ended).code, 0);
  await me.run('-s', server.url, ...SUM);
  assert.equal(server.users.at(-1), 'user-2');
});

test('O1: processes that find the token expired share one refresh', async (t) => {
  const [me, server] = [user(t), await protectedDemo(t)];
  me.write('mcp.json', { mcpServers: { work: { url: server.url }, other: { command: 'no-such-program' } } });
  assert.match((await me.run('-c', 'mcp.json', 'login')).stderr, /--only/);
  await logIn(me, '-c', 'mcp.json', '--only', 'work');
  await server.expireTokens();
  const targets = [
    ['-s', server.url],
    ['-c', 'mcp.json'],
  ];
  const runs = await Promise.all([...targets, ...targets].map((target) => me.run(...target, ...SUM)));
  assert.deepEqual(
    runs.map(({ stdout }) => stdout),
    Array(4).fill('3\n'),
  );
  assert.deepEqual(server.grants, ['authorization_code', 'refresh_token']);
});

test('a registered client logs in on its own port, and refreshes with its secret', async (t) => {
  const port = await freePort();
  const client = {
    client_id: 'ours',
    client_secret: 'our-secret',
    grant_types: ['authorization_code', 'refresh_token'],
  };
  const server = await protectedDemo(t, {
    clients: [{ ...client, redirect_uris: [`http://127.0.0.1:${port}/callback`] }],
  });
  const me = user(t, { MCP_CLIENT_SECRET: client.client_secret });
  const target = ['-s', server.url, '--client-id', 'ours'];
  const login = me.start(...target, 'login', '--port', `${port}`);
  await fetch(await logInAs('user-1', (await login.stderr.expect(ADDRESS))[1]));
  assert.equal((await login.done).code, 0);
  await server.expireTokens();
  assert.equal((await me.run(...target, ...SUM)).stdout, '3\n');

  // The same client's two logins may share a grant, so the first is not revoked.
  const earlier = server.tokens.at(-1);
  const again = me.start(...target, 'login', '--port', `${port}`, '--scope', 'openid tools');
  await fetch(await logInAs('user-1', (await again.stderr.expect(ADDRESS))[1]));
  assert.equal((await again.done).code, 0);
  assert.notEqual(server.tokens.at(-1), earlier);
  assert.ok(await server.provider.AccessToken.find(earlier.jti));
});

/** A server whose login address is `endpoint(origin)`. */
async function naming(t, endpoint) {
  const { url, close } = await listen((request, response) => {
    const json = (body) => response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(body));
    if (request.url.includes('oauth-protected-resource'))
      return json({ resource: `${url}/mcp`, authorization_servers: [url] });
    if (!request.url.includes('oauth-authorization-server')) return response.writeHead(401).end();
    const endpoints = { authorization_endpoint: endpoint(url), token_endpoint: `${url}/token` };
    json({ issuer: url, code_challenge_methods_supported: ['S256'], ...endpoints });
  });
  t.after(close);
  return ['-s', `${url}/mcp`, '--client-id', 'ours', 'login'];
}

test('O8: a login address reaches the browser as one argument and never a shell, and only if it is a web address', async (t) => {
  const me = user(t);
  const opened = recordingBrowser(me);
  for (const endpoint of ['javascript:0', `file://${me.file('browser')}`]) {
    const { code, stderr } = await me.run(...(await naming(t, () => endpoint)));
    assert.deepEqual([code, existsSync(me.file('browser.log'))], [1, false], stderr);
  }
  const query = '?a=$(touch${IFS}marker);touch${IFS}marker&b=`touch${IFS}marker`';
  me.start(...(await naming(t, (origin) => `${origin}/login${query}`)));
  const [address, ...rest] = await opened();
  assert.ok(address.includes(query), address);
  assert.deepEqual([rest, existsSync(me.file('marker'))], [[], false]);
});

test('login --scope asks again for those scopes, and one that is refused exits with 1 and keeps the old login', async (t) => {
  const [me, server] = [user(t), await protectedDemo(t)];
  await logIn(me, '-s', server.url);
  const login = me.start('-s', server.url, 'login', '--scope', 'openid tools');
  const asked = new URL((await login.stderr.expect(ADDRESS))[1]).searchParams;
  assert.match(asked.get('scope'), /^openid tools/);
  const refusal = new URLSearchParams({ error: 'access_denied', state: asked.get('state'), iss: server.issuer });
  assert.match(await (await fetch(`${asked.get('redirect_uri')}?${refusal}`)).text(), /did not succeed/);
  const { code, stderr } = await login.done;
  assert.deepEqual([code, stderr.includes('access_denied')], [1, true], stderr);
  assert.equal((await me.run('-s', server.url, ...SUM)).stdout, '3\n');
});

test('login --scope replaces the old login once it succeeds, and revokes its tokens', async (t) => {
  const [me, server] = [user(t), await protectedDemo(t)];
  await logIn(me, '-s', server.url);
  const login = me.start('-s', server.url, 'login', '--scope', 'openid tools');
  const callback = await logInAs('user-2', (await login.stderr.expect(ADDRESS))[1]);
  assert.equal((await me.run('-s', server.url, ...SUM)).stdout, '3\n');
  assert.equal(server.users.at(-1), 'user-1');
  await fetch(callback);
  assert.equal((await login.done).code, 0);
  assert.equal((await me.run('-s', server.url, ...SUM)).stdout, '3\n');
  assert.equal(server.users.at(-1), 'user-2');
  assert.equal(await server.provider.AccessToken.find(server.tokens[0].jti), undefined);
});
