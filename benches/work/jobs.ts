// The pieces of work that are timed, each with the check of its result. They run inside the runtime under test.
import type { Client, Result, Settings, Subject } from '../subjects/subject.ts';
import * as payloads from './payloads.ts';
import { ACCESS_TOKEN, type Fetch } from './server.ts';

export interface Stage {
  subject: Subject;
  origin: string;
  fetch: Fetch;
}

export interface Job {
  /** Does the work once, and throws if a quick look shows the result to be wrong. */
  run(): Promise<unknown>;
  /** What `run` must give, where a full comparison is too slow to be timed with it. */
  expected?: unknown;
  close(): Promise<void>;
}

export type Setup = (stage: Stage) => Promise<Job>;

function expect(actual: unknown, expected: unknown): void {
  if (actual !== expected) throw new Error(`Got ${String(actual).slice(0, 80)}, not ${String(expected).slice(0, 80)}.`);
}

const textOf = (result: Result) => result.content?.[0]?.text;

function settingsFor({ origin, fetch }: Stage, query: string): Settings {
  return { url: `${origin}/mcp?${query}`, fetch, revision: query.includes('modern') ? '2026-07-28' : '2025-11-25' };
}

type Work = (client: Client) => Omit<Job, 'close'> | Promise<Omit<Job, 'close'>>;

async function withClient(stage: Stage, query: string, work: Work, settings?: Partial<Settings>): Promise<Job> {
  const client = await stage.subject.connect({ ...settingsFor(stage, query), ...settings });
  return { ...(await work(client)), close: client.close };
}

function adding(atOnce: number): Work {
  return (client) => {
    let next = 0;
    const add = async (a = next++) => expect(textOf(await client.call('add', { a, b: 1 })), String(a + 1));
    return { run: atOnce === 1 ? () => add() : () => Promise.all(Array.from({ length: atOnce }, () => add())) };
  };
}

function fetching(name: string, args: Record<string, unknown>, expected: { length: number }): Work {
  return (client) => ({
    expected,
    async run() {
      const { content, structuredContent } = await client.call(name, args);
      const payload = structuredContent?.records ?? content?.[0]?.text ?? content?.[0]?.data;
      expect(payload?.length, expected.length);
      return payload;
    },
  });
}

/** The work of a cold start, once the client is imported. */
export async function firstCall(stage: Stage): Promise<void> {
  await (await calls('')(stage)).run();
}

export function calls(query: string, atOnce = 1): Setup {
  return (stage) => withClient(stage, query, adding(atOnce));
}

export function protectedCalls(atOnce: number): Setup {
  return (stage) =>
    withClient(stage, '', adding(atOnce), { url: `${stage.origin}/protected`, accessToken: ACCESS_TOKEN });
}

export function progress(size: number): Setup {
  return (stage) =>
    withClient(stage, 'events', (client) => ({
      async run() {
        let events = 0;
        await client.call('progress', { size }, () => events++);
        expect(events, size);
      },
    }));
}

export function largeResult(query: string, kind: 'text' | 'image' | 'records', size: number): Setup {
  const make = { text: payloads.prose, image: payloads.base64, records: payloads.records }[kind];
  return (stage) => withClient(stage, query, fetching(kind, { size }, make(size)));
}

export function toolList(size: number): Setup {
  return (stage) =>
    withClient(stage, `tools=${size}`, (client) => ({
      expected: payloads.tools(size),
      async run() {
        const tools = await client.list();
        expect(tools.length, size);
        return tools;
      },
    }));
}

export function checkedResult(size: number, usesAjv: boolean): Setup {
  return async (stage) => {
    const ajv = usesAjv ? await import('@modelcontextprotocol/client/validators/ajv') : undefined;
    const work: Work = async (client) => {
      await client.list();
      const verdict = await client.call('checked', { size: 0 }).then(
        () => 'accepted',
        () => 'refused',
      );
      expect(verdict, stage.subject.checksOutput ? 'refused' : 'accepted');
      return fetching('checked', { size }, payloads.records(size))(client);
    };
    return withClient(stage, 'schema', work, { validator: ajv && new ajv.AjvJsonSchemaValidator() });
  };
}

export function largeArguments(size: number): Setup {
  return (stage) => {
    const args = { records: payloads.records(size) };
    return withClient(stage, 'modern', (client) => ({
      run: async () => expect(textOf(await client.call('count', args)), String(size)),
    }));
  };
}

export function cacheHit(size: number): Setup {
  return (stage) => {
    let isFilled = false;
    const fetch: Fetch = (...request) => (isFilled ? Promise.reject(new Error('A miss')) : stage.fetch(...request));
    const work: Work = async (client) => {
      const job = await fetching('add', { give: 'records', size }, payloads.records(size))(client);
      await job.run();
      isFilled = true;
      return job;
    };
    return withClient(stage, '', work, { fetch, cacheTtlMs: 3_600_000 });
  };
}

export function manyServers(count: number): Setup {
  return async (stage) => {
    const settings = settingsFor(stage, 'tools=10');
    const urls = Array.from({ length: count }, (_, index) => `${stage.origin}/${index}/mcp?tools=10`);
    const listOne = async (url: string) => {
      const client = await stage.subject.connect({ ...settings, url });
      return client.list().finally(client.close);
    };
    const listAll = stage.subject.listAll ?? (async () => (await Promise.all(urls.map(listOne))).flat());
    return { run: async () => expect((await listAll(urls, settings)).length, count * 10), close: async () => {} };
  };
}

export function loop({ steps = 0, tools = 1, tokens = 10, messages = 1 }): Setup {
  return async (stage) => {
    const baseUrl = `${stage.origin}/steps-${steps}/tokens-${tokens}`;
    const { chat, close } = await stage.subject.openChat!(settingsFor(stage, `tools=${tools}`), baseUrl);
    const history = payloads.history(messages);
    const expected = `${(messages + 1) / 2} questions, ${tools} tools, ${steps} sums.${payloads.tokens(tokens).join('')}`;
    async function run() {
      let text = '';
      await chat(history, (piece) => (text += piece));
      expect(text, expected);
    }
    return { run, close };
  };
}
