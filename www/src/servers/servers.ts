// The servers that the page has, and the one being looked at.
import { load, save } from '../ui/saved.ts';
import { Store } from '../ui/store.ts';
import { Server, type ServerSettings } from './server.ts';

/** It also tells of each change in a server's state. */
export const servers = new Store<Server[]>([]);
export const selected = new Store<Server | undefined>(undefined);

function keep(): void {
  const settings = servers.value.map((server) => server.settings);
  save(
    'servers',
    settings.filter(({ isKept }) => isKept),
  );
}

function unusedName(wanted: string): string {
  let name = wanted;
  for (let count = 2; servers.value.some(({ settings }) => settings.name === name); count++)
    name = `${wanted}-${count}`;
  return name;
}

function open(settings: ServerSettings): Server {
  const server = new Server({ ...settings, name: unusedName(settings.name) });
  servers.set([...servers.value, server]);
  server.watch(() => servers.set(servers.value));
  void server.connect();
  return server;
}

export function addServers(list: ServerSettings[]): void {
  selected.set(list.map(open)[0] ?? selected.value);
  if (list.some(({ isKept }) => isKept)) keep();
}

export function logIn(server: Server): void {
  const { options, isKept } = server.settings;
  if (typeof options.auth !== 'object') options.auth = {};
  if (isKept) keep();
  void server.connect();
}

export function removeServer(server: Server): void {
  server.disconnect();
  servers.set(servers.value.filter((other) => other !== server));
  if (selected.value === server) selected.set(servers.value[0]);
  if (server.settings.isKept) keep();
}

/** Opens the servers that the page's host names, then those that were kept. The page's own address has no say. */
export async function openFirstServers(): Promise<void> {
  const preset: { mcpServers?: Record<string, { url: string }> } = await fetch('servers.json')
    .then((response) => response.json())
    .catch(() => ({}));
  const named = Object.entries(preset.mcpServers ?? {}).map(([name, { url }]) => ({ name, options: { url } }));
  selected.set([...named, ...(load<ServerSettings[]>('servers') ?? [])].map(open)[0]);
}
