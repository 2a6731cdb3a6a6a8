// Runs inside the runtime under test. It fetches its orders, so that one context lasts for all of them, in a Worker too.
import { ROWS } from '../rows.ts';
import type { Subject } from '../subjects/subject.ts';
import { firstCall, type Job, type Stage } from './jobs.ts';
import { inMemory } from './server.ts';

export type Order =
  /** `origin` is that of the loopback servers; without it, they are in memory. */
  | { type: 'warm-platform' | 'start'; origin?: string }
  | { type: 'set-up'; origin?: string; row: string }
  | { type: 'run'; times: number }
  | { type: 'finish' };

export interface Report {
  ms?: number;
  error?: string;
}

export function stageFor(subject: Subject, origin: string | undefined): Stage {
  return {
    subject,
    origin: origin ?? 'https://bench.example',
    fetch: origin ? (url, init) => fetch(url, init) : inMemory,
  };
}

function isSame(left: unknown, right: unknown): boolean {
  if (typeof left !== 'object' || typeof right !== 'object' || !left || !right) return left === right;
  const entries = Object.entries(left).filter(([, value]) => value !== undefined);
  const agrees = ([key, value]: [string, unknown]) => isSame(value, Reflect.get(right, key));
  return entries.length === Object.keys(right).length && entries.every(agrees);
}

/** Obeys the orders from `control` until it is ended. `start` stands in for the usual cold start. */
export async function play(control: string, load: () => Promise<Subject>, start?: (origin?: string) => Promise<void>) {
  let job: Job | undefined;
  let last: unknown;

  async function obey(order: Order): Promise<unknown> {
    switch (order.type) {
      case 'warm-platform': {
        // The first `Response` and the first connection cost the same for all, and more than some clients do.
        const { fetch, origin } = stageFor(undefined as never, order.origin);
        return (await fetch(`${origin}/mcp?`, { method: 'POST', body: '{"id":0,"method":"initialize"}' })).text();
      }
      case 'start':
        return start ? start(order.origin) : firstCall(stageFor(await load(), order.origin));
      case 'set-up':
        return (job = await ROWS.find(({ id }) => id === order.row)!.setup!(stageFor(await load(), order.origin)));
      case 'run':
        for (let done = 0; done < order.times; done++) last = await job!.run();
        return;
      case 'finish':
        if (job!.expected !== undefined && !isSame(last, job!.expected)) throw new Error('The result is wrong.');
        return job!.close();
    }
  }

  for (let report: Report = {}; ;) {
    const order: Order = await (await fetch(control, { method: 'POST', body: JSON.stringify(report) })).json();
    const began = performance.now();
    report = await obey(order).then(
      () => ({ ms: performance.now() - began }),
      (error) => ({ error: String(error?.stack ?? error) }),
    );
  }
}
