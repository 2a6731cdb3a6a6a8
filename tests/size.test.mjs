import assert from 'node:assert/strict';
import { test } from 'node:test';
import { DOWNLOADS, weigh } from '../benches/sizes.ts';

for (const download of DOWNLOADS.filter(({ budget }) => budget)) {
  for (const condition of ['browser', 'workerd']) {
    test(`${download.label} stays within its budget, bundled for ${condition}`, async (t) => {
      const bytes = await weigh(download, condition);
      t.diagnostic(`${bytes} of ${download.budget} bytes`);
      assert.ok(bytes <= download.budget, `It is ${bytes} bytes gzipped, and the budget is ${download.budget}.`);
    });
  }
}
