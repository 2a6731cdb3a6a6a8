declare module '#glue' {
  export function readConfig(source: unknown, variables: { find(name: string): string | undefined }): Task;
  export function lend(client: ClientHandle): ClientHandle;
  export function connectHub(members: object[], settings: object, callbacks: object): Task;

  export class HubHandle {
    description(): unknown;
    snapshot(): unknown;
    tools(): unknown;
    list(): Task;
    callTool(name: string, args: unknown, options: unknown): Task;
    server(name: string): { value: ClientHandle; error?: undefined } | { error: Record<string, unknown> };
    ready(name: string): Task;
    close(keepSessions: boolean): Task;
    free(): void;
  }
}
