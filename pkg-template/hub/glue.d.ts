declare module '#glue' {
  export function readConfig(source: unknown, variables: { find(name: string): string | undefined }): Task;
  export function connectHub(members: object[], prepared: { settings: object; callbacks: object }): Task;
  export function hubStatuses(hub: Target): unknown;
  export function hubTools(hub: Target): unknown;
  export function hubClient(
    hub: Target,
    name: string,
  ): { value: Target; error?: undefined } | { error: Record<string, unknown> };
}
