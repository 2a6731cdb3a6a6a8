// Reads how much memory the package holds. Import it before the first `connect`, so that it sees the instance made.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

setFlagsFromString('--expose-gc');
const collectGarbage = runInNewContext('gc');

let ours;
let highestSlot = 0;

/** Wasm holds JavaScript values in slots that are reused, so a leak shows in the handles that `copy` gives. */
function watchingSlots(imports) {
  const watched = (copy) => (source) => {
    const handle = copy(source);
    highestSlot = Math.max(highestSlot, handle >> 3);
    return handle;
  };
  const watch = ([name, module]) => [name, module.copy ? { ...module, copy: watched(module.copy) } : module];
  return Object.fromEntries(Object.entries(imports ?? {}).map(watch));
}

WebAssembly.Instance = new Proxy(WebAssembly.Instance, {
  construct(Instance, [module, imports]) {
    const instance = new Instance(module, watchingSlots(imports));
    // Node's `fetch` has a module of its own.
    if (!instance.exports.llhttp_init) ours = instance.exports;
    return instance;
  },
});

export const wasmBytes = () => ours.memory.buffer.byteLength;

/** `references` is the size of the table through which wasm holds JavaScript values. */
export async function memoryInUse() {
  // Finalizers run between collections, and what they let go of is freed by the next.
  for (let round = 0; round < 4; round++) {
    collectGarbage();
    await sleep(30);
  }
  assert.ok(highestSlot > 0, 'No handle was seen.');
  return { wasm: wasmBytes(), references: highestSlot, heap: process.memoryUsage().heapUsed };
}

/** Holds the memory in use against `before`, and gives the figures. `slack` is in the units of each. */
export async function assertFlat(before, slack) {
  const after = await memoryInUse();
  const figures = Object.keys(after).map((kind) => `${kind} ${before[kind]} to ${after[kind]}`);
  for (const kind in after) assert.ok(after[kind] <= before[kind] + (slack[kind] ?? 0), `${kind} grew: ${figures}`);
  return figures.join(', ');
}
