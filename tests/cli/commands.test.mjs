// The one-shot commands, against real servers.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync, readdirSync, symlinkSync } from 'node:fs';
import { test } from 'node:test';
import { everythingScript } from '../support/servers.mjs';
import { demo, demoScript, user } from './support.mjs';

const PNG = Buffer.from('\x89PNG', 'latin1');
const unusedConfig = { mcpServers: { marker: { command: 'node', args: ['-e', 'fs.writeFileSync("marker", "")'] } } };

test('tools lists names, arguments and descriptions, or describes one tool', async (t) => {
  const [me, url] = [user(t), await demo(t)];
  assert.match(
    (await me.run('--server', url, 'tools')).stdout,
    /^add a b +Add two numbers$[^]*^roll_dice \[count\] \[sides\] +Roll/m,
  );
  const { stdout } = await me.run('tools', 'ship_parcel', '--server', url);
  assert.match(stdout, /region \(north \| south \| islands, required\)[^]*^ {4}zip \(string, required\)/m);
  assert.equal(JSON.parse((await me.run('--server', url, 'tools', '--json')).stdout)[0].inputSchema.type, 'object');
});

test('a URL, a script and a command all serve as --server', async (t) => {
  const me = user(t);
  mkdirSync(me.file('my servers'));
  symlinkSync(demoScript, me.file('my servers/démo.ts'));
  for (const server of [await demo(t), demoScript, 'my servers/démo.ts', 'node "my servers/démo.ts"']) {
    assert.deepEqual(await me.run('--server', server, 'call', 'add', 'a=25', 'b=75'), {
      code: 0,
      stdout: '100\n',
      stderr: '',
    });
  }
});

test('key=value follows the schema, and lies over --args', async (t) => {
  const [me, url] = [user(t), await demo(t)];
  const parcel = ['region=north', 'address.street=1', 'address.zip=01234', 'items={"name":"a"}', 'items={"name":"b"}'];
  assert.equal((await me.run('-s', url, 'call', 'ship_parcel', ...parcel)).stdout, '2 items to the north: 9 coins.\n');
  assert.equal((await me.run('-s', url, 'call', 'add', '--args', '{"a":1,"b":2}', 'b=5')).stdout, '6\n');
  assert.equal((await me.pipe('{"a":1,"b":2}', '-s', url, 'call', 'add', '--args', '-')).stdout, '3\n');
});

test('wrong usage exits with 2 and names the fix', async (t) => {
  const [me, url] = [user(t), await demo(t)];
  me.write('broken.json', '{\n  "mcpServers": nope\n}');
  for (const [args, message] of [
    [['tools'], /--server or --config/],
    [['-s', url, '-c', 'broken.json', 'tools'], /--server or --config/],
    [['-s', url, 'tols'], /tools/],
    [['-s', new URL(url).host, 'tools'], /starts with http/],
    [['-s', '"open', 'tools'], /quote/],
    [['-c', 'absent.json', 'tools'], /absent\.json/],
    [['-c', 'broken.json', 'tools'], /line 2/],
    [['-s', url, '--timeout', '0', 'tools'], /above zero/],
    [['-s', url, '-H', 'sk-secret', 'tools'], /^error: A --header is written as "Name: value"\.\n$/],
    [['-s', url, 'call', 'mutliply'], /no tool "mutliply"\. Did you mean "multiply"\?/],
    [['-s', url, 'call', 'add', 'a=1'], /needs b=<number>/],
    [['-s', url, 'call', 'add', 'a=one', 'b=2'], /"a" takes number, not "one"/],
    [['-s', url, 'call', 'roll_dice', 'side=4'], /Did you mean "sides"\?/],
    [['-s', url, 'call', 'add', '--args', '[1]'], /must be a JSON object/],
    [['-s', url, 'prompt', 'summarise'], /Did you mean "summarize"\?/],
  ]) {
    const { code, stdout, stderr } = await me.run(...args);
    assert.match(stderr, message);
    assert.deepEqual([code, stdout], [2, ''], stderr);
  }
});

test('a failing tool or server exits with 1', async (t) => {
  const [me, url] = [user(t), await demo(t)];
  const failed = await me.run('-s', url, 'call', 'divide', 'a=1', 'b=0', '--json');
  assert.deepEqual([failed.code, JSON.parse(failed.stdout).isError], [1, true]);
  assert.equal((await me.run('-s', url, 'read', 'demo://documents/none')).code, 1);
  me.write('dies.js', 'console.error("no database"); process.exit(3)');
  const died = await me.run('-s', 'dies.js', 'tools');
  assert.deepEqual([died.code, died.stderr.includes('no database')], [1, true]);
});

test('resources and prompts are listed, read and filled in', async (t) => {
  const [me, url] = [user(t), await demo(t)];
  assert.match(
    (await me.run('-s', url, 'resources')).stdout,
    /demo:\/\/logo\.png +A picture[^]*demo:\/\/documents\/\{name\}/,
  );
  assert.equal(
    (await me.run('-s', url, 'read', 'demo://documents/shopping')).stdout,
    '- flour\n- lemons\n- olive oil\n',
  );
  assert.match((await me.run('-s', url, 'prompts')).stdout, /^summarize name \[tone\] +Summarize a document\n$/);
  assert.match(
    (await me.run('-s', url, 'prompt', 'summarize', 'name=haiku', 'tone=5')).stdout,
    /^Summarize this in a 5 tone/,
  );
});

