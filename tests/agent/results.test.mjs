// What a model sees of a result.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { toolResultMessages } from 'mcp-wasm-client';
import { said } from '../support/scripted.mjs';
import { APIS, PIXELS, calling, connect, image, playing, toolMessages } from './support.mjs';

const text = (text) => ({ type: 'text', text });

async function runWith(t, result, options) {
  const { client } = await connect(t, { 'tools/call': (turn) => turn.reply(result) });
  const out = await client.run('Go.', { model: calling([['write']]), ...options });
  return { out, seen: toolMessages(out)[0].content };
}

const NATIVE_IMAGES = {
  anthropic: `"content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"${PIXELS}"}}`,
  responses: `"output":[{"type":"input_image","image_url":"data:image/png;base64,${PIXELS}"`,
  chat: `{"type":"image_url","image_url":{"url":"data:image/png;base64,${PIXELS}"}}`,
  gemini: `"parts":[{"inlineData":{"mimeType":"image/png","data":"${PIXELS}"}}]`,
};

for (const api of APIS) {
  test(`L4: ${api}: an image arrives once, as an image, or as a line of text for a model without sight`, async (t) => {
    for (const images of [true, false]) {
      const { model, requests } = playing(api, [{ calls: [['write', '']] }], { images });
      await runWith(t, { content: [image], structuredContent: { png: PIXELS, width: 10 } }, { model });
      const sent = requests[1].text;
      assert.deepEqual([sent.includes(NATIVE_IMAGES[api]), sent.split(PIXELS).length - 1], [images, Number(images)]);
      assert.deepEqual([sent.includes("image/png data that can't be shown"), sent.includes('width')], [!images, true]);
    }
  });

  test(`${api}: a failure is marked as one, in the loop and by toolResultMessages alike`, async (t) => {
    const result = { ...said('No luck'), isError: true };
    const { model, requests } = playing(api, [{ calls: [['write', '']] }]);
    await runWith(t, result, { model });
    const { messages, input, contents } = requests[1].body;
    const converted = await toolResultMessages(api, [
      { id: api === 'gemini' ? undefined : 'id0', name: 'write', result },
    ]);
    assert.deepEqual(converted, (messages ?? input ?? contents).slice(-1));
    assert.match(JSON.stringify(converted), /"is_error":true|call failed:\\nNo luck|"error":"No luck"/);
  });
}

test('L4: an older Gemini gets images beside the responses', async (t) => {
  const { model, requests } = playing('gemini', [{ calls: [['write', '']] }], { model: 'gemini-2.5-flash' });
  await runWith(t, { content: [image] }, { model });
  assert.deepEqual(requests[1].body.contents[2].parts.map(Object.keys), [['functionResponse'], ['inlineData']]);
});

test('L4: other content becomes text, and no base64 does', async (t) => {
  const content = [
    { type: 'audio', data: PIXELS, mimeType: 'audio/wav' },
    { ...image, mimeType: 'image/svg+xml' },
    { type: 'resource', resource: { uri: 'a:1', text: 'Notes' } },
    { type: 'resource_link', uri: 'a:2', name: 'two' },
    { type: 'resource', resource: { uri: 'a:3', blob: PIXELS, mimeType: 'image/png' } },
    text('half \ud83d'),
  ];
  const lines = [
    "[audio/wav data that can't be shown here]",
    "[image/svg+xml data that can't be shown here]",
    '[Resource a:1]',
    'Notes',
    JSON.stringify(content[3]),
    '[Resource a:3]',
  ];
  assert.deepEqual((await runWith(t, { content })).seen, [text(lines.join('\n')), image, text('half \ufffd')]);
});

test('images are shown up to their limits of count and size', async (t) => {
  const sized = (length) => ({ ...image, data: 'A'.repeat(length) });
  const types = async (content) => (await runWith(t, { content })).seen.map(({ type }) => type);
  assert.deepEqual(await types(Array(21).fill(image)), [...Array(20).fill('image'), 'text']);
  assert.deepEqual(await types([sized(5 << 20), sized((5 << 20) + 1)]), ['image', 'text']);
});

test('L5: a huge result is trimmed visibly for the model, and the caller keeps all of it', async (t) => {
  const huge = `start${'😀'.repeat(2_500_000)}end`;
  const { out, seen } = await runWith(t, said(huge));
  assert.match(seen[0].text, /^start😀.*\n\[Trimmed: 4900008 of 5000008 characters are left out here.\]\n.*😀end$/su);
  assert.ok(seen[0].text.length < 100_100 && seen[0].text.isWellFormed());
  assert.equal(out.toolResults[0].result.content[0].text, huge);
  for (const [length, isTrimmed] of [
    [100_000, false],
    [100_001, true],
  ]) {
    assert.equal((await runWith(t, said('x'.repeat(length)))).seen[0].text.includes('Trimmed'), isTrimmed);
  }
});

test('L6: structured content is sent once when the text has it, and else beside the text', async (t) => {
  const rows = { rows: [{ id: 1, ok: true }, { id: 2 }] };
  const reordered = JSON.stringify({ rows: [{ ok: true, id: 1 }, { id: 2 }] }, null, 2);
  const cases = [
    [['2 rows'], rows, ['2 rows', JSON.stringify(rows)]],
    [[], rows, [JSON.stringify(rows)]],
    [[reordered], rows, [reordered]],
    [['hello'], { result: 'hello' }, ['hello']],
    [['1', '2'], { result: [1, 2] }, ['1\n2']],
    [['5'], { celsius: 5 }, ['5', '{"celsius":5}']],
    [[], 0, ['0']],
  ];
  for (const [texts, structuredContent, expected] of cases) {
    assert.deepEqual((await runWith(t, { content: texts.map(text), structuredContent })).seen, expected.map(text));
  }
});

test('L6: a long text does not crowd out short structured content', async (t) => {
  const { seen } = await runWith(
    t,
    { ...said('x'.repeat(5000)), structuredContent: { total: 7 } },
    { maxResultChars: 111 },
  );
  assert.deepEqual([seen[0].text.match(/x/g).length, seen[1].text], [100, '{"total":7}']);
});
