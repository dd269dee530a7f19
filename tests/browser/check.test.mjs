// "Check this model" in the page.
import assert from 'node:assert/strict';
import { cp, mkdtemp, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { after, before, test } from 'node:test';
import { node, placeholder } from '../node/support.mjs';
import { launchChromium, serve, serveSite, siteFolder } from './harness.mjs';
import { button, downloadLink, open, outcomeOf, pick } from './steps.mjs';

let browser;
before(async () => (browser = await launchChromium()));
after(() => browser.close());

const isRuntime = ({ url }) => /check-worker|ort-wasm/.test(url);

test('the runtimes load only for a check, which takes sizes and pictures, can be cancelled, and then works offline, after an update too', async (t) => {
  const folder = await mkdtemp(path.join(tmpdir(), 'pb2onnx-'));
  await cp(siteFolder, folder, { recursive: true });
  const site = await serve({ '/': folder });
  t.after(() => (site.stop(), rm(folder, { recursive: true })));
  const page = await open(browser, site.origin, { serviceWorkers: 'allow' });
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

  await panel.getByLabel(/Size/).first().fill('4000');
  await button(panel, 'Check again').click();
  await panel.locator('progress[value]').waitFor();
  await button(panel, 'Cancel').click();

  // The new version has another script for the check's worker, which nothing has asked for yet.
  const worker = path.basename(site.requests.find(({ url }) => url.includes('check-worker')).url);
  const renamed = 'check-worker-AAAAAAAA.js';
  await rename(path.join(folder, 'assets', worker), path.join(folder, 'assets', renamed));
  const script = path.join(folder, 'service-worker.js');
  await writeFile(script, (await readFile(script, 'utf8')).replace(worker, renamed));
  await page.evaluate(async () => void (await (await navigator.serviceWorker.ready).update()));
  await page.getByText('A new version is ready').waitFor();
  site.stop();
  const newest = await page.evaluate(async () => {
    const cache = await caches.open((await caches.keys()).at(-1));
    return (await cache.keys()).map(({ url }) => url).join();
  });
  for (const part of [renamed, 'ort-wasm', 'tfjs-backend-wasm', '/panel-']) assert.ok(newest.includes(part), part);

  await panel.getByLabel(/Your own/).setInputFiles({ name: 'picture.png', mimeType: 'image/png', buffer: picture });
  await button(panel, 'Check again').click();
  await panel.getByText(/ms for 1×40×60×3/).waitFor();
  assert.deepEqual(page.faults, []);
});

test('a runtime that does not download is told of at once, and narrowed weights are no fault', async (t) => {
  const site = await serveSite();
  t.after(site.stop);
  const page = await open(browser, site.address);
  page.setDefaultTimeout(90_000);
  const panel = page.getByRole('group', { name: 'Check this model' });
  await page.context().route('**/ort-wasm*', (route) => route.abort());
  await button(page, 'Image segmenter').click();
  await button(page, 'Check this model').click();
  await panel.getByText('which did not load. Check the connection, and try again.').waitFor();
  await page.context().unrouteAll();

  await button(page, 'Options').click();
  await page.getByRole('combobox', { name: 'Weights' }).selectOption('float16');
  await outcomeOf(page, () => button(page, 'Convert again').click());
  await button(page, 'Check this model').click();
  await panel.getByText(/^Agrees\. .*float16 weights, which move them by up to/).waitFor();
});

test('a picture suits an input whose channels are unknown', async (t) => {
  const site = await serveSite();
  t.after(site.stop);
  const page = await open(browser, site.address);
  page.setDefaultTimeout(90_000);
  const picture = await page.screenshot({ clip: { x: 0, y: 0, width: 60, height: 40 } });
  const graph = placeholder('x', -1, -1, -1, -1) + node('y', 'Tanh', 'x');
  await pick(page, { name: 'm.pbtxt', mimeType: '', buffer: Buffer.from(graph) });
  await button(page, 'Check this model').click();
  await page
    .getByLabel(/Your own.*or a picture/)
    .setInputFiles({ name: 'a.png', mimeType: 'image/png', buffer: picture });
  await button(page, 'Check again').click();
  await page.getByText(/ms for 1×40×60×3/).waitFor();
});
