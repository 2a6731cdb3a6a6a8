// A searchable list of what the selected server offers, beside the chosen item.
import type { McpClient } from 'mcp-wasm-client';
import { openServerDialog } from '../servers/dialog.ts';
import type { Catalog, Kind, Server } from '../servers/server.ts';
import { selected, servers } from '../servers/servers.ts';
import { troubleView } from '../servers/trouble.ts';
import { jsonBlock } from '../ui/code.ts';
import { fill, h, refill, type Child } from '../ui/dom.ts';
import { icon, type IconName } from '../ui/icons.ts';
import { markdown } from '../ui/markdown.ts';
import { button, emptyState } from '../ui/widgets.ts';

const MAX_LISTED = 300;

export interface Inspector<K extends Kind> {
  kind: K;
  icon: IconName;
  /** A line under the item's name. The description, by default. */
  subtitle?(item: Catalog[K][number]): string;
  badges(item: Catalog[K][number]): Child;
  detail(item: Catalog[K][number], server: Server, client: McpClient): Child;
}

function listAndDetail<K extends Kind>(inspector: Inspector<K>, server: Server, client: McpClient) {
  type Item = Catalog[K][number];
  const { kind } = inspector;
  const search = h('input', { type: 'search', 'aria-label': `Search ${kind}`, oninput: drawList });
  const list = h('ul', { class: 'items', 'aria-label': kind, onkeydown: moveFocus });
  const detail = h('div', { class: 'detail' });
  /** Pages stay alive, with their arguments and running calls, for as long as the item is unchanged. */
  const pages = new Map<string, HTMLElement>();
  let items: Item[] = [];
  let chosen: Item | undefined;

  const subtitleOf = (item: Item) => inspector.subtitle?.(item) ?? item.description;
  const keyOf = (item: Item) => `${item.uri ?? item.uriTemplate ?? item.name}`;

  function controls(item: Item): Child {
    try {
      return inspector.detail(item, server, client);
    } catch {
      return [h('p', { class: 'notice bad' }, 'This definition is malformed.'), jsonBlock(item)];
    }
  }

  function page(item: Item): HTMLElement {
    const heading = h('div', { class: 'row' }, h('h2', {}, item.name), inspector.badges(item));
    const about = [item.title, item.description].filter(Boolean).join('\n\n');
    return h('article', { class: 'stack' }, h('header', {}, heading, markdown(about)), controls(item));
  }

  function choose(item: Item | undefined): void {
    chosen = item;
    drawList();
    if (!item) return;
    const definition = JSON.stringify(item);
    const shown = pages.get(definition) ?? page(item);
    pages.set(definition, shown);
    if (detail.firstChild !== shown) fill(detail, shown);
  }

  function entry(item: Item): HTMLElement {
    const isChosen = item === chosen;
    const attributes = { type: 'button', class: 'item', 'aria-current': isChosen && 'true', 'data-key': keyOf(item) };
    const text = [h('strong', {}, item.name), h('span', { class: 'hint' }, subtitleOf(item))];
    return h('li', {}, h('button', { ...attributes, tabindex: isChosen ? 0 : -1, onclick: () => choose(item) }, text));
  }

  function drawList(): void {
    const words = search.value.toLowerCase().split(/\s+/);
    const found = items.filter((item) => {
      const text = [item.name, item.title, item.description, subtitleOf(item)].join(' ').toLowerCase();
      return words.every((word) => text.includes(word));
    });
    const remark = found.length
      ? found.length > MAX_LISTED && `Search to see the other ${found.length - MAX_LISTED}.`
      : 'Nothing matches.';
    refill(list, found.slice(0, MAX_LISTED).map(entry), remark && h('li', { class: 'hint remark' }, remark));
    // The list is one stop for the Tab key.
    if (!list.querySelector('[aria-current]')) list.querySelector('button')?.setAttribute('tabindex', '0');
  }

  function moveFocus(event: KeyboardEvent): void {
    const current = (event.target as Element).closest('li');
    const next = { ArrowDown: current?.nextElementSibling, ArrowUp: current?.previousElementSibling }[event.key];
    if (!next) return;
    event.preventDefault();
    next.querySelector('button')?.focus();
  }

  function update(latest: Item[]): void {
    items = latest;
    search.placeholder = `Search ${items.length} ${kind}`;
    choose(items.find((item) => chosen && keyOf(item) === keyOf(chosen)) ?? items[0]);
  }

  return { element: h('div', { class: 'catalog' }, h('div', { class: 'index' }, search, list), detail), update };
}

export function catalogView<K extends Kind>(inspector: Inspector<K>): HTMLElement {
  const { kind } = inspector;
  const panel = h('div', { class: 'panel' });
  const views = new WeakMap<McpClient, ReturnType<typeof listAndDetail<K>>>();

  function content(server: Server | undefined): HTMLElement {
    if (!server) {
      const add = button([icon('plus'), 'Add a server'], () => openServerDialog(), 'primary');
      return emptyState(
        'server',
        'Try any MCP server',
        h('p', {}, 'Your browser talks to it directly, with no proxy between.'),
        add,
      );
    }
    const { settings, value: state } = server;
    if (state.status === 'connecting') return emptyState('server', `Connecting to ${settings.name}…`);
    if (state.status === 'failed') return troubleView(server, `${settings.name} is not connected`, state.error);
    if (state.listErrors[kind]) return troubleView(server, `The ${kind} could not be listed`, state.listErrors[kind]);
    if (!state.catalog[kind].length) return emptyState(inspector.icon, `${settings.name} offers no ${kind}`);
    const view = views.get(state.client) ?? listAndDetail(inspector, server, state.client);
    views.set(state.client, view);
    view.update(state.catalog[kind]);
    return view.element;
  }

  const draw = () => {
    const shown = content(selected.value);
    if (panel.firstChild !== shown) fill(panel, shown);
  };
  servers.watch(draw);
  selected.watch(draw);
  return panel;
}
