import { argumentsEditor } from '../forms/arguments.ts';
import { rawView, toolResultView } from '../ui/content.ts';
import { badge } from '../ui/widgets.ts';
import type { Inspector } from './catalog-view.ts';
import { runner } from './runner.ts';
import { snippet } from './snippet.ts';

export const tools: Inspector<'tools'> = {
  kind: 'tools',
  icon: 'tool',
  badges: ({ annotations }) => [
    annotations?.readOnlyHint && badge('read-only', 'good'),
    annotations?.destructiveHint && badge('destructive', 'bad'),
    annotations?.idempotentHint && badge('idempotent'),
  ],
  detail(tool, { settings }, client) {
    const editor = argumentsEditor(tool.inputSchema);
    const { elements } = runner({
      verb: 'Call',
      fields: editor.element,
      check: editor.check,
      send: (options) => client.callTool(tool.name, editor.value(), options),
      view: toolResultView,
      code: () => snippet(settings, 'callTool', [tool.name, editor.value()]),
    });
    return [elements, rawView('Definition', tool)];
  },
};
