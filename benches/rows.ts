// What is timed, for whom, and the target that ours is held to.
import * as jobs from './work/jobs.ts';

export const SUBJECTS = { ours: 'Ours', official: 'Official', 'ai-sdk': 'AI SDK', floor: 'Floor' };
export type SubjectName = keyof typeof SUBJECTS;
/** A file of subjects/. The floor of a large result is the faster of two. */
export type Contender = SubjectName | 'streaming-floor';

export interface Target {
  /** How many times as fast as the best peer. */
  lead: number;
  /** This many times the floor's time will do too. */
  orFloor?: number;
}

export interface Row {
  id: string;
  label: string;
  /** Missing for a start, which takes a new process each time. */
  setup?: jobs.Setup;
  /** Those that really do this work; all by default. */
  subjects?: SubjectName[];
  target?: Target;
  /** For a wide row at ten times its usual size, the id of the usual one. */
  usual?: string;
  needsEval?: boolean;
}

const TWICE = { lead: 2 };
const BULK = { lead: 2, orFloor: 1.2 };
const WITHOUT_AI_SDK: SubjectName[] = ['ours', 'official', 'floor'];
const WITH_LOOP: SubjectName[] = ['ours', 'ai-sdk', 'floor'];

// prettier-ignore
export const MAIN_ROWS: Row[] = [
  { id: 'cold', label: 'import to first tool result', target: { lead: 4 } },
  { id: 'json', label: 'small call, JSON', setup: jobs.calls(''), target: TWICE },
  { id: 'sse', label: 'small call, SSE', setup: jobs.calls('events'), target: TWICE },
  { id: 'modern', label: 'small call, JSON, 2026-07-28', setup: jobs.calls('modern'), target: TWICE },
  { id: 'parallel', label: '100 calls at once', setup: jobs.calls('events', 100), target: TWICE },
  { id: 'progress', label: '1,000 progress events', setup: jobs.progress(1000), subjects: WITHOUT_AI_SDK, target: TWICE },
  { id: 'text', label: '1 MB of text over SSE', setup: jobs.largeResult('events', 'text', 1e6), target: BULK },
  { id: 'image', label: '8 MB image over SSE', setup: jobs.largeResult('events', 'image', 8e6), target: BULK },
  { id: 'structured', label: '10,000 structured rows', setup: jobs.largeResult('', 'records', 10_000), target: BULK },
  { id: 'list', label: 'list of 500 tools', setup: jobs.toolList(500), target: BULK },
  { id: 'schema', label: '200 rows checked against a schema', setup: jobs.checkedResult(200, false), subjects: WITHOUT_AI_SDK, target: { lead: 1 } },
  { id: 'ajv', label: 'the same, both given Ajv', setup: jobs.checkedResult(200, true), subjects: WITHOUT_AI_SDK, target: { lead: 1 }, needsEval: true },
  { id: 'loop', label: '20-step loop with 100 tools', setup: jobs.loop({ steps: 20, tools: 100 }), subjects: WITH_LOOP, target: TWICE },
  { id: 'tokens', label: '10,000 streamed tokens', setup: jobs.loop({ tokens: 10_000 }), subjects: WITH_LOOP, target: TWICE },
];

/** A row at its usual size and at ten times that. `#` in the label stands for the size. */
function wide(id: string, label: string, size: number, setup?: (size: number) => jobs.Setup, subjects?: SubjectName[]) {
  const at = (size: number) => ({
    label: label.replace('#', size.toLocaleString('en')),
    setup: setup?.(size),
    subjects,
  });
  return [
    { id, ...at(size) },
    { id: `${id}-10x`, usual: id, ...at(size * 10) },
  ];
}

export const COMMAND_TOOLS = 50;
const longHistory = (size: number) => jobs.loop({ messages: size + 1, tokens: size });

export const WIDE_ROWS: Row[] = [
  ...wide('hub', '# servers: connect, list, close', 50, jobs.manyServers),
  ...wide('history', 'a history of # messages, as many tokens', 200, longHistory, WITH_LOOP),
  ...wide('arguments', 'arguments of # rows', 1000, jobs.largeArguments),
  ...wide('cache', 'cache hit of # rows', 100, jobs.cacheHit, ['ours']),
  ...wide('oauth', '# OAuth-protected calls at once', 10, jobs.protectedCalls),
  ...wide('command', 'the command, from start to a list of # tools', COMMAND_TOOLS, undefined, ['ours']),
];

export const ROWS = [...MAIN_ROWS, ...WIDE_ROWS];
