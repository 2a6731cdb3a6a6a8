// The dialog for a server's questions.
import type { Content, ElicitRequest, ElicitResult, SampleRequest, SampleResult } from 'mcp-wasm-client';
import { schemaForm } from '../forms/schema-form.ts';
import { contentView, rawView } from '../ui/content.ts';
import { h, type Child } from '../ui/dom.ts';
import { button, form, labelled, openDialog, submitButton } from '../ui/widgets.ts';

type Answer = (result: ElicitResult) => void;

const actions = (answer: Answer, accept: Child) =>
  h(
    'div',
    { class: 'row end' },
    button('Decline', () => answer({ action: 'decline' })),
    accept,
  );

/** The client has already declined any address that is unsafe to open. */
function visitQuestion(url: string, answer: Answer): Child {
  const { href, host } = new URL(url);
  const visit = () => {
    open(href, '_blank', 'noopener,noreferrer');
    answer({ action: 'accept' });
  };
  return [
    h('p', {}, 'It wants you to open a page at ', h('strong', {}, host), ':'),
    h('p', { class: 'code' }, href),
    actions(answer, button('Open the page', visit, 'primary')),
  ];
}

function formQuestion(request: ElicitRequest & { mode?: 'form' }, answer: Answer): Child {
  const fields = schemaForm(request.requestedSchema ?? {});
  const accept = () => answer({ action: 'accept', content: fields.read() });
  return form(accept, fields.element, actions(answer, submitButton('Answer')));
}

let previous: Promise<unknown> = Promise.resolve();

/** Asks one question at a time. Closing the dialog cancels it. */
function ask(title: string, signal: AbortSignal, body: (answer: Answer) => Child): Promise<ElicitResult> {
  const show = (resolve: Answer) => {
    if (signal.aborted) return resolve({ action: 'cancel' });
    const answer: Answer = (result) => {
      resolve(result);
      dialog.close();
    };
    const dialog = openDialog(title, body(answer));
    dialog.addEventListener('close', () => resolve({ action: 'cancel' }));
    signal.addEventListener('abort', () => dialog.close());
  };
  const result = previous.then(() => new Promise(show));
  previous = result.catch(() => {});
  return result;
}

export const askUser = (server: string, request: ElicitRequest, signal: AbortSignal): Promise<ElicitResult> =>
  ask(`${server} asks`, signal, (answer) => [
    h('p', { class: 'plain-text' }, request.message),
    request.mode === 'url' ? visitQuestion(request.url, answer) : formQuestion(request, answer),
  ]);

/** The user writes the reply that a server wants from a model, so no server can spend the chat's key. */
export async function askForReply(server: string, request: SampleRequest, signal: AbortSignal): Promise<SampleResult> {
  const reply = h('textarea', { rows: 3, required: true, autofocus: true });
  const messages = request.messages.map(({ role, content }) =>
    h('figure', {}, h('figcaption', {}, role), ([content].flat() as Content[]).map(contentView)),
  );
  const { action } = await ask(`${server} asks for a model’s reply`, signal, (answer) => {
    const fields = [messages, rawView('Raw request', request), labelled('Reply in the model’s place', reply)];
    return form(() => answer({ action: 'accept' }), fields, actions(answer, submitButton('Answer')));
  });
  if (action !== 'accept') throw new Error('The user declined.');
  return {
    role: 'assistant',
    content: { type: 'text', text: reply.value },
    model: 'playground-user',
    stopReason: 'endTurn',
  };
}
