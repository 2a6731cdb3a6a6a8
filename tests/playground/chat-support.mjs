// A model that follows a script, and the steps of a chat.
import { json } from 'node:stream/consumers';
import { listen } from '../../examples/demo/server.ts';
import { field, fillIn, showTab } from './steps.mjs';

/**
 * Speaks Chat Completions. A turn is a list of pieces: text, a `{ name, arguments }` call, or a promise to wait for.
 * A turn that is a number is an HTTP error.
 */
export async function serveScript(turns) {
  const requests = [];
  const server = await listen(async (request, response) => {
    response.setHeader('access-control-allow-origin', '*');
    response.setHeader('access-control-allow-headers', request.headers['access-control-request-headers'] ?? '');
    if (request.method === 'OPTIONS') return response.end();
    const closed = new Promise((resolve) => response.on('close', resolve));
    const turn = turns[requests.push({ ...(await json(request)), headers: request.headers, closed }) - 1];
    if (typeof turn === 'number') return response.writeHead(turn).end('{"error":{"message":"No such model"}}');

    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const send = (delta, more, usage) =>
      response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, ...more }], usage })}\n\n`);
    let calls = 0;
    for (const piece of turn) {
      if (piece instanceof Promise) await piece;
      else if (typeof piece === 'string') send({ content: piece });
      else {
        const call = { name: piece.name, arguments: JSON.stringify(piece.arguments) };
        send({
          tool_calls: [{ index: calls++, id: `call_${requests.length}_${calls}`, type: 'function', function: call }],
        });
      }
    }
    send({}, { finish_reason: calls ? 'tool_calls' : 'stop' }, { prompt_tokens: 600, completion_tokens: 20 });
    response.end('data: [DONE]\n\n');
  });
  return { ...server, requests };
}

export async function useModel(page, baseUrl, more = {}, provider = 'compatible') {
  await showTab(page, 'Chat');
  await field(page, 'Provider').selectOption(provider);
  await fillIn(page, { Model: 'test-model', 'Base URL': baseUrl, ...more });
}

export async function say(page, text) {
  await page.getByRole('button', { name: 'Send' }).waitFor();
  await field(page, 'Message').fill(text);
  await page.keyboard.press('Enter');
}

export const conversation = (page) => page.getByRole('log');
export const card = (page, name) => page.getByRole('group', { name: `Call of ${name}` }).last();
