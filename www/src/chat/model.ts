// The choice of model. Each provider has fields of its own, so one's key is never sent to another.
import { anthropic, gemini, openai, type Model, type ProviderOptions } from 'mcp-wasm-client';
import { fill, h } from '../ui/dom.ts';
import { load, save } from '../ui/saved.ts';
import { checkbox, labelled, select } from '../ui/widgets.ts';
import { loggedFetch } from '../wire/log.ts';

interface Provider {
  title: string;
  create(options: ProviderOptions): Model;
  /** For a provider with no address of its own. */
  exampleUrl?: string;
}

type Entered = Partial<Record<'model' | 'apiKey' | 'baseUrl', string>>;

const PROVIDERS: Record<string, Provider> = {
  anthropic: { title: 'Anthropic', create: anthropic },
  openai: { title: 'OpenAI', create: openai },
  gemini: { title: 'Google Gemini', create: gemini },
  compatible: { title: 'OpenAI-compatible or local', create: openai, exampleUrl: 'http://localhost:11434/v1' },
};

function providerFields({ create, exampleUrl }: Provider, old: Entered = {}) {
  const model = h('input', { required: true, placeholder: 'Its name in the API', value: old.model });
  const apiKey = h('input', { type: 'password', autocomplete: 'off' });
  const baseUrl = h('input', {
    type: 'url',
    required: !!exampleUrl,
    placeholder: exampleUrl ?? 'Optional',
    value: old.baseUrl,
  });
  apiKey.value = old.apiKey ?? '';
  const [keepLabel, keep] = checkbox('Keep the key here, unencrypted', !!old.apiKey);
  const entered = () => ({
    model: model.value.trim(),
    apiKey: apiKey.value.trim() || undefined,
    baseUrl: baseUrl.value.trim() || undefined,
  });
  return {
    elements: [labelled('Model', model), labelled('Base URL', baseUrl), labelled('API key', apiKey), keepLabel],
    toKeep: (): Entered => ({ ...entered(), apiKey: keep.checked ? entered().apiKey : undefined }),
    model(): Model | undefined {
      apiKey.required = !baseUrl.value && !exampleUrl;
      const isComplete = [model, baseUrl, apiKey].every((input) => input.reportValidity());
      return isComplete ? create({ ...entered(), fetch: loggedFetch('model') }) : undefined;
    },
  };
}

/** `model` points the user to what is missing, and then gives nothing. */
export function modelSettings(): { element: HTMLElement; model(): Model | undefined } {
  const kept = load<{ chosen: string; providers: Record<string, Entered> }>('model');
  const providers = Object.entries(PROVIDERS);
  const choice = select(Object.fromEntries(providers.map(([id, { title }]) => [id, title])), kept?.chosen);
  const all = new Map(providers.map(([id, provider]) => [id, providerFields(provider, kept?.providers?.[id])]));
  const fields = h('div', { class: 'stack' });
  const draw = () => fill(fields, all.get(choice.value)?.elements);
  const oninput = () => {
    const entries = [...all].map(([id, { toKeep }]) => [id, toKeep()]);
    save('model', { chosen: choice.value, providers: Object.fromEntries(entries) });
  };
  choice.addEventListener('change', draw);
  draw();
  return {
    element: h('div', { class: 'stack', oninput }, labelled('Provider', choice), fields),
    model: () => all.get(choice.value)?.model(),
  };
}
