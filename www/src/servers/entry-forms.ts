// The two ways to describe servers: by address, or by a pasted config.
import { McpHub, type ClientOptions } from 'mcp-wasm-client';
import { fill, h, type Child } from '../ui/dom.ts';
import { checkbox, isWebAddress, labelled, select } from '../ui/widgets.ts';
import type { ServerSettings } from './server.ts';

export interface EntryForm {
  fields: Child;
  /** The servers to add. It gives none while the form has something for the user to see first. */
  read(): Promise<ServerSettings[]>;
}

const EXAMPLE_CONFIG = JSON.stringify({ mcpServers: { docs: { url: 'https://example.com/mcp' } } }, null, 2);

const textArea = (placeholder: string, value = '', more = {}) =>
  h('textarea', { class: 'mono', rows: 2, spellcheck: 'false', placeholder, ...more }, value);

/** Lines such as `Name: value`. An error names the line by its number, since it may hold a key. */
function parsePairs(text: string, separator: ':' | '='): Record<string, string> {
  const entries = text.split('\n').flatMap((line, index) => {
    if (!line.trim()) return [];
    const at = line.indexOf(separator);
    if (at < 1) throw new Error(`Line ${index + 1} needs a name, then "${separator}", then a value.`);
    return [[line.slice(0, at).trim(), line.slice(at + 1).trim()]];
  });
  return Object.fromEntries(entries);
}

/** A short name from the host, such as `example` for mcp.example.com. */
function nameFor(url: string): string {
  const { hostname } = new URL(url);
  return /^[\d.]+$|^\[|^localhost$/.test(hostname) ? 'local' : (hostname.split('.').at(-2) ?? hostname);
}

function oauthFields(auth: ClientOptions['auth']): { fields: Child; read(): ClientOptions['auth'] } {
  const old = typeof auth === 'object' ? auth : undefined;
  const [label, box] = checkbox('Log in with OAuth', !!old);
  const clientId = h('input', { placeholder: 'Registers itself', value: old?.clientId });
  const scope = h('input', { placeholder: 'As the server suggests', value: [old?.scope].flat().join(' ') });
  const details = h('div', { class: 'pair', hidden: !old }, labelled('Client ID', clientId), labelled('Scope', scope));
  box.addEventListener('change', () => (details.hidden = !box.checked));
  const read = () => {
    if (!box.checked) return undefined;
    return { ...old, clientId: clientId.value.trim() || undefined, scope: scope.value.trim() || undefined };
  };
  return { fields: [label, details], read };
}

export function addressForm(old?: ServerSettings): EntryForm {
  const options = old?.options ?? {};
  const url = h('input', {
    type: 'url',
    required: true,
    autofocus: true,
    placeholder: 'https://example.com/mcp',
    value: options.url,
  });
  const name = h('input', { placeholder: 'From the URL', value: old?.name });
  const transport = select({ auto: 'Automatic', http: 'Streamable HTTP', sse: 'HTTP+SSE' }, `${options.transport}`);
  const lines = Object.entries(options.headers ?? {}).map((header) => header.join(': '));
  // Shown, so that a config's token can't follow a changed URL unseen.
  if (typeof options.auth === 'string') lines.push(`Authorization: Bearer ${options.auth}`);
  const headers = textArea('Authorization: Bearer …', lines.join('\n'));
  const oauth = oauthFields(options.auth);
  return {
    fields: [
      labelled('URL', url),
      h('div', { class: 'pair' }, labelled('Name', name), labelled('Transport', transport)),
      labelled('Headers', headers, 'One on each line.'),
      oauth.fields,
    ],
    async read() {
      if (!isWebAddress(url.value)) throw new Error('The URL must begin with http:// or https://.');
      const entered = {
        url: url.value,
        transport: transport.value as ClientOptions['transport'],
        headers: parsePairs(headers.value, ':'),
        auth: oauth.read(),
      };
      return [{ name: name.value.trim() || nameFor(url.value), options: { ...options, ...entered } }];
    },
  };
}

export function configForm(): EntryForm {
  const config = textArea(EXAMPLE_CONFIG, '', { rows: 7, required: true });
  const variables = textArea('TOKEN=…');
  const skipped = h('div', { class: 'slot', role: 'alert' });
  return {
    fields: [
      labelled('Config', config, 'The mcp.json of Claude, Cursor, VS Code, Gemini or Windsurf, as it is.'),
      labelled('Variables', variables, 'Values for placeholders such as ${TOKEN}, one on each line.'),
      skipped,
    ],
    async read() {
      const entries = await McpHub.readConfig(config.value, { variables: parsePairs(variables.value, '=') });
      const usable = entries.flatMap(({ name, options }) => (options?.url ? { name, options } : []));
      const problems = entries
        .filter(({ disabled, options }) => !disabled && !options?.url)
        .map(({ name, error }) =>
          h('p', {}, h('strong', {}, name), ' ', error?.message ?? 'A page cannot run a command.'),
        );
      const seen = skipped.textContent;
      const advice = usable.length ? 'Press Connect again to add the others.' : 'There is no server to add.';
      const isClean = usable.length > 0 && !problems.length;
      fill(skipped, !isClean && h('div', { class: 'notice warn' }, problems, h('p', {}, advice)));
      return isClean || skipped.textContent === seen ? usable : [];
    },
  };
}
