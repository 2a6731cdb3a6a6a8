// Measures the native client beside rmcp and a bare pipe: node benches/native/run.mjs [rounds]
import { cpus, loadavg } from 'node:os';
import path from 'node:path';
import { ensureRust, run } from '../../scripts/toolchain.mjs';

const rounds = Number(process.argv[2] ?? 7);
const target = path.join(import.meta.dirname, 'target');

/** Each row's label, program and executor. */
const CONTENDERS = [
  ['bare pipe, no MCP client', 'bare', 'none'],
  ['this crate', 'ours', 'futures'],
  ['rmcp, multi-thread tokio', 'rmcp', 'multi-thread'],
  ['rmcp, current-thread tokio', 'rmcp', 'current-thread'],
];

/** Each column's heading, workload, figure and decimals. */
const COLUMNS = /** @type {const} */ ([
  ['calls/s, one at a time', 'serial', 'value', 0],
  ['calls/s, 100 at once', 'parallel', 'value', 0],
  ['10 MB result, ms', 'large', 'value', 1],
  ['start to first result, ms', 'start', 'value', 2],
  ['peak MB, 100 at once', 'parallel', 'peak_mb', 1],
  ['peak MB, 10 MB result', 'large', 'peak_mb', 1],
]);

const median = (/** @type {number[]} */ values) => values.toSorted((a, b) => a - b)[values.length >> 1];

ensureRust();
run('cargo', ['build', '--release', '--target-dir', target], { cwd: import.meta.dirname });

const load = loadavg()[0]?.toFixed(1);
/** @type {{ label?: string, workload: string, value: number, peak_mb: number }[]} */
const samples = [];
// Contenders take turns within each round, so that a busy moment costs them all alike.
for (let round = 0; round < rounds; round++) {
  for (const workload of new Set(COLUMNS.map((column) => column[1]))) {
    for (const [label, program = '', executor = ''] of CONTENDERS) {
      const printed = run(path.join(target, 'release', program), [workload, executor], {
        stdio: ['ignore', 'pipe', 'inherit'],
      });
      samples.push({ label, workload, ...JSON.parse(String(printed)) });
    }
  }
}

console.log(`Medians of ${rounds} rounds on ${cpus().length} × ${cpus()[0]?.model}; load ${load} at the start.\n`);
console.log(`| Client | ${COLUMNS.map(([heading]) => heading).join(' | ')} |\n|---|${'--:|'.repeat(COLUMNS.length)}`);
for (const [label] of CONTENDERS) {
  const cells = COLUMNS.map(([, workload, figure, decimals]) => {
    const own = samples.filter((sample) => sample.label === label && sample.workload === workload);
    return (
      median(own.map((sample) => sample[figure]))?.toLocaleString('en', { maximumFractionDigits: decimals }) ?? '–'
    );
  });
  console.log(`| ${label} | ${cells.join(' | ')} |`);
}
