// The list of servers, each with its status, revision and transport.
import { rawView } from '../ui/content.ts';
import { fill, h, refill, type Child } from '../ui/dom.ts';
import { icon } from '../ui/icons.ts';
import { badge, button, iconButton } from '../ui/widgets.ts';
import { shownUrl } from '../wire/secrets.ts';
import { openServerDialog } from './dialog.ts';
import type { Server, ServerState } from './server.ts';
import { removeServer, selected, servers } from './servers.ts';

const TRANSPORTS = { http: 'Streamable HTTP', sse: 'HTTP+SSE', custom: 'Custom' };

function card(server: Server): HTMLElement {
  const { settings, value: state } = server;
  const { name } = settings;
  const choose = () => selected.set(server);
  const canLogOut = state.status === 'connected' && typeof settings.options.auth === 'object';
  const isCurrent = server === selected.value;
  return h(
    'li',
    { class: 'server' },
    h(
      'button',
      { type: 'button', class: 'item', 'aria-current': isCurrent && 'true', 'data-key': name, onclick: choose },
      h(
        'span',
        { class: 'row' },
        h('strong', { class: 'grow' }, name),
        h('span', { class: `status ${state.status}` }, state.status),
      ),
      h('span', { class: 'hint' }, shownUrl(`${settings.options.url}`)),
      state.status === 'connected' &&
        h('span', { class: 'row' }, badge(state.client.protocolVersion), badge(TRANSPORTS[state.client.transport])),
    ),
    isCurrent &&
      h(
        'div',
        { class: 'row end' },
        canLogOut && iconButton('leave', `Log out of ${name}`, () => server.logOut()),
        iconButton('edit', `Edit ${name}`, () => openServerDialog(server)),
        iconButton('retry', `Reconnect ${name}`, () => server.connect()),
        iconButton('close', `Remove ${name}`, () => removeServer(server)),
      ),
  );
}

function about(state: ServerState | undefined): Child {
  if (state?.status !== 'connected') return undefined;
  const { serverInfo, instructions, capabilities } = state.client;
  return [
    serverInfo && h('p', {}, h('strong', {}, serverInfo.title ?? serverInfo.name), ' ', serverInfo.version),
    instructions && h('p', { class: 'hint plain-text' }, instructions),
    rawView('Capabilities', capabilities),
  ];
}

export function sidebar(): HTMLElement {
  const list = h('ul', { class: 'servers' });
  const details = h('div', { class: 'about stack' });
  let described: ServerState | undefined;
  const draw = () => {
    refill(list, servers.value.map(card));
    if (described !== selected.value?.value) fill(details, about((described = selected.value?.value)));
  };
  servers.watch(draw);
  selected.watch(draw);
  const add = button([icon('plus'), 'Add server'], () => openServerDialog(), 'quiet');
  const heading = h('div', { class: 'row' }, h('h2', { class: 'eyebrow grow' }, 'Servers'), add);
  return h('aside', { class: 'sidebar', 'aria-label': 'Servers' }, heading, list, details);
}
