import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { root } from '../../scripts/toolchain.mjs';
import { bundle, type Bundle } from '../bundle.ts';
import { perSubject, playerSource, subjectSource, type Runtime } from './runtime.ts';

async function save(folder: string, files: Bundle): Promise<void> {
  await rm(folder, { recursive: true, force: true });
  await mkdir(folder, { recursive: true });
  for (const [name, contents] of files) await writeFile(path.join(folder, name), contents);
}

export async function open(): Promise<Runtime> {
  const player = await bundle(playerSource('process.argv[2]'), 'browser', { external: ['./subject/main.js'] });
  const install = perSubject(async (subject) => {
    const folder = path.join(root, 'target/bench', subject);
    await save(folder, player);
    // The peers' browser builds are the smaller ones, and so start sooner.
    await save(
      path.join(folder, 'subject'),
      await bundle(subjectSource(subject), subject === 'ours' ? 'node' : 'browser'),
    );
    return folder;
  });
  return {
    label: `Node ${process.versions.node}`,
    async launch(subject, control) {
      const child = spawn(process.execPath, ['main.js', control], { cwd: await install(subject), stdio: 'inherit' });
      const exited = once(child, 'exit');
      return () => (child.kill(), exited);
    },
  };
}
