// What servers send back: text, JSON, images, audio and resources.
import type { CallToolResult, Content, ResourceContents } from 'mcp-wasm-client';
import { downloadButton, jsonBlock, textBlock } from './code.ts';
import { h, type Child } from './dom.ts';
import { markdown } from './markdown.ts';
import { badge, disclosure, webLink } from './widgets.ts';

function binary(data: string, mimeType = '', name = 'download'): HTMLElement {
  const [type, kind] = /^(image|audio)\/[\w.+-]+/.exec(mimeType) ?? [];
  const src = `data:${type};base64,${data}`;
  if (kind === 'image') return h('img', { class: 'media', src, alt: `An image from the server (${type})` });
  if (kind === 'audio') return h('audio', { src, controls: true, 'aria-label': 'Audio from the server' });
  const bytes = () => Uint8Array.from(atob(data), (character) => character.charCodeAt(0));
  return h('div', {}, downloadButton(`Download ${name}`, bytes, name));
}

export function resourceView({ uri, mimeType, text, blob }: ResourceContents): HTMLElement {
  const caption = h('figcaption', { class: 'row' }, h('code', {}, uri), mimeType && badge(mimeType));
  if (typeof text !== 'string') return h('figure', {}, caption, binary(blob ?? '', mimeType, uri.split('/').at(-1)));
  return h('figure', {}, caption, mimeType === 'text/markdown' ? markdown(text) : textBlock(text));
}

function knownContent(content: Content): Child {
  switch (content.type) {
    case 'text':
      return textBlock(content.text);
    case 'image':
    case 'audio':
      return binary(content.data, content.mimeType);
    case 'resource':
      return resourceView(content.resource);
    case 'resource_link':
      return h('p', { class: 'row' }, badge('link'), content.name, webLink(content.uri, h('code', {}, content.uri)));
  }
}

/** Content of an unknown type or a broken shape is shown as the JSON that it is. */
export function contentView(content: Content): Child {
  try {
    return knownContent(content) ?? jsonBlock(content);
  } catch {
    return jsonBlock(content);
  }
}

export function toolResultView({ content, structuredContent }: CallToolResult): Child {
  if (structuredContent === undefined)
    return content?.length ? content.map(contentView) : h('p', { class: 'hint' }, 'The result is empty.');
  // Servers repeat structured content as text, for older clients.
  const copies = [JSON.stringify(structuredContent), JSON.stringify(structuredContent, null, 2)];
  const others = (content ?? []).filter((item) => item.type !== 'text' || !copies.includes(item.text));
  return [others.map(contentView), jsonBlock(structuredContent)];
}

export const rawView = (summary: string, value: unknown): HTMLElement => disclosure(summary, () => jsonBlock(value));
