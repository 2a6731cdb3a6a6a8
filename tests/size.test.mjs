import assert from 'node:assert/strict';
import { test } from 'node:test';
import { DOWNLOADS, KB, weigh } from '../benches/sizes.ts';

// Neither entry meets its target yet (docs/performance.md). These budgets are just above today's sizes, so that
// nothing grows unnoticed. Lower them as the entries shrink. A Worker gets the module gzipped, not by Zopfli.
const BUDGETS_KB = {
  [`export * from 'mcp-wasm-client'`]: { browser: 178, workerd: 182 },
  [`export * from 'mcp-wasm-client/core'`]: { browser: 71, workerd: 72 },
};

for (const download of DOWNLOADS.filter(({ target }) => target)) {
  for (const [condition, budget] of Object.entries(BUDGETS_KB[download.source])) {
    test(`${download.label} stays within ${budget} KB, bundled for ${condition}`, async (t) => {
      const bytes = await weigh(download, condition);
      t.diagnostic(`${bytes} bytes; the target is ${download.target}`);
      assert.ok(bytes <= budget * KB, `It is ${bytes} bytes gzipped.`);
    });
  }
}
