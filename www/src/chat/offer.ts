// Which tools the model is offered.
import type { HubTool, McpClient, ServerConfig, Tool } from 'mcp-wasm-client';
import { servers } from '../servers/servers.ts';
import { h, refill } from '../ui/dom.ts';
import { button, checkbox } from '../ui/widgets.ts';

export interface Offer {
  element: HTMLElement;
  /** What is ticked now: the servers that have such a tool, and a filter for `run`. */
  current(): { clients: Record<string, McpClient>; includes(tool: Tool): boolean };
}

/** The connected servers, each with the tools that its config lets a model have. */
const connected = () =>
  servers.value.flatMap(({ settings: { name, options }, value: state }) => {
    if (state.status !== 'connected') return [];
    const { includeTools, excludeTools } = options as ServerConfig;
    const isAllowed = (tool: string) => (includeTools?.includes(tool) ?? true) && !excludeTools?.includes(tool);
    return { name, client: state.client, tools: state.catalog.tools.map((tool) => tool.name).filter(isAllowed) };
  });

export function toolOffer(): Offer {
  const element = h('div', { class: 'stack offer' });
  /** The ticks that differ from `isOffering`, which also holds for tools that appear later. */
  const exceptions = new Set<string>();
  let isOffering = true;
  const keyOf = (server: string, tool: string) => JSON.stringify([server, tool]);
  const isTicked = (server: string, tool: string) => isOffering !== exceptions.has(keyOf(server, tool));

  function tick(server: string, tool: string): HTMLElement {
    const [label, box] = checkbox(h('code', {}, tool), isTicked(server, tool));
    const key = (box.dataset.key = keyOf(server, tool));
    box.addEventListener('change', () => {
      if (!exceptions.delete(key)) exceptions.add(key);
      draw();
    });
    return label;
  }

  function setAllButton(label: string, value: boolean): HTMLElement {
    const setAll = () => {
      isOffering = value;
      exceptions.clear();
      draw();
    };
    const control = button(label, setAll, 'quiet');
    control.dataset.key = label;
    return control;
  }

  function draw(): void {
    const groups = connected();
    const ticks = groups.flatMap(({ name, tools }) => tools.map((tool) => isTicked(name, tool)));
    const heading = h('h2', { class: 'eyebrow grow' }, `Tools: ${ticks.filter(Boolean).length} of ${ticks.length}`);
    refill(
      element,
      h('div', { class: 'row' }, heading, setAllButton('All', true), setAllButton('None', false)),
      !ticks.length && h('p', { class: 'hint' }, 'Add a server to give the model tools.'),
      groups.map(({ name, tools }) =>
        h(
          'fieldset',
          {},
          h('legend', {}, name),
          tools.map((tool) => tick(name, tool)),
        ),
      ),
    );
  }

  function current(): ReturnType<Offer['current']> {
    const groups = connected().filter(({ name, tools }) => tools.some((tool) => isTicked(name, tool)));
    const ticked = new Set(
      groups.flatMap(({ name, tools }) =>
        tools.filter((tool) => isTicked(name, tool)).map((tool) => keyOf(name, tool)),
      ),
    );
    return {
      clients: Object.fromEntries(groups.map(({ name, client }) => [name, client])),
      includes: (tool) => ticked.has(keyOf((tool as HubTool).server, (tool as HubTool).originalName)),
    };
  }

  servers.watch(draw);
  return { element, current };
}
