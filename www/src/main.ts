import { handleOAuthCallback } from 'mcp-wasm-client';
import { chatView } from './chat/view.ts';
import { catalogView } from './inspect/catalog-view.ts';
import { prompts } from './inspect/prompts.ts';
import { resources } from './inspect/resources.ts';
import { tools } from './inspect/tools.ts';
import { openFirstServers } from './servers/servers.ts';
import { sidebar } from './servers/sidebar.ts';
import { fill, h } from './ui/dom.ts';
import { icon } from './ui/icons.ts';
import { tabs } from './ui/tabs.ts';
import { themeButton } from './ui/theme.ts';
import { wirePanel } from './wire/panel.ts';

// A login's popup comes back to this page, and closes here.
await handleOAuthCallback();

const views = [
  { label: [icon('tool'), 'Tools'], panel: catalogView(tools) },
  { label: [icon('document'), 'Resources'], panel: catalogView(resources) },
  { label: [icon('prompt'), 'Prompts'], panel: catalogView(prompts) },
  { label: [icon('chat'), 'Chat'], panel: chatView() },
];

fill(
  document.body,
  h(
    'header',
    { class: 'brand' },
    h('img', { src: 'icon.svg', alt: '' }),
    h('h1', { class: 'grow' }, 'MCP Playground'),
    themeButton(),
  ),
  sidebar(),
  h(
    'main',
    {},
    tabs('Views', views).list,
    views.map(({ panel }) => panel),
  ),
  wirePanel(),
);
await openFirstServers();
