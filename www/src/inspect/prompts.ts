import type { GetPromptResult } from 'mcp-wasm-client';
import { completedArguments } from '../forms/completion.ts';
import { contentView, rawView } from '../ui/content.ts';
import { h } from '../ui/dom.ts';
import type { Inspector } from './catalog-view.ts';
import { runner } from './runner.ts';
import { snippet } from './snippet.ts';

const messagesView = ({ messages }: GetPromptResult) =>
  messages.map(({ role, content }) => h('figure', {}, h('figcaption', {}, role), contentView(content)));

export const prompts: Inspector<'prompts'> = {
  kind: 'prompts',
  icon: 'prompt',
  badges: () => [],
  detail(prompt, { settings }, client) {
    const { name } = prompt;
    const { fields, read } = completedArguments(client, { type: 'ref/prompt', name }, prompt.arguments ?? []);
    const { elements } = runner({
      verb: 'Get',
      fields,
      send: (options) => client.getPrompt(name, read(), options),
      view: messagesView,
      code: () => snippet(settings, 'getPrompt', [name, read()]),
    });
    return [elements, rawView('Definition', prompt)];
  },
};
