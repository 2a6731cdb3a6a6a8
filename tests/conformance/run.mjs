// Runs the official conformance suite's client scenarios, each in a process of its own.
// `--native` runs them through the native build, and any other argument keeps the scenarios whose name contains it.
import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import path from 'node:path';
import { root } from '../../scripts/toolchain.mjs';

const suite = path.join(root, 'node_modules/@modelcontextprotocol/conformance');
const flags = process.argv.slice(2).filter((argument) => argument.startsWith('--'));
const filters = process.argv.slice(2).filter((argument) => !flags.includes(argument));

/** The scenarios that the suite's own file requires of a client. */
function required(revision) {
  const list = readFileSync(path.join(suite, 'requirements', `${revision}.yaml`), 'utf8').match(
    /^client:\n((?:[ #].*\n|\n)+)/m,
  )[1];
  return [...list.matchAll(/^ +- (\S+)/gm)].map(([, name]) => ({ group: `required by ${revision}`, name, revision }));
}

const EXTENSIONS = [
  'client-credentials-jwt',
  'client-credentials-basic',
  'enterprise-managed-authorization',
  'dpop',
  'dpop-nonce',
  'wif-jwt-bearer',
];
const scenarios = [
  ...required('2025-11-25'),
  ...required('2026-07-28'),
  ...[
    ...EXTENSIONS.map((name) => `auth/${name}`),
    'auth/2025-03-26-oauth-metadata-backcompat',
    'auth/2025-03-26-oauth-endpoint-fallback',
    'json-schema-2020-12-preservation',
  ].map((name) => ({ group: 'extensions and others', name })),
].filter(({ name }) => filters.length === 0 || filters.some((filter) => name.includes(filter)));

function run({ name, revision }) {
  const command = ['node tests/conformance/driver.mjs', ...flags].join(' ');
  const options = ['--command', command, '--scenario', name, ...(revision ? ['--spec-version', revision] : [])];
  return new Promise((resolve) =>
    execFile(
      process.execPath,
      [path.join(suite, 'dist/index.js'), 'client', ...options],
      { cwd: root },
      (error, out, log) => {
        // A scenario that was skipped, or that checked nothing, has not passed.
        const checks = log.match(/^Passed: ([1-9]\d*)\/\1, 0 failed, 0 warnings$/m)?.[1];
        resolve({ hasPassed: !error && Boolean(checks), checks, output: out + log });
      },
    ),
  );
}

const results = [];
const queue = scenarios.values();
async function work() {
  for (const scenario of queue) {
    const { hasPassed, checks, output } = await run(scenario);
    const title = [scenario.name, scenario.revision].filter(Boolean).join(' at ');
    console.log(hasPassed ? `pass  ${title} (${checks} checks)` : `FAIL  ${title}\n${output}`);
    results.push({ ...scenario, hasPassed });
  }
}
// One scenario measures a delay, so the machine is not filled.
await Promise.all(Array.from({ length: Math.min(4, Math.ceil(availableParallelism() / 2)) }, work));

const passed = (some) => some.filter(({ hasPassed }) => hasPassed).length;
for (const [group, some] of Map.groupBy(results, ({ group }) => group))
  console.log(`${group}: ${passed(some)} of ${some.length}`);
console.log(`${passed(results)} passed, ${results.length - passed(results)} failed`);
process.exitCode = results.length > 0 && passed(results) === results.length ? 0 : 1;
