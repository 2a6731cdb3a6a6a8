// The small parts that every view is made of.
import { McpError, type McpErrorCode } from 'mcp-wasm-client';
import { fill, h, uniqueId, type Child } from './dom.ts';
import { icon, type IconName } from './icons.ts';

export type Tone = 'plain' | 'good' | 'bad' | 'warn' | 'accent';

export const badge = (text: string, tone: Tone = 'plain') => h('span', { class: `badge ${tone}` }, text);

export const button = (label: Child, onclick: () => void, style = '') =>
  h('button', { type: 'button', class: `button ${style}`, onclick }, label);

export const submitButton = (label: Child) => h('button', { type: 'submit', class: 'button primary' }, label);

export const iconButton = (name: IconName, label: string, onclick: () => void) =>
  h(
    'button',
    { type: 'button', class: 'button quiet square', 'aria-label': label, title: label, 'data-key': label, onclick },
    icon(name),
  );

export function copyButton(label: string, text: () => string): HTMLElement {
  const caption = h('span', { 'aria-live': 'polite' }, label);
  const copy = async () => {
    try {
      await navigator.clipboard.writeText(text());
      caption.textContent = 'Copied';
    } catch {
      caption.textContent = 'The browser refused to copy';
    }
    setTimeout(() => (caption.textContent = label), 1500);
  };
  return button([icon('copy'), caption], copy, 'quiet');
}

/** A form that never navigates. */
export function form(onSubmit: () => void, ...children: Child[]): HTMLFormElement {
  const onsubmit = (event: Event) => {
    event.preventDefault();
    onSubmit();
  };
  return h('form', { class: 'stack', autocomplete: 'off', onsubmit }, children);
}

/** A control under its label. `aside` goes beside the label, and `hint` below the control. */
export function labelled(label: string, control: HTMLElement, hint?: Child, aside?: Child): HTMLElement {
  control.id ||= uniqueId();
  if (hint) control.setAttribute('aria-describedby', `${control.id}-hint`);
  return h(
    'div',
    { class: 'field' },
    h('div', { class: 'caption' }, h('label', { for: control.id }, label), aside),
    control,
    hint && h('p', { class: 'hint', id: `${control.id}-hint` }, hint),
  );
}

export function checkbox(label: Child, isChecked = false): [HTMLElement, HTMLInputElement] {
  const input = h('input', { type: 'checkbox', checked: isChecked });
  return [h('label', { class: 'check' }, input, h('span', {}, label)), input];
}

/** A drop-down of values and their captions. */
export const select = (options: Record<string, string>, chosen?: string) =>
  h(
    'select',
    {},
    Object.entries(options).map(([value, text]) => h('option', { value, selected: value === chosen }, text)),
  );

export const emptyState = (name: IconName, title: string, ...more: Child[]) =>
  h('div', { class: 'empty' }, icon(name), h('h2', {}, title), more);

/** Details that are built when they are first opened. */
export function disclosure(summary: Child, content: () => Child): HTMLDetailsElement {
  const body = h('div', { class: 'stack' });
  const details = h('details', { class: 'disclosure' }, h('summary', {}, summary), body);
  details.addEventListener('toggle', () => fill(body, content()), { once: true });
  return details;
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : `${error}`);

const HEADLINES: Partial<Record<McpErrorCode, string>> = {
  connection: 'The server could not be reached',
  cors: 'The server does not let this page in',
  unauthorized: 'The server wants credentials',
  protocol: 'The reply is not MCP',
  server: 'The server answered with an error',
  invalid_output: 'The result breaks the tool’s own schema',
  timeout: 'No answer came in time',
  model: 'The model failed',
  config: 'The settings need a change',
};

export function errorBox(error: unknown): HTMLElement {
  const { code, rpcCode, status } = error instanceof McpError ? error : ({} as Partial<McpError>);
  const label = [code, rpcCode ?? status].filter(Boolean).join(' ');
  return h(
    'div',
    { class: 'notice bad', role: 'alert' },
    h(
      'div',
      { class: 'row' },
      h('strong', {}, (code && HEADLINES[code]) ?? 'That did not work'),
      label && badge(label),
    ),
    h('p', {}, messageOf(error)),
  );
}

/** Shows a modal dialog, which leaves the page when it closes. */
export function openDialog(title: string, ...children: Child[]): HTMLDialogElement {
  const id = uniqueId();
  const dialog = h('dialog', { 'aria-labelledby': id, onclose: () => dialog.remove() });
  const close = iconButton('close', 'Close', () => dialog.close());
  fill(dialog, h('h2', { id }, title), children, close);
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** A link to a web page. Any other kind of address stays text. */
export function webLink(address: string, ...children: Child[]): HTMLElement {
  if (!isWebAddress(address)) return h('span', {}, children);
  return h('a', { href: address, title: address, target: '_blank', rel: 'noopener noreferrer' }, children);
}

export const isWebAddress = (address: string): boolean => /^https?:\/\//i.test(address) && URL.canParse(address);

export const duration = (ms: number): string => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);

export const counted = (count: number, noun: string): string =>
  `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
