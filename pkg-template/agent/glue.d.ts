declare module '#glue' {
  export class Abort {
    fire(): void;
    free(): void;
  }

  export function run(target: Target, request: object, abort: Abort): Task;
  export function convert(request: object): { value?: unknown; error?: Record<string, unknown> };
}
