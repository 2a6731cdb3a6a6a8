import { createRequire } from 'node:module';
import { Miniflare, convertV4MiniflareOptions } from 'miniflare';
import { bundle } from '../bundle.ts';
import type { Contender } from '../rows.ts';
import { perSubject, type Runtime } from './runtime.ts';

const COMPATIBILITY_DATE = '2026-01-01';
const imports = (subject: Contender) => `
  import * as subject from './subjects/${subject}.ts';
  import { firstCall } from './work/jobs.ts';
  import { play, stageFor } from './work/player.ts';`;

const warmWorker = (subject: Contender) => `${imports(subject)}
  export default { fetch: async (request) => play(await request.text(), async () => subject) };`;

const coldWorker = (subject: Contender) => `${imports(subject)}
  export default {
    async fetch(request) {
      await firstCall(stageFor(subject, (await request.text()) || undefined));
      return new Response();
    },
  };`;

// workerd compiles a Worker's modules before its first request. To time that too, this one loads another when told to.
const LOADER = `
  import { play } from './work/player.ts';
  export default {
    async fetch(request, { LOADER, COMPATIBILITY_DATE: compatibilityDate, ...modules }) {
      const visit = async (id, modules, body) => {
        const worker = LOADER.get(id, () => ({ compatibilityDate, mainModule: 'main.js', modules }));
        await worker.getEntrypoint().fetch('http://worker', { method: 'POST', body });
      };
      await visit('first', { 'main.js': 'export default { fetch: () => new Response() }' });
      for (const [name, { wasm }] of Object.entries(modules)) if (wasm) modules[name] = { wasm: new Uint8Array(wasm).buffer };
      return play(await request.text(), undefined, (origin) => visit('timed', modules, origin));
    },
  };`;

export async function open(): Promise<Runtime> {
  const isWasm = (name: string) => name.endsWith('.wasm');
  const text = (bytes: Uint8Array) => new TextDecoder().decode(bytes);
  const warmBundle = perSubject((subject) => bundle(warmWorker(subject), 'workerd'));
  // Only the chunks that a first call needs are kept, since workerd would compile the lazy ones too.
  const external = ['ai', '@ai-sdk/openai-compatible', '@modelcontextprotocol/client/validators/ajv'];
  const coldBundle = perSubject((subject) => bundle(coldWorker(subject), 'workerd', { external }));
  const loader = await bundle(LOADER, 'workerd', { external });
  return {
    label: `workerd ${createRequire(import.meta.url)('workerd/package.json').version}`,
    hasFrozenClock: true,
    async launch(subject, control, isCold) {
      const modules = [...(isCold ? loader : await warmBundle(subject))]
        .sort(([left], [right]) => Number(right === 'main.js') - Number(left === 'main.js'))
        .map(([name, bytes]) =>
          isWasm(name)
            ? { type: 'CompiledWasm' as const, path: name, contents: new Uint8Array(bytes) }
            : { type: 'ESModule' as const, path: name, contents: text(bytes) },
        );
      const toLoad = [...(isCold ? await coldBundle(subject) : [])].map(([name, bytes]) => {
        return [name, isWasm(name) ? { wasm: [...bytes] } : text(bytes)];
      });
      const options = convertV4MiniflareOptions({
        host: '127.0.0.1',
        cf: false,
        telemetry: { enabled: false },
        compatibilityDate: COMPATIBILITY_DATE,
        modules,
        bindings: { COMPATIBILITY_DATE, ...Object.fromEntries(toLoad) },
        workerLoaders: { LOADER: {} },
      });
      const miniflare = new Miniflare(options);
      // The request lasts until the process is ended, and fails then.
      void fetch(await miniflare.ready, { method: 'POST', body: control }).catch(() => {});
      return () => miniflare.dispose();
    },
  };
}
