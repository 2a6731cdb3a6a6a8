// Bundles as an application would, for timing and for weighing alike.
import path from 'node:path';
import { build, type BuildOptions } from 'esbuild';

/** Files by name. The entry is `main.js`, and the others are lazy chunks or modules. */
export type Bundle = Map<string, Uint8Array>;
export type Condition = 'node' | 'browser' | 'workerd';

const CONDITIONS: Record<Condition, BuildOptions> = {
  node: { platform: 'node' },
  browser: { platform: 'browser' },
  workerd: { platform: 'browser', conditions: ['workerd', 'worker'] },
};

/** Imports in `source` are relative to this folder. */
export async function bundle(source: string, condition: Condition, options?: BuildOptions): Promise<Bundle> {
  const { outputFiles } = await build({
    stdin: { contents: source, resolveDir: import.meta.dirname },
    entryNames: 'main',
    outdir: 'unwritten',
    bundle: true,
    splitting: true,
    minify: true,
    format: 'esm',
    legalComments: 'none',
    logLevel: 'error',
    loader: { '.wasm': 'copy' },
    ...CONDITIONS[condition],
    ...options,
    write: false,
  });
  return new Map(outputFiles.map((file) => [path.basename(file.path), file.contents]));
}
