// The page loses no work, and what it shows of a result works elsewhere.
import assert from 'node:assert/strict';
import { cp, mkdir, readFile, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { describe, test } from 'node:test';
import { Uint8ArrayReader, Uint8ArrayWriter, ZipReader } from '@zip.js/zip.js';
import { root } from './harness.mjs';
import { assertMatchesTensorFlow } from './reference.mjs';
import { button, download, drop, sample, textOf } from './steps.mjs';
import { run, SEGMENTER, SPOTTER_FILES, visit } from './visit.mjs';

const { page, scratch, dropped, clicked, picked, assertDownloads, row } = await visit();

const REFUSED = sample('python_classifier.pb');
const fixture = (name) => path.join(root, 'tests/fixtures/formats', name);
const tab = (name) => button(page, RegExp(`^${name} ?,`));
const tabs = () => page.getByRole('navigation', { name: 'Models' }).locator('[aria-current]').allTextContents();

describe('the list of models', () => {
  test('grows with each drop, and each result can be downloaded or removed, or all downloaded', async () => {
    await drop(page, SEGMENTER, REFUSED, sample('keyword_spotter'));
    await button(page, 'Download keyword_spotter').waitFor();
    await picked('atrous_segmenter.pb', await readFile(fixture('frozen.pb')));
    await button(page, 'Another model').click();
    await button(page, 'Choose files').waitFor();
    assert.equal((await tabs()).length, 4);

    const { bytes } = await download(page, button(page, 'Download keyword_spotter'));
    await assertMatchesTensorFlow('keyword_spotter', bytes);
    await button(page, 'Remove keyword_spotter').click();
    const zip = new ZipReader(
      new Uint8ArrayReader(new Uint8Array((await download(page, button(page, 'Download all'))).bytes)),
    );
    const entries = await zip.getEntries();
    assert.deepEqual(
      entries.map(({ filename }) => filename),
      ['atrous_segmenter.onnx', '2/atrous_segmenter.onnx'],
    );
    await assertMatchesTensorFlow(
      'atrous_segmenter',
      await entries[0].getData(new Uint8ArrayWriter(), { useWebWorkers: false }),
    );
  });

  test('keeps a graph through the wrong variables, and variables until their graph comes', async () => {
    await dropped(sample(SPOTTER_FILES[0]));
    assert.ok((await dropped(fixture('state/variables'))).problems);
    await dropped(sample('keyword_spotter/variables'));
    await assertDownloads('keyword_spotter');
    assert.deepEqual(await tabs(), []);

    await page.reload();
    assert.ok((await dropped(sample('keyword_spotter/variables'))).problems);
    await dropped(sample(SPOTTER_FILES[0]));
    await assertDownloads('keyword_spotter');
    assert.deepEqual(await tabs(), []);
  });

  test('keeps typed options through a look at another model, and through a cut', async () => {
    await dropped(SEGMENTER);
    await dropped(REFUSED);
    await button(page, 'Options').click();
    await page.getByLabel('Opset').selectOption('13');
    await row('Output 1').getByLabel('New name').fill('mine');
    await tab('atrous_segmenter').click();
    await tab(path.parse(REFUSED).name).click();
    assert.equal(await row('Output 1').getByLabel('New name').inputValue(), 'mine');
    const { report } = await clicked('Cut off');
    assert.deepEqual([report.opset, report.outputs[0].name], [13, 'mine']);
  });
});

test('a folder of several models says which was taken, names the download after it, and leads to the others', async () => {
  const zoo = path.join(scratch, 'zoo');
  await cp(sample('keyword_spotter'), path.join(zoo, 'spotter/3'), { recursive: true });
  await cp(SEGMENTER, path.join(zoo, 'frozen/net.pb'));
  await dropped(zoo);
  assert.equal(await textOf(page.locator('.taken')), 'From zoo/frozen/net.pb');
  assert.equal((await download(page)).name, 'net.onnx');
  await clicked('zoo/spotter/3/saved_model.pb');
  assert.match(await textOf(page.locator('.taken')), /^From zoo\/spotter\/3\/saved_model.pb, version 3/);
  assert.equal((await download(page)).name, 'spotter.onnx');
  await assertDownloads('keyword_spotter');
});

test('each sample of another format converts', async () => {
  for (const [title, name] of [
    ['Gesture classifier', 'gesture_classifier'],
    ['Digit reader', 'digit_reader'],
    ['Upscaler', 'upscaler'],
  ]) {
    await clicked(title);
    await assertDownloads(name);
    await button(page, 'Another model').click();
  }
});

describe('use in code', () => {
  test("the command, run as shown in a folder with nothing but the model, gives the page's bytes", async () => {
    const folder = path.join(scratch, 'empty');
    await mkdir(path.join(folder, 'my zoo'), { recursive: true });
    await cp(SEGMENTER, path.join(folder, 'my zoo/net.pb'));
    await cp(sample('keyword_spotter'), path.join(folder, 'my zoo/spotter'), { recursive: true });
    await dropped(path.join(folder, 'my zoo'));
    await button(page, 'Options').click();
    await page.getByLabel('Opset').selectOption('13');
    await row('Input 1').getByLabel('Shape').fill('1x16x24x3');
    await row('Input 1').getByLabel('New name').fill("it's");
    await row('Input 1').getByLabel('NCHW').check();
    await clicked('Convert again');
    await button(page, 'Use in code').click();
    const env = {
      ...process.env,
      npm_config_cache: path.join(scratch, 'npm'),
      npm_config_update_notifier: 'false',
      npm_config_audit: 'false',
    };
    await run('/bin/sh', ['-c', await row('The same conversion').innerText()], { cwd: folder, env });
    assert.deepEqual((await download(page)).bytes, await readFile(path.join(folder, 'net.onnx')));
  });

  test('the JavaScript snippet runs the downloads, state files included', async () => {
    await dropped(fixture('state'));
    await button(page, 'Options').click();
    await page.getByLabel('State as required inputs').check();
    const { report } = await clicked('Convert again');
    for (const link of await page.locator('a[download]:not(footer a)').all()) {
      const { name, bytes } = await download(page, link);
      await writeFile(path.join(scratch, name), bytes);
    }
    await button(page, 'Use in code').click();
    assert.equal((await row('Run it in Python').innerText()).match(/np\.load\(".*\.npy"\)/g).length, 3);
    const snippet = await row('Run it in JavaScript').innerText();
    await writeFile(
      path.join(scratch, 'run.mjs'),
      snippet.replace('onnxruntime-web', import.meta.resolve('onnxruntime-web')),
    );
    const { stdout } = await run(process.execPath, ['run.mjs'], { cwd: scratch });
    assert.equal(stdout.trim().split('\n').length, report.outputs.length);
  });
});
