// Markdown as DOM nodes. HTML in it stays text, links are http(s) only, and images are never fetched.
import { Lexer, type MarkedToken, type Token, type Tokens } from 'marked';
import { codeBlock } from './code.ts';
import { h, type Child } from './dom.ts';
import { webLink } from './widgets.ts';

/** Lexing can take time that grows faster than the text, so longer text is shown plain. */
const MAX_MARKDOWN_CHARS = 30_000;
const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', '#39': "'", nbsp: '\u00a0' };

const decoded = (text: string) => text.replace(/&(amp|lt|gt|quot|#39|nbsp);/g, (_, name) => ENTITIES[name] ?? '');
const all = (tokens: Token[]): Child[] => tokens.map((token) => one(token as MarkedToken));

function table({ header, rows }: Tokens.Table): HTMLElement {
  const row = (tag: 'th' | 'td', cells: Tokens.TableCell[]) =>
    h(
      'tr',
      {},
      cells.map(({ tokens, align }) => h(tag, { class: align }, all(tokens))),
    );
  const body = rows.map((cells) => row('td', cells));
  return h('table', { tabindex: 0 }, h('thead', {}, row('th', header)), h('tbody', {}, body));
}

function one(token: MarkedToken): Child {
  switch (token.type) {
    case 'space':
    case 'def':
      return undefined;
    case 'text':
      return token.tokens ? all(token.tokens) : decoded(token.text);
    case 'escape':
      return token.text;
    case 'paragraph':
      return h('p', {}, all(token.tokens));
    case 'heading':
      return h(token.depth < 3 ? 'h3' : 'h4', {}, all(token.tokens));
    case 'strong':
    case 'em':
    case 'del':
    case 'blockquote':
      return h(token.type, {}, all(token.tokens));
    case 'br':
    case 'hr':
      return h(token.type);
    case 'codespan':
      return h('code', {}, token.text);
    case 'code':
      return codeBlock(token.text);
    case 'list':
      return h(token.ordered ? 'ol' : 'ul', { start: token.ordered && token.start }, all(token.items));
    case 'list_item':
      return h('li', {}, all(token.tokens));
    case 'checkbox':
      return token.checked ? '☑ ' : '☐ ';
    case 'table':
      return table(token);
    case 'link':
      return webLink(token.href, all(token.tokens));
    case 'image':
      return webLink(token.href, `Image: ${token.text || token.href}`);
    default:
      return token.raw;
  }
}

export function markdown(text: string): HTMLElement {
  try {
    if (text.length <= MAX_MARKDOWN_CHARS) return h('div', { class: 'markdown' }, all(Lexer.lex(text)));
  } catch {
    // Nesting deep enough to overflow the stack is shown plain too.
  }
  return h('div', { class: 'plain-text' }, text);
}
