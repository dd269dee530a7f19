// The page with no network, its updates, and its promise that nothing leaves the machine.
import assert from 'node:assert/strict';
import { appendFile, cp, mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { after, before, test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { launchChromium, modelsFolder, serve, serveSite, siteFolder } from './harness.mjs';
import { assertMatchesTensorFlow } from './reference.mjs';
import { button, download, downloadLink, drop, open, outcomeOf, sample } from './steps.mjs';

let browser, scratch;
before(
  async () => ([browser, scratch] = await Promise.all([launchChromium(), mkdtemp(path.join(tmpdir(), 'pb2onnx-'))])),
);
after(() => Promise.all([browser.close(), rm(scratch, { recursive: true })]));

async function visitOnce(address) {
  const page = await open(browser, address, { serviceWorkers: 'allow' });
  await page.getByText('Ready to work offline').waitFor();
  return page;
}

async function assertDrawsRewrite(page) {
  await button(page, /^Dilated convolutions/).click();
  await button(page, /aspp3.*6×6/).click();
  await page.getByRole('img', { name: /^Before/ }).waitFor();
}

/** Uses a sample, the worker, the WebAssembly and the layout library. */
async function assertWorks(page) {
  await button(page, 'Image segmenter').click();
  await assertMatchesTensorFlow('atrous_segmenter', (await download(page)).bytes);
  await assertDrawsRewrite(page);
  assert.deepEqual(page.faults, []);
}

async function assertTakesKeras(page) {
  for (const file of ['digit_reader.h5', 'digit_reader.keras']) {
    assert.ok((await outcomeOf(page, () => drop(page, sample(file)))).report);
    await assertMatchesTensorFlow('digit_reader', (await download(page)).bytes);
  }
}

test('converting makes no request, and the browser would refuse one to another site', async (t) => {
  const [site, other] = await Promise.all([serveSite(), serve({ '/': '<p>' }, { cors: true })]);
  t.after(() => [site, other].forEach(({ stop }) => stop()));
  const page = await open(browser, site.address, { serviceWorkers: 'block' });
  await page.waitForLoadState('networkidle');
  const loaded = await page.evaluate(() => performance.getEntriesByType('resource').map(({ name }) => name));
  assert.deepEqual(
    loaded.filter((address) => !address.startsWith(site.address)),
    [],
  );

  const requests = [];
  page.context().on('request', (request) => request.url().startsWith('blob:') || requests.push(request.url()));
  site.requests.length = 0;
  await drop(page, sample('atrous_segmenter.pb'));
  await download(page);
  assert.deepEqual([...requests, ...site.requests], []);
  assert.deepEqual(
    loaded.filter((address) => address.includes('hdf5')),
    [],
  );

  await assert.rejects(page.evaluate((address) => fetch(address), other.origin));
  assert.deepEqual(other.requests, []);
});

test('after one visit the page works with its server stopped, and can be installed', async (t) => {
  const site = await serveSite();
  t.after(site.stop);
  const page = await visitOnce(site.address);
  const session = await page.context().newCDPSession(page);
  const { installabilityErrors } = await session.send('Page.getInstallabilityErrors');
  assert.deepEqual(
    installabilityErrors.filter(({ errorId }) => errorId !== 'in-incognito'),
    [],
  );
  assert.deepEqual((await session.send('Page.getAppManifest')).errors, []);
  site.stop();
  await page.reload();
  await assertWorks(page);
  await assertTakesKeras(page);
  await page.getByRole('link', { name: 'Save this page as one file' }).click();
  await page.getByText('It needs a connection the first time').waitFor();
});

test("the site's later files are kept once loaded, and a user's model never is", async (t) => {
  const site = await serveSite({ '/some/path/models/': modelsFolder });
  t.after(site.stop);
  const page = await visitOnce(site.address);
  const isKept = (file) => page.evaluate(async (address) => Boolean(await caches.match(address)), file);
  assert.equal(await isKept('pb2onnx.html'), false);
  for (const file of ['pb2onnx.html', 'models/atrous_segmenter.pb']) {
    assert.ok(await page.evaluate(async (address) => (await (await fetch(address)).blob()).size, file));
  }
  site.stop();
  assert.ok(await page.evaluate(async () => (await fetch('pb2onnx.html')).ok));
  assert.equal(await isKept('models/atrous_segmenter.pb'), false);
});

test('an open page keeps its version, the next visit gets the new one, and old ones go', async (t) => {
  const folder = path.join(scratch, 'site');
  await cp(siteFolder, folder, { recursive: true });
  const site = await serve({ '/': folder });
  t.after(site.stop);
  const page = await visitOnce(site.origin);
  const publish = async (version, edit = (script) => script) => {
    const script = path.join(folder, 'service-worker.js');
    await writeFile(script, edit(await readFile(script, 'utf8')).replace(/version:"[^"]+"/, `version:"${version}"`));
    await appendFile(path.join(folder, 'index.html'), `<p>Edition ${version}</p>`);
    await page.evaluate(async () => void (await (await navigator.serviceWorker.ready).update()));
    await page.getByText('A new version is ready').waitFor();
  };

  // The second edition lacks the layout library, which the first has not loaded yet.
  const library = (await readdir(path.join(folder, 'assets'))).find((name) => name.startsWith('graph-'));
  await rm(path.join(folder, 'assets', library));
  await outcomeOf(page, () => button(page, 'Image segmenter').click());
  await publish('two', (script) => script.replace(`"assets/${library}",`, ''));
  assert.ok(await downloadLink(page).isVisible());
  await assertDrawsRewrite(page);
  await button(page, 'Reload').click();
  await page.getByText('Edition two').waitFor();

  await page.getByText('Ready to work offline').waitFor();
  await publish('three');
  site.stop();
  await page.reload();
  await page.getByText('Edition three').waitFor();
  // The page that was reloaded may still count as open, and then the next visit tidies up.
  const keptVersions = async () => (await page.evaluate(() => caches.keys())).map((name) => name.split(' ')[2]);
  for (let visit = 0; visit < 20 && (await keptVersions()).length > 1; visit++) {
    await page.reload();
    await page.getByText('Ready to work offline').waitFor();
  }
  assert.deepEqual(await keptVersions(), ['three']);
});

test('the single file works alone, from the disk', async () => {
  const file = path.join(scratch, 'alone.html');
  await cp(path.join(siteFolder, 'pb2onnx.html'), file);
  const page = await open(browser, pathToFileURL(file).href, { offline: true });
  await assertWorks(page);
  await assertTakesKeras(page);
});

test('the single file opens on a host that redirects .html, and once fetched is saved offline', async (t) => {
  const file = await readFile(path.join(siteFolder, 'pb2onnx.html'));
  const site = await serveSite({
    '/some/path/pb2onnx.html': (_, response) => response.writeHead(308, { Location: 'pb2onnx' }).end(),
    '/some/path/pb2onnx-converter.js': (_, response) => response.end(),
    '/some/path/pb2onnx': (_, response) => response.writeHead(200, { 'Content-Type': 'text/html' }).end(file),
  });
  t.after(site.stop);
  const page = await visitOnce(site.address);
  await page.goto(`${site.address}pb2onnx.html`);
  await button(page, 'Choose files').waitFor();
  site.stop();
  await page.goto(site.address);
  const { bytes } = await download(page, page.getByRole('link', { name: 'Save this page as one file' }));
  assert.ok(bytes.equals(file));
});

test('an update that is already waiting is told of', async (t) => {
  const site = await serveSite();
  t.after(site.stop);
  const page = await visitOnce(site.address);
  assert.equal(await page.getByText('A new version is ready').isVisible(), false);
  // No page can hold a worker back that skips its wait, so the browser is made to say that one is waiting.
  await page.addInitScript(() => Object.defineProperty(ServiceWorkerRegistration.prototype, 'waiting', { value: {} }));
  await page.reload();
  await page.getByText('A new version is ready').waitFor();
});
