import type { McpClient, Resource, ResourceTemplate } from 'mcp-wasm-client';
import { completedArguments } from '../forms/completion.ts';
import { rawView, resourceView } from '../ui/content.ts';
import { fill, h, type Child } from '../ui/dom.ts';
import { badge, checkbox, errorBox } from '../ui/widgets.ts';
import type { Inspector } from './catalog-view.ts';
import { runner } from './runner.ts';
import { snippet } from './snippet.ts';
import { expand, variablesOf } from './uri-template.ts';

type Item = Resource | ResourceTemplate;

const isTemplate = (item: Item): item is ResourceTemplate => typeof item.uriTemplate === 'string';
const addressOf = (item: Item) => (isTemplate(item) ? item.uriTemplate : item.uri);

function templateFields(client: McpClient, template: string): { fields: Child; uri(): string } {
  const { fields, read } = completedArguments(client, { type: 'ref/resource', uri: template }, variablesOf(template));
  return { fields, uri: () => expand(template, read()) };
}

function followBox(client: McpClient, uri: string, onChange: () => void): Child {
  const [label, box] = checkbox('Read it again whenever it changes');
  const problem = h('div', { class: 'slot' });
  let following: AbortController | undefined;
  box.addEventListener('change', () => {
    following?.abort();
    fill(problem);
    if (!box.checked) return;
    const { signal } = (following = new AbortController());
    client.subscribe({ uris: [uri] }, onChange, { signal }).then(onChange, (error) => {
      if (signal.aborted) return;
      box.checked = false;
      fill(problem, errorBox(error));
    });
  });
  return [label, problem];
}

export const resources: Inspector<'resources'> = {
  kind: 'resources',
  icon: 'document',
  subtitle: addressOf,
  badges: (item) => [isTemplate(item) && badge('template', 'accent'), item.mimeType && badge(item.mimeType)],
  detail(item, { settings }, client) {
    const address = addressOf(item);
    const canFollow = client.capabilities.resources?.subscribe;
    const { fields, uri } = isTemplate(item)
      ? templateFields(client, address)
      : { fields: canFollow && followBox(client, address, () => refresh()), uri: () => address };
    const { elements, refresh } = runner({
      verb: 'Read',
      fields: [h('p', {}, h('code', {}, address)), fields],
      send: (options) => client.readResource(uri(), options),
      view: ({ contents }) => contents.map(resourceView),
      code: () => snippet(settings, 'readResource', [uri()]),
    });
    return [elements, rawView('Definition', item)];
  },
};
