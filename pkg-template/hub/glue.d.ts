declare module '#glue' {
  export function readConfig(source: unknown, variables: { find(name: string): string | undefined }): Task;
  export function lend(client: ClientHandle): ClientHandle;
  export function connectHub(members: object[], prepared: { settings: object; callbacks: object }): Task;

  export class HubHandle {
    statuses(): unknown;
    snapshot(): unknown;
    tools(): unknown;
    start(action: object): Task;
    server(name: string): { value: ClientHandle; error?: undefined } | { error: Record<string, unknown> };
    free(): void;
  }
}
