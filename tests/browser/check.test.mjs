// "Check this model" in the page.
import assert from 'node:assert/strict';
import { after, before, test } from 'node:test';
import { launchChromium, serveSite } from './harness.mjs';
import { button, downloadLink, open } from './steps.mjs';

let browser;
before(async () => (browser = await launchChromium()));
after(() => browser.close());

const isRuntime = ({ url }) => /check-worker|ort-wasm/.test(url);

test('the runtimes load only for a check, which takes sizes and pictures, can be cancelled, and then works offline', async (t) => {
  const site = await serveSite();
  t.after(site.stop);
  const page = await open(browser, site.address, { serviceWorkers: 'allow' });
  page.setDefaultTimeout(90_000);
  await page.getByText('Ready to work offline').waitFor();
  const picture = await page.screenshot({ clip: { x: 0, y: 0, width: 60, height: 40 } });
  const panel = page.getByRole('group', { name: 'Check this model' });
  await button(page, 'Image segmenter').click();
  await downloadLink(page).waitFor();
  assert.deepEqual(site.requests.filter(isRuntime), []);

  await button(page, 'Check this model').click();
  await panel.getByText('Every output agrees with TensorFlow.js in 2 runs').waitFor();
  await panel.getByRole('img', { name: /^probabilities:0/ }).waitFor();
  assert.equal(new Set(site.requests.filter(isRuntime).map(({ url }) => url)).size, 2);

  await panel.getByLabel(/Size/).first().fill('900');
  await button(panel, 'Check again').click();
  await button(panel, 'Cancel').click();
  await panel.getByLabel(/Your own/).setInputFiles({ name: 'picture.png', mimeType: 'image/png', buffer: picture });
  site.stop();
  await button(panel, 'Check again').click();
  await panel.getByText(/ms for 1×40×60×3/).waitFor();
  assert.deepEqual(page.faults, []);
});
