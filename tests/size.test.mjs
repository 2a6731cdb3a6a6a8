import assert from 'node:assert/strict';
import { test } from 'node:test';
import { DOWNLOADS, KB, weigh } from '../benches/sizes.ts';

// A Worker imports the module as a file, so gzip packs it and not Zopfli. That puts `/core` over its target there.
const WORKERD_CORE_BUDGET = 49 * KB;

for (const download of DOWNLOADS.filter(({ target }) => target)) {
  for (const condition of ['browser', 'workerd']) {
    const budget = condition === 'workerd' && download.source.includes('/core') ? WORKERD_CORE_BUDGET : download.target;
    test(`${download.label} stays within ${budget / KB} KB, bundled for ${condition}`, async (t) => {
      const bytes = await weigh(download, condition);
      t.diagnostic(`${bytes} bytes`);
      assert.ok(bytes <= budget, `It is ${bytes} bytes gzipped.`);
    });
  }
}
