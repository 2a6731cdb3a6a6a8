// The text arguments of a prompt or a resource template, with the server's suggestions.
import type { CompleteParams, McpClient } from 'mcp-wasm-client';
import { fill, h, uniqueId } from '../ui/dom.ts';
import { labelled } from '../ui/widgets.ts';

const TYPING_PAUSE_MS = 120;

interface Argument {
  name: string;
  description?: string;
  required?: boolean;
}

export function completedArguments(client: McpClient, ref: CompleteParams['ref'], list: Argument[]) {
  const inputs = new Map<string, HTMLInputElement>();
  const read = (): Record<string, string> =>
    Object.fromEntries([...inputs].filter(([, input]) => input.value).map(([name, input]) => [name, input.value]));

  const fields = list.map(({ name, description, required }) => {
    const suggestions = h('datalist', { id: uniqueId() });
    let latest: AbortController | undefined;
    const suggest = async () => {
      latest?.abort();
      const { signal } = (latest = new AbortController());
      await new Promise((resolve) => setTimeout(resolve, TYPING_PAUSE_MS));
      const params = { ref, argument: { name, value: input.value }, context: { arguments: read() } };
      // A failure costs only the suggestions, and the wire log shows it.
      const result = await client.complete(params, { signal }).catch(() => undefined);
      if (!signal.aborted)
        fill(
          suggestions,
          result?.completion?.values?.map((value) => h('option', { value })),
        );
    };
    const listeners = client.capabilities.completions && { onfocus: suggest, oninput: suggest };
    const input = h('input', { list: suggestions.id, required, ...listeners });
    inputs.set(name, input);
    return [labelled(name, input, description, required && h('span', { class: 'hint' }, 'required')), suggestions];
  });
  return { fields, read };
}
