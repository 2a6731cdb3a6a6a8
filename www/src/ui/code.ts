// Long text and JSON, shown without freezing the page.
import { h, type Child } from './dom.ts';
import { button, counted } from './widgets.ts';

const MAX_SHOWN_CHARS = 50_000;
const JSON_TOKEN = /("(?:[^"\\\n]|\\.)*"?)(:)?|-?\b\d[\d.eE+-]*|\b(?:true|false|null)\b/g;

function coloured(json: string): Child[] {
  const parts: Child[] = [];
  let end = 0;
  for (const { 0: token, 1: string, 2: colon, index } of json.matchAll(JSON_TOKEN)) {
    parts.push(json.slice(end, index), h('span', { class: colon ? 'key' : string ? 'string' : 'literal' }, token));
    end = index + token.length;
  }
  return [parts, json.slice(end)];
}

export function downloadButton(label: string, data: () => BlobPart, name: string): HTMLElement {
  return button(label, () => {
    // With its own type, a server's HTML could be opened as a page of this origin.
    const href = URL.createObjectURL(new Blob([data()], { type: 'application/octet-stream' }));
    h('a', { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
}

export function codeBlock(text: string, decorate: (text: string) => Child = (text) => text): HTMLElement {
  const block = h('pre', { class: 'code', tabindex: 0 }, decorate(text.slice(0, MAX_SHOWN_CHARS)));
  if (text.length <= MAX_SHOWN_CHARS) return block;
  const rest = h('span', { class: 'hint' }, `${counted(text.length - MAX_SHOWN_CHARS, 'more character')} not shown`);
  const download = downloadButton('Download all', () => text, 'result.txt');
  return h('div', { class: 'stack' }, block, h('div', { class: 'row' }, download, rest));
}

export const jsonBlock = (value: unknown): HTMLElement => codeBlock(JSON.stringify(value, null, 2) ?? '', coloured);

/** Text as it came, coloured if it looks like JSON. Parsing it to indent it would round large numbers. */
export const textBlock = (text: string): HTMLElement => codeBlock(text, /^\s*[[{]/.test(text) ? coloured : undefined);

/** JSON on one line, if that is short. */
export function compactJsonBlock(value: unknown): HTMLElement {
  const line = JSON.stringify(value, null, 1).replace(/\n */g, ' ');
  return line.length <= 80 ? codeBlock(line, coloured) : jsonBlock(value);
}
