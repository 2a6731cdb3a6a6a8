// A form that sends one request: its buttons, its progress and its result.
import { McpError, type CallOptions } from 'mcp-wasm-client';
import { codeBlock } from '../ui/code.ts';
import { rawView, toolResultView } from '../ui/content.ts';
import { fill, h, type Child } from '../ui/dom.ts';
import { icon } from '../ui/icons.ts';
import { progressBar } from '../ui/progress.ts';
import { badge, button, copyButton, duration, errorBox, form, openDialog, submitButton } from '../ui/widgets.ts';

interface Request<Result> {
  verb: string;
  fields: Child;
  /** Takes the place of the browser's own check of the fields. */
  check?(): boolean;
  send(options: CallOptions): Promise<Result>;
  view(result: Result): Child;
  code(): string;
}

function showCode(code: string): void {
  openDialog(
    'This call as code',
    codeBlock(code),
    h(
      'div',
      { class: 'row end' },
      copyButton('Copy', () => code),
    ),
  );
}

function failureView(error: unknown): Child {
  if (!(error instanceof McpError)) return errorBox(error);
  return [
    errorBox(error),
    error.result && toolResultView(error.result),
    error.data != null && rawView('Data', error.data),
  ];
}

export function runner<Result extends Record<string, unknown>>(request: Request<Result>) {
  const status = h('div', { class: 'row', role: 'status' });
  const body = h('div', { class: 'stack' });
  const output = h('section', { class: 'result stack', 'aria-label': 'Result', hidden: true }, status, body);
  const submit = submitButton([icon('play'), request.verb]);
  const cancel = button([icon('stop'), 'Cancel'], () => running?.abort());
  let running: AbortController | undefined;
  let isStale = false;

  function setRunning(controller: AbortController | undefined): void {
    running = controller;
    if (document.activeElement === cancel) submit.focus();
    cancel.hidden = !controller;
    submit.ariaDisabled = `${!!controller}`;
  }

  async function run(): Promise<void> {
    if (running || request.check?.() === false) return;
    const controller = new AbortController();
    const started = performance.now();
    const progress = progressBar();
    const show = (label: Child, ...content: Child[]) => {
      fill(status, h('h3', { class: 'eyebrow' }, 'Result'), label);
      fill(body, content);
      requestAnimationFrame(() => output.scrollIntoView({ block: 'nearest' }));
    };
    const took = () => h('span', { class: 'hint' }, duration(performance.now() - started));
    output.hidden = false;
    setRunning(controller);
    show(badge('running'), progress.element);
    try {
      const result = await request.send({ signal: controller.signal, onProgress: progress.show });
      const verdict = result.isError ? badge('tool error', 'bad') : badge('ok', 'good');
      show([verdict, took()], request.view(result), rawView('Raw result', result));
    } catch (error) {
      if (controller.signal.aborted) show([badge('cancelled', 'warn'), took()]);
      else show([badge('failed', 'bad'), took()], failureView(error));
    }
    setRunning(undefined);
    if (isStale) await refresh();
  }

  /** Runs now, or after the request in flight, whose answer may be out of date. */
  async function refresh(): Promise<void> {
    isStale = !!running;
    await run();
  }

  setRunning(undefined);
  const asCode = button([icon('code'), 'Copy as code'], () => showCode(request.code()), 'quiet');
  const element = form(run, request.fields, h('div', { class: 'row' }, submit, cancel, asCode));
  element.noValidate = !!request.check;
  return { elements: [element, output], refresh };
}
