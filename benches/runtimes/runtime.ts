import type { Contender } from '../rows.ts';

export interface Runtime {
  /** Its name and version. */
  label: string;
  /** Whether its clock stands still while code runs, so that it has to be timed from outside. */
  hasFrozenClock?: boolean;
  /** Starts a new process that takes its orders from `control`, and gives the function that ends it. */
  launch(subject: Contender, control: string, isCold: boolean): Promise<() => Promise<unknown>>;
  close?(): Promise<void>;
}

export const subjectSource = (subject: Contender) => `export * from './subjects/${subject}.ts'`;

/** The player as a program. It imports the client from a bundle of its own, when it is told to. */
export const playerSource = (control: string) =>
  `import { play } from './work/player.ts'; play(${control}, () => import('./subject/main.js'))`;

/** Makes `make` run once for each subject. */
export function perSubject<T>(make: (subject: Contender) => T): (subject: Contender) => T {
  const made = new Map<Contender, T>();
  return (subject) => made.get(subject) ?? made.set(subject, make(subject)).get(subject)!;
}
