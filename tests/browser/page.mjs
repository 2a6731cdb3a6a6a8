// One Chromium for a test file, and a fresh page, with connections of its own, for each test.
import { after } from 'node:test';
import { launchChromium, servePackage } from '../support/browser.mjs';

const browser = await launchChromium();
after(() => browser.close());

/** A page whose global `mcp` is the package's `entry`, and whose `failure(promise)` gives a rejection as plain data. */
export async function openPage(context, { entry = 'index.browser', ...served } = {}) {
  const site = await servePackage(served);
  const page = await browser.newPage();
  context.after(() => page.close().then(site.close));
  await page.goto(site.url);
  await page.evaluate(async (entry) => {
    globalThis.mcp = await import(`/pkg/${entry}.js`);
    globalThis.failure = (promise) =>
      promise.then(
        () => ({ message: 'It did not fail.' }),
        (error) => ({ ...error, message: error.message }),
      );
  }, entry);
  return page;
}
