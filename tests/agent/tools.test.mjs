// What a model sees of a tool, and what a tool gets from a model.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Validator } from '@cfworker/json-schema';
import { toolsFor } from 'mcp-wasm-client';
import { toolNamed } from '../support/scripted.mjs';
import { APIS, called, calling, connect, playing } from './support.mjs';

const [string, number] = [{ type: 'string' }, { type: 'number' }];
const objectOf = (properties, required) => ({ type: 'object', properties, ...(required && { required }) });

async function adapted(api, inputSchema) {
  const warnings = [];
  const { tools } = await toolsFor(api, [{ name: 'x', inputSchema }], {
    onWarning: (warning) => warnings.push(warning),
  });
  const tool = tools[0]?.function ?? tools[0]?.functionDeclarations?.[0] ?? tools[0];
  return warnings[0] ?? tool.parameters ?? tool.input_schema ?? tool.parametersJsonSchema;
}

test('L1: every name gets a safe alias of its own, which leads back to it whatever else is offered', async (t) => {
  const real = [
    'a.b',
    'a/b',
    'a_b',
    'x'.repeat(64),
    'x'.repeat(65),
    'x'.repeat(66),
    '1st',
    '天気',
    '',
    '__proto__',
    'constructor',
  ];
  const { client, server } = await connect(t, { tools: real.map((name) => toolNamed(name)) });
  const looker = calling();
  await client.run('Go.', { model: looker });
  await client.run('Go.', { model: looker, tools: ['a/b'] });
  const aliases = looker.requests[0].tools.map(({ name }) => name);
  for (const alias of aliases) assert.match(alias, /^[A-Za-z_][\w-]{0,63}$/);
  assert.deepEqual(
    [new Set(aliases).size, aliases[2], aliases[3], looker.requests[1].tools[0].name],
    [real.length, 'a_b', real[3], aliases[1]],
  );

  const model = calling(aliases.map((alias) => [alias]));
  const out = await client.run('Go.', { model });
  assert.deepEqual([called(server), out.toolResults.map(({ call }) => call.name)], [real, real]);
  assert.deepEqual(
    model.requests[1].messages[1].toolCalls.map(({ name }) => name),
    aliases,
  );
});

test("L1: a local tool takes the place of a server's with its name, with a warning", async (t) => {
  const { client, server, warnings } = await connect(t);
  await client.run('Go.', { model: calling([['write']]), localTools: [{ name: 'write', execute() {} }] });
  assert.deepEqual(
    [called(server), warnings],
    [[], ['The tool "write" is not offered to the model: another tool has its name.']],
  );
});

test('L2: gaps are filled, and rules that OpenAI refuses move into the description', async () => {
  const schema = {
    $schema: 'http://json-schema.org/draft-07/schema#',
    ...objectOf({
      list: { type: 'array' },
      map: { type: 'object', propertyNames: string },
      code: { ...string, pattern: '^(?!x)' },
      pair: { type: 'array', items: [string, number] },
      $schema: string,
    }),
    additionalProperties: false,
  };
  assert.deepEqual(await adapted('chat', schema), {
    ...objectOf({
      list: { type: 'array', items: {} },
      map: { ...objectOf({}), description: 'Must match {"propertyNames":{"type":"string"}}' },
      code: { ...string, description: 'Must match {"pattern":"^(?!x)"}' },
      pair: { type: 'array', prefixItems: [string, number], items: {} },
      $schema: string,
    }),
    additionalProperties: false,
  });
  assert.deepEqual((await adapted('gemini', schema)).properties.code, schema.properties.code);
  for (const api of APIS)
    for (const bare of [undefined, {}, { type: 'object' }]) assert.deepEqual(await adapted(api, bare), objectOf({}));
});

