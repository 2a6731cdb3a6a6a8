// `npm run bench`. docs/performance.md has the method.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { root, run } from '../scripts/toolchain.mjs';
import { chart } from './chart.ts';
import { measureCommand, openBench } from './measure.ts';
import { sizesTable, timesTable, type Section, type Weighed } from './report.ts';
import { COMMAND_TOOLS, MAIN_ROWS, ROWS, WIDE_ROWS, type Row } from './rows.ts';
import type { Runtime } from './runtimes/runtime.ts';
import { DOWNLOADS, weigh } from './sizes.ts';

const CHOICES = {
  runtimes: ['node', 'chromium', 'workerd'],
  networks: ['memory', 'loopback'],
  rows: ['main', 'wide', 'size', ...ROWS.filter((row) => !row.usual).map((row) => row.id)],
};
const USAGE = `Usage: npm run bench -- [options]
${Object.entries(CHOICES)
  .map(([flag, choices]) => `  --${flag.padEnd(10)} some of ${choices}`)
  .join('\n')}
  --command    an mcp-client to time, in place of a fresh release build
  --write      put a whole run's figures into docs/performance.md and its chart`;

function readFlags() {
  const [text, yes] = [{ type: 'string' }, { type: 'boolean' }] as const;
  const { values } = parseArgs({
    options: { runtimes: text, networks: text, rows: text, command: text, write: yes, help: yes },
  });
  const chosen = (flag: keyof typeof CHOICES) => {
    const given = values[flag]?.split(',') ?? CHOICES[flag];
    const unknown = given.find((choice) => !CHOICES[flag].includes(choice));
    if (unknown !== undefined) throw new Error(`--${flag} has no "${unknown}".`);
    if (values.write && values[flag]) throw new Error(`--write needs a whole run, so leave out --${flag}.`);
    return given;
  };
  return { ...values, runtimes: chosen('runtimes'), networks: chosen('networks'), rows: chosen('rows') };
}

function leave(status: number, message: string): never {
  (status ? console.error : console.log)(message);
  process.exit(status);
}

const flags = await Promise.try(readFlags).catch((error) => leave(2, `${error.message}\n${USAGE}`));
if (flags.help) leave(0, USAGE);
const pick = (group: string, rows: Row[]) =>
  rows.filter((row) => flags.rows.includes(group) || flags.rows.includes(row.usual ?? row.id));
const [mainRows, wideRows] = [pick('main', MAIN_ROWS), pick('wide', WIDE_ROWS)];

function buildCommand(): string {
  run('cargo', ['build', '--quiet', '--release', '--features', 'cli', '--bin', 'mcp-client']);
  return path.resolve(root, process.env.CARGO_TARGET_DIR ?? 'target', 'release/mcp-client');
}

const command = wideRows.some((row) => !row.setup) ? (flags.command ?? buildCommand()) : '';
const sections: Section[] = [];
const downloads: Weighed[] = [];
const servers = fork(path.join(import.meta.dirname, 'work/loopback.ts'));
const [origin] = await once(servers, 'message');

async function addSection(title: string, runtime: Runtime, network: string, rows: Row[]) {
  const bench = openBench(runtime, network === 'loopback' ? origin : undefined);
  const section: Section = { title, results: [], hasTargets: network === 'memory' && rows.every((row) => row.target) };
  try {
    for (const row of rows) {
      const times = row.id.startsWith('command')
        ? await measureCommand(command, origin, COMMAND_TOOLS * (row.usual ? 10 : 1))
        : await bench.measure(row);
      section.results.push({ row, times });
    }
  } finally {
    await bench.close();
  }
  if (!rows.length) return;
  sections.push(section);
  console.log(`\n${title}\n\n${timesTable(section)}`);
}

function writeDocs() {
  const file = path.join(root, 'docs/performance.md');
  const { devDependencies } = JSON.parse(readFileSync(path.join(root, 'package.json'), 'utf8'));
  const peers = ['@modelcontextprotocol/client', '@ai-sdk/mcp', 'ai'].map(
    (name) => `\`${name}\` ${devDependencies[name]}`,
  );
  const machine = `${os.availableParallelism()} cores of ${os.cpus()[0]?.model}, ${os.type()} ${os.arch()}`;
  const figures = [
    `Measured by \`npm run bench -- --write\` on ${machine}, beside ${peers.join(', ')}.`,
    `### Download\n\n${sizesTable(downloads)}`,
    ...sections.map((section) => `### ${section.title}\n\n${timesTable(section)}`),
  ].join('\n\n');
  const between = /(?<=<!-- figures -->\n)[^]*(?=<!-- end of figures -->)/;
  const page = readFileSync(file, 'utf8');
  if (!between.test(page)) throw new Error(`${file} has lost its markers.`);
  writeFileSync(
    file,
    page.replace(between, () => `\n${figures}\n\n`),
  );
  mkdirSync(path.join(root, 'docs/images'), { recursive: true });
  writeFileSync(path.join(root, 'docs/images/bench.svg'), chart(sections[0]!, downloads));
}

try {
  if (flags.rows.includes('size')) {
    for (const download of DOWNLOADS) downloads.push({ ...download, bytes: await weigh(download) });
    console.log(sizesTable(downloads));
  }
  for (const name of mainRows.length + wideRows.length ? flags.runtimes : []) {
    const runtime: Runtime = await (await import(`./runtimes/${name}.ts`)).open();
    try {
      for (const network of flags.networks) {
        const title = `${runtime.label}, ${network === 'memory' ? 'in memory' : 'over loopback HTTP'}`;
        await addSection(
          title,
          runtime,
          network,
          mainRows.filter((row) => !row.needsEval || name !== 'workerd'),
        );
        // The wide rows are about growth, which one setting shows.
        if (name === flags.runtimes[0] && network === flags.networks[0]) {
          await addSection(`${title}, at usual and ten times usual size`, runtime, network, wideRows);
        }
      }
    } finally {
      await runtime.close?.();
    }
  }
  if (flags.write) writeDocs();
} finally {
  servers.disconnect();
}