test('images and blobs go to new files, and never over an old one or through a link', async (t) => {
  const [me, url] = [user(t), await demo(t)];
  me.write('mcp-image-1.png', 'mine');
  symlinkSync(me.file('elsewhere'), me.file('mcp-image-2.png'));
  assert.match((await me.run('-s', url, 'call', 'draw_rings')).stdout, /^Saved \.\/mcp-image-3\.png/);
  assert.deepEqual(
    [readFileSync(me.file('mcp-image-1.png'), 'utf8'), existsSync(me.file('elsewhere'))],
    ['mine', false],
  );
  assert.deepEqual(readFileSync(me.file('mcp-image-3.png')).subarray(0, 4), PNG);

  await me.run('-s', url, 'read', 'demo://logo.png', '--output-dir', 'out');
  const { stdout } = await me.run('-s', url, 'read', 'demo://logo.png', '--json', '--output-dir', 'out');
  await me.bash(`mcp-client -s ${url} read demo://logo.png --raw > logo.png`);
  assert.deepEqual(readdirSync(me.file('out')), ['mcp-resource-1.png']);
  for (const file of ['out/mcp-resource-1.png', 'logo.png']) {
    assert.equal(readFileSync(me.file(file), 'base64'), JSON.parse(stdout).contents[0].blob);
  }
});

test('progress is a bar on a terminal, and lines on standard error in a script', async (t) => {
  const args = ['-s', await demo(t), 'call', 'count_slowly', 'steps=4', 'delayMs=200'];
  const { stdout, stderr } = await user(t).run(...args);
  assert.deepEqual([stdout, stderr.split('\n')[0]], ['Counted to 4.\n', 'count_slowly: 1/4 Step 1']);
  await user(t)
    .terminal(...args)
    .expect(/count_slowly ━[━╸─]+ +\d+% Step \d[^]*Counted to 4\./);
});

test('S5: server-everything gets the variables that are named, and no others', async (t) => {
  const me = user(t, { SHARED: 'passed', ANTHROPIC_API_KEY: 'sk-private', MCP_TOKEN: 'private' });
  const { stdout } = await me.run('-s', everythingScript, '-e', 'SHARED', '-e', 'SET=a=b', 'call', 'get-env');
  assert.deepEqual(
    [JSON.parse(stdout).SHARED, JSON.parse(stdout).SET, stdout.includes('private')],
    ['passed', 'a=b', false],
  );
});

test("--verbose shows a server's standard error", async (t) => {
  assert.match((await user(t).run('-s', everythingScript, '-v', 'prompts')).stderr, /^\[server\] Starting/m);
});

test('a config file joins servers, and one that is down costs the others nothing', async (t) => {
  const me = user(t, { DEMO_URL: await demo(t) });
  const all = { command: 'node', args: [everythingScript] };
  me.write('mcp.json', { mcpServers: { web: { url: '${DEMO_URL}' }, all, gone: { command: 'no-such-program' } } });
  const run = (...args) => me.run('--config', 'mcp.json', ...args);
  const { code, stdout, stderr } = await run('tools');
  assert.match(stdout, /^web__add [^]*^all__echo /m);
  assert.deepEqual([code, stderr.match(/no-such-program is not in PATH/g).length], [0, 1]);
  assert.equal((await run('call', 'get-sum', 'a=1', 'b=2')).stdout, 'The sum of 1 and 2 is 3.\n');
  assert.match((await run('read', 'demo://documents/haiku')).stdout, /^Small module/);
  assert.match((await run('read', 'demo://resource/dynamic/text/7')).stdout, /^Resource 7/);
  assert.match((await run('prompt', 'web__summarize', 'name=haiku')).stdout, /Small module/);
  assert.deepEqual(await run('--only', 'web', 'call', 'add', 'a=1', 'b=2'), { code: 0, stdout: '3\n', stderr: '' });
  assert.equal((await run('--only', 'gone', 'tools')).code, 1);
  assert.match((await run('--only', 'webb', 'tools')).stderr, /Did you mean "web"\?/);
});

test('a name that two servers share is not guessed at', async (t) => {
  const me = user(t);
  me.write('mcp.json', { mcpServers: { one: { url: await demo(t) }, two: { url: await demo(t) } } });
  for (const [args, message] of [
    [['call', 'delete_document', 'name=haiku'], /one__delete_document, two__delete_document/],
    [['read', 'demo://documents/haiku'], /one, two.*--only/],
  ]) {
    const { code, stderr } = await me.run('-c', 'mcp.json', ...args);
    assert.match(stderr, message);
    assert.equal(code, 2);
  }
});

test('C3: a config in the folder starts nothing unless its path is given', async (t) => {
  const me = user(t, { MCP_CONFIG: '.mcp.json' });
  mkdirSync(me.file('.vscode'));
  for (const name of ['.mcp.json', 'mcp.json', '.vscode/mcp.json']) me.write(name, unusedConfig);
  me.write('.env', 'MCP_CONFIG=.mcp.json\nMCP_SERVER=mcp.json');
  for (const command of ['tools', 'shell', 'login']) assert.equal((await me.run(command)).code, 2);
  assert.equal((await me.run('--server', await demo(t), 'tools')).code, 0);
  assert.ok(!existsSync(me.file('marker')));
  await me.run('--config', '.mcp.json', 'tools');
  assert.ok(existsSync(me.file('marker')));
});