test('L2: a root union or reference becomes one object with the properties of every branch', async () => {
  const circle = objectOf({ kind: { const: 'circle' }, radius: number }, ['kind', 'radius']);
  const square = objectOf({ kind: { const: 'square' }, side: { $ref: '#/oneOf/0/properties/radius' } }, [
    'kind',
    'side',
  ]);
  const cases = [
    [
      { oneOf: [circle, square] },
      [
        { kind: 'circle', radius: 1 },
        { kind: 'square', side: 1 },
      ],
      [{ radius: 1 }, { kind: 'square', side: 'a' }],
    ],
    [{ allOf: [objectOf({ a: number }, ['a']), objectOf({ a: { minimum: 1 } })] }, [{ a: 1 }], [{}, { a: 0 }]],
    [
      { $ref: '#/$defs/a%20tree', $defs: { 'a tree': objectOf({ next: { $ref: '#/$defs/a%20tree' } }) } },
      [{ next: {} }],
      [{ next: { next: 1 } }],
    ],
    [
      { anyOf: [objectOf({ a: number }), objectOf({ b: number }), string], additionalProperties: true },
      [{ a: 1 }, { b: 1 }],
      [],
    ],
  ];
  for (const api of APIS) {
    for (const [schema, good, bad] of cases) {
      const flat = await adapted(api, schema);
      assert.deepEqual([flat.type, flat.oneOf ?? flat.anyOf ?? flat.allOf ?? flat.$ref], ['object', undefined]);
      const accepts = (value) => new Validator(structuredClone(flat), '2020-12').validate(value).valid;
      assert.deepEqual([good.filter(accepts), bad.filter(accepts)], [good, []]);
    }
  }
  assert.match((await adapted('anthropic', cases[0][0])).description, /^Must match \{"oneOf":/);
});

test('L2: a property that Anthropic refuses is renamed, and named back for the tool', async (t) => {
  const inputSchema = objectOf({ $top: number, 'ids[]': string, 'a.b': string }, ['$top']);
  const shown = await adapted('anthropic', inputSchema);
  const keys = Object.keys(shown.properties);
  for (const key of keys) assert.match(key, /^[\w.-]{1,64}$/);
  assert.deepEqual(shown.required, [keys[0]]);
  const { client, server } = await connect(t, { tools: [{ name: 'find', inputSchema }] });
  await client.run('Go.', { model: calling([['find', Object.fromEntries(keys.map((key, index) => [key, index]))]]) });
  assert.deepEqual(server.seen('tools/call')[0].params.arguments, { $top: 0, 'ids[]': 1, 'a.b': 2 });
});

test('L2: a tool that cannot be adapted is dropped alone, with a warning', async (t) => {
  const nested = (depth) => (depth ? objectOf({ a: nested(depth - 1) }) : string);
  const union = (count) => ({ anyOf: Array(count).fill(objectOf({})) });
  const schemas = {
    deep: nested(128),
    wide: union(255),
    tooDeep: nested(129),
    tooWide: union(256),
    string,
    remote: objectOf({ a: { $ref: 'https://example.com/a.json' } }),
    dangling: objectOf({ a: { $ref: '#/$defs/a' } }),
    circular: { anyOf: [{ $ref: '#' }, { $ref: '#' }] },
  };
  const { client, warnings } = await connect(t, {
    tools: Object.entries(schemas).map(([name, inputSchema]) => ({ name, inputSchema })),
  });
  const model = calling();
  await client.run('Go.', { model });
  assert.deepEqual(
    model.requests[0].tools.map(({ name }) => name),
    ['deep', 'wide'],
  );
  assert.deepEqual(
    warnings.map((warning) => warning.split('"')[1]),
    Object.keys(schemas).slice(2),
  );
});

test('L7: empty arguments are sent as {}, and only optional nulls that the schema forbids are dropped', async (t) => {
  const inputSchema = {
    ...objectOf(
      {
        a: string,
        b: { type: ['string', 'null'] },
        c: string,
        d: {},
        e: { anyOf: [string, number] },
        f: { anyOf: [string, { type: 'null' }] },
        rows: { type: 'array', items: { $ref: '#/$defs/row' } },
      },
      ['c'],
    ),
    $defs: { row: objectOf({ note: string }) },
  };
  const { client, server } = await connect(t, { tools: [{ name: 'put', inputSchema }] });
  const nulls =
    '{"a":null, "b":null,"c":null,"d":null,"e":null,"f":null,"rows":[{"note": null},{"note":"null,\\"}"}],"id":9007199254740993}';
  await client.run('Go.', { model: calling([['put', ''], ['put', ' \n'], ['put'], ['put', 'null'], ['put', nulls]]) });
  const sent = server.seen('tools/call');
  assert.deepEqual(
    sent.slice(0, 4).map(({ params }) => params.arguments),
    [{}, {}, {}, {}],
  );
  assert.ok(
    sent[4].body.includes(
      '{"b":null,"c":null,"d":null,"f":null,"rows":[{},{"note":"null,\\"}"}],"id":9007199254740993}',
    ),
  );
});

for (const api of APIS) {
  test(`T14: ${api}: the digits that a model wrote reach the tool, and the model again, unrounded`, async (t) => {
    const { client, server } = await connect(t);
    const { model, requests } = playing(api, [
      {
        calls: [
          ['write', '{"id":9007199254740993}'],
          ['write', '{"x":0.12345678901234567890}'],
        ],
      },
    ]);
    await client.run('Go.', { model });
    const both = /9007199254740993.*0\.12345678901234567890/;
    assert.match(
      server
        .seen('tools/call')
        .map(({ body }) => body)
        .join(),
      both,
    );
    assert.match(requests[1].text, both);
  });
}

test('`toolsFor` resolves a call for a loop of your own', async () => {
  const { tools, resolve } = await toolsFor('responses', [{ name: 'a.b', inputSchema: objectOf({ note: string }) }]);
  assert.deepEqual(resolve(tools[0].name, '{"note":null,"n":1}'), { name: 'a.b', arguments: { n: 1 } });
  assert.deepEqual(resolve(tools[0].name), { name: 'a.b', arguments: {} });
  assert.throws(() => resolve('nope', {}), /no tool named "nope"/);
  await assert.rejects(toolsFor('openai', []), { code: 'config', message: /`api` must be anthropic, responses/ });
});
