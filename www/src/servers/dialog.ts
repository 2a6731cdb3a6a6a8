// The dialog that adds a server, or changes one.
import { fill, h } from '../ui/dom.ts';
import { checkbox, errorBox, form, isWebAddress, labelled, openDialog, select, submitButton } from '../ui/widgets.ts';
import type { Server, ServerSettings } from './server.ts';
import { addServers, removeServer } from './servers.ts';

type Reader = () => ServerSettings[] | Promise<ServerSettings[]>;

function parseHeaders(text: string): Record<string, string> {
  const entries = text.split('\n').flatMap((line, index) => {
    if (!line.trim()) return [];
    const [, name, value] = /^\s*([^\s:]+)\s*:(.*)$/.exec(line) ?? [];
    if (!name) throw new Error(`Line ${index + 1} of the headers is not in the form "Name: value".`);
    return [[name, value?.trim()]];
  });
  return Object.fromEntries(entries);
}

/** A short name from the host, such as `example` for mcp.example.com. */
function nameFor(url: string): string {
  const { hostname } = new URL(url);
  return /^[\d.]+$|^\[|^localhost$/.test(hostname) ? 'local' : (hostname.split('.').at(-2) ?? hostname);
}

function addressFields(old: ServerSettings | undefined): [HTMLElement[], Reader] {
  const url = h('input', {
    type: 'url',
    required: true,
    autofocus: true,
    placeholder: 'https://example.com/mcp',
    value: old?.url,
  });
  const name = h('input', { placeholder: 'From the URL', value: old?.name });
  const transport = select({ auto: 'Automatic', http: 'Streamable HTTP', sse: 'HTTP+SSE' }, old?.transport);
  const lines = Object.entries(old?.headers ?? {}).map((header) => header.join(': '));
  const headers = h(
    'textarea',
    { class: 'mono', rows: 2, spellcheck: 'false', placeholder: 'Authorization: Bearer …' },
    lines.join('\n'),
  );
  const read = () => {
    if (!isWebAddress(url.value)) throw new Error('The URL must begin with http:// or https://.');
    return [
      {
        name: name.value.trim() || nameFor(url.value),
        url: url.value,
        transport: transport.value as ServerSettings['transport'],
        headers: parseHeaders(headers.value),
      },
    ];
  };
  const fields = [
    labelled('URL', url),
    h('div', { class: 'pair' }, labelled('Name', name), labelled('Transport', transport)),
    labelled('Headers', headers, 'One on each line.'),
  ];
  return [fields, read];
}

export function openServerDialog(replaced?: Server): void {
  function panel([fields, read]: [HTMLElement[], Reader]): HTMLElement {
    const [keepLabel, keep] = checkbox('Keep in this browser, with any keys, unencrypted', replaced?.settings.isKept);
    const problem = h('div', { class: 'slot' });
    const submit = async () => {
      try {
        const list = await read();
        if (replaced) removeServer(replaced);
        addServers(list.map((settings) => ({ ...settings, isKept: keep.checked })));
        dialog.close();
      } catch (error) {
        fill(problem, errorBox(error));
      }
    };
    return h(
      'div',
      {},
      form(submit, fields, keepLabel, problem, h('div', { class: 'row end' }, submitButton('Connect'))),
    );
  }

  const byAddress = panel(addressFields(replaced?.settings));
  const dialog = openDialog(replaced ? 'Edit server' : 'Add server', byAddress);
}
