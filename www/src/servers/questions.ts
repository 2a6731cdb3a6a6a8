// The dialog for a server's questions.
import type { ElicitRequest, ElicitResult } from 'mcp-wasm-client';
import { schemaForm } from '../forms/schema-form.ts';
import { h, type Child } from '../ui/dom.ts';
import { button, form, isWebAddress, openDialog, submitButton } from '../ui/widgets.ts';

type Answer = (result: ElicitResult) => void;

const actions = (answer: Answer, accept: Child) =>
  h(
    'div',
    { class: 'row end' },
    button('Decline', () => answer({ action: 'decline' })),
    accept,
  );

function visitQuestion(url: string, answer: Answer): Child {
  if (!isWebAddress(url))
    return [
      h('p', { class: 'notice bad' }, `This is not a web address, so it is not opened: ${url}`),
      actions(answer, false),
    ];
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

function show(server: string, request: ElicitRequest, signal: AbortSignal): Promise<ElicitResult> {
  return new Promise((resolve) => {
    if (signal.aborted) return resolve({ action: 'cancel' });
    const answer: Answer = (result) => {
      resolve(result);
      dialog.close();
    };
    const body = request.mode === 'url' ? visitQuestion(request.url, answer) : formQuestion(request, answer);
    const dialog = openDialog(`${server} asks`, h('p', { class: 'plain-text' }, request.message), body);
    dialog.addEventListener('close', () => resolve({ action: 'cancel' }));
    signal.addEventListener('abort', () => dialog.close());
  });
}

let previous: Promise<unknown> = Promise.resolve();

/** Asks one question at a time. Closing the dialog cancels it. */
export function askUser(server: string, request: ElicitRequest, signal: AbortSignal): Promise<ElicitResult> {
  const answer = previous.then(() => show(server, request, signal));
  previous = answer.catch(() => {});
  return answer;
}
