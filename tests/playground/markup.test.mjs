import assert from 'node:assert/strict';
import { test } from 'node:test';
import { ProtocolError, fromJsonSchema, inputRequired, inputResponse } from '@modelcontextprotocol/server';
import { listen } from '../../examples/demo/server.ts';
import { conversation, say, serveScript, useModel } from './chat-support.mjs';
import { call, press, result, sees, showTab, wireText } from './steps.mjs';
import { during, openPlayground, serveOwn } from './support.mjs';

const markupFor = (url) =>
  [
    `"'><img class=planted src=${url}/a onerror=window.ran=1><script class=planted>window.ran=1</script>`,
    `[one](javascript:window.ran=1) [two](data:text/html,x) [three](${url}/fine) ![four](${url}/b.png)`,
    `<iframe class=planted src=${url}/c></iframe><style class=planted>*{display:none}</style>`,
  ].join('\n\n');

function offerMarkup(server, text, url) {
  const about = { title: text, description: text };
  const schema = { type: 'object', properties: { [text]: { type: 'string', ...about, enum: [text], default: text } } };
  const svg = `<svg xmlns="http://www.w3.org/2000/svg" onload="top.ran=1"><image href="${url}/d"/></svg>`;
  const content = [
    { type: 'text', text },
    { type: 'image', mimeType: 'image/svg+xml', data: btoa(svg) },
    { type: 'image', mimeType: 'text/html', data: btoa(text) },
    { type: 'resource_link', name: text, uri: 'javascript:window.ran=1' },
    ...['text/html', 'text/markdown'].map((mimeType) => ({
      type: 'resource',
      resource: { uri: 'x://y', mimeType, text },
    })),
  ];
  server.registerTool('show', { ...about, inputSchema: fromJsonSchema(schema) }, () => ({ content }));
  server.registerTool('ask', {}, ({ mcpReq }) => {
    const inputRequests = {
      form: inputRequired.elicit({ message: text, requestedSchema: schema }),
      visit: inputRequired.elicitUrl({ message: text, url: 'javascript:window.ran=1' }),
    };
    return inputResponse(mcpReq.inputResponses, 'form').kind === 'missing'
      ? inputRequired({ inputRequests })
      : { content };
  });
  server.registerResource(text, 'x://broken', about, () => Promise.reject(new ProtocolError(-32000, text)));
  server.registerPrompt(text, about, () => ({ messages: [{ role: 'user', content: content[0] }] }));
}

// The content security policy is switched off, so that the page's own code is what is tested.
test('markup from a server or a model stays text everywhere', async (t) => {
  const fetched = [];
  const { url } = await during(
    t,
    listen((request, response) => response.end(`${fetched.push(request.url)}`)),
  );
  const text = markupFor(url);
  const own = await during(
    t,
    serveOwn((server) => offerMarkup(server, text, url), { title: text, version: text }, { instructions: text }),
  );
  const model = await during(
    t,
    serveScript([
      [text, { name: 'own__show', arguments: { [text]: text } }],
      [text, '\n\nThe end'],
    ]),
  );
  const page = await openPlayground(t, { own: own.url }, { bypassCSP: true });

  async function assertOnlyText(scope) {
    await sees(scope, '<script class=planted>window.ran=1</script>');
    assert.equal(await page.locator('.planted, [onerror], img[src^=http], img[src^="data:text"]').count(), 0);
    const links = await page.locator('a').evaluateAll((all) => all.map(({ href }) => href));
    assert.deepEqual(
      links.filter((href) => !href.startsWith(url)),
      [],
    );
    assert.equal(await page.evaluate(() => window.ran), undefined);
  }

  await call(page, 'show');
  await assertOnlyText(result(page));
  assert.equal(await result(page).getByRole('link', { name: 'three' }).getAttribute('rel'), 'noopener noreferrer');

  await call(page, 'ask');
  const dialog = page.getByRole('dialog');
  await assertOnlyText(dialog);
  await press(dialog, 'Answer');
  await assertOnlyText(result(page));
  assert.match(await wireText(page), /Declined the server's request to open/);

  for (const [view, verb] of [
    ['Resources', 'Read'],
    ['Prompts', 'Get'],
  ]) {
    await showTab(page, view);
    await press(page, verb);
    await assertOnlyText(result(page));
  }

  await useModel(page, model.url);
  await say(page, text);
  await press(page, 'Approve');
  await sees(conversation(page), 'The end');
  await wireText(page);
  await assertOnlyText(conversation(page));
  assert.deepEqual(fetched, []);
});
