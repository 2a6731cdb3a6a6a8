// Takes the timings: each client in a process of its own, one at a time, in turns.
import { execFileSync } from 'node:child_process';
import type { ServerResponse } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { SUBJECTS, type Row, type Contender, type SubjectName } from './rows.ts';
import type { Runtime } from './runtimes/runtime.ts';
import { listenPatiently } from './work/http.ts';
import type { Order, Report } from './work/player.ts';

/** The median milliseconds of one piece of work. */
export type Times = Partial<Record<SubjectName, number>>;

const ROUNDS = 7;
const WARM_UP_MS = 150;
/** A new process has its optimising compiler still to run. */
const FIRST_WARM_UP_MS = 750;
const BATCH_MS = 30;
const PATIENCE_MS = 120_000;

interface Player {
  /** Gives the milliseconds that the order took. */
  order(order: Order): Promise<number>;
  close(): Promise<void>;
}

const median = (values: number[]) => values.toSorted((left, right) => left - right)[values.length >> 1]!;
const subjectsOf = (row: Row): Contender[] => [
  ...(row.subjects ?? (Object.keys(SUBJECTS) as SubjectName[])),
  ...(row.target?.orFloor ? ['streaming-floor' as const] : []),
];

async function startPlayer(runtime: Runtime, subject: Contender, isCold: boolean): Promise<Player> {
  let waiting: ServerResponse;
  let deliver: (report: Report) => void;
  const control = await listenPatiently(async (request, response) => {
    waiting = response.setHeader('access-control-allow-origin', '*');
    deliver((await json(request)) as Report);
  });
  const nextReport = () =>
    new Promise<Report>((resolve) => {
      deliver = resolve;
      void sleep(PATIENCE_MS, { error: 'No answer.' }, { ref: false }).then(resolve);
    });
  const [, stop] = await Promise.all([nextReport(), runtime.launch(subject, control.url, isCold)]);
  let roundTripMs = 0;
  async function order(order: Order) {
    const [report, began] = [nextReport(), performance.now()];
    waiting.end(JSON.stringify(order));
    const { ms, error } = await report;
    if (error) throw new Error(`${subject} in ${runtime.label}, on ${JSON.stringify(order)}: ${error}`);
    return runtime.hasFrozenClock ? performance.now() - began - roundTripMs : ms!;
  }
  if (runtime.hasFrozenClock) {
    const idle = [];
    while (idle.length < 3 * ROUNDS) idle.push(await order({ type: 'run', times: 0 }));
    // The least, so that a slow moment here can't make later work look free.
    roundTripMs = Math.min(...idle);
  }
  return { order, close: () => stop().then(control.close) };
}

/** Each round starts with the next subject, so that none always follows the same one. */
async function inTurns(subjects: Contender[], sample: (subject: Contender) => Promise<number>): Promise<Times> {
  const samples = subjects.map((): number[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (let turn = 0; turn < subjects.length; turn++) {
      const index = (round + turn) % subjects.length;
      samples[index]!.push(await sample(subjects[index]!));
    }
  }
  const { 'streaming-floor': streaming, ...times } = Object.fromEntries(
    subjects.map((subject, index) => [subject, median(samples[index]!)]),
  );
  return streaming ? { ...times, floor: Math.min(streaming, times.floor!) } : times;
}

/** Runs the job until it is warm, and gives how many runs fill a batch. */
async function warmUp(player: Player, forMs: number): Promise<number> {
  let times = 1;
  for (let [spent, batches] = [0, 0]; spent < forMs || batches < 2; batches++) {
    const ms = Math.max(await player.order({ type: 'run', times }), 0.1);
    spent += ms;
    times = Math.min(times * 10, Math.ceil((times * BATCH_MS) / ms));
  }
  return times;
}

/** The processes of one runtime on one network. `origin` is that of the loopback servers, if they are to be used. */
export function openBench(runtime: Runtime, origin: string | undefined) {
  const players = new Map<Contender, Player>();

  async function coldStart(subject: Contender) {
    const player = await startPlayer(runtime, subject, true);
    try {
      await player.order({ type: 'warm-platform', origin });
      return await player.order({ type: 'start', origin });
    } finally {
      await player.close();
    }
  }

  async function measure(row: Row): Promise<Times> {
    const subjects = subjectsOf(row);
    if (!row.setup) return inTurns(subjects, coldStart);
    const batches = new Map<Contender, number>();
    for (const subject of subjects) {
      const isNew = !players.has(subject);
      if (isNew) players.set(subject, await startPlayer(runtime, subject, false));
      await players.get(subject)!.order({ type: 'set-up', row: row.id, origin });
      batches.set(subject, await warmUp(players.get(subject)!, isNew ? FIRST_WARM_UP_MS : WARM_UP_MS));
    }
    const medians = await inTurns(subjects, async (subject) => {
      const times = batches.get(subject)!;
      return (await players.get(subject)!.order({ type: 'run', times })) / times;
    });
    for (const subject of subjects) await players.get(subject)!.order({ type: 'finish' });
    return medians;
  }

  return { measure, close: () => Promise.all([...players.values()].map((player) => player.close())) };
}

/** From the start of the command's process to its end. */
export function measureCommand(command: string, origin: string, tools: number): Promise<Times> {
  return inTurns(['ours'], async () => {
    const began = performance.now();
    const output = execFileSync(command, ['--server', `${origin}/mcp?modern&tools=${tools}`, '--json', 'tools']);
    const ms = performance.now() - began;
    if (JSON.parse(String(output)).length !== tools) throw new Error('The command listed the wrong tools.');
    return ms;
  });
}
