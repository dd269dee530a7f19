// The page, from a drop to a download, in Chromium.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { copyFile, cp, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { after, afterEach, before, beforeEach, describe, test } from 'node:test';
import { promisify } from 'node:util';
import { Uint8ArrayReader, Uint8ArrayWriter, ZipWriter } from '@zip.js/zip.js';
import axe from 'axe-core';
import { bytesOf, casesOf } from '../ops/fixtures.mjs';
import { launchChromium, root, serveSite } from './harness.mjs';
import { assertMatchesTensorFlow } from './reference.mjs';
import { button, download, downloadLink, drop, open, outcomeOf, pick, problems, sample, textOf } from './steps.mjs';

const run = promisify(execFile);
const SEGMENTER = sample('atrous_segmenter.pb');
const SPOTTER_FILES = ['saved_model.pb', 'variables/variables.index', 'variables/variables.data-00000-of-00001'].map(
  (file) => `keyword_spotter/${file}`,
);

let browser, site, page, scratch;

before(async () => {
  [browser, site, scratch] = await Promise.all([
    launchChromium(),
    serveSite(),
    mkdtemp(path.join(tmpdir(), 'pb2onnx-')),
  ]);
  page = await open(browser, 'about:blank', { permissions: ['clipboard-read', 'clipboard-write'] });
});
after(async () => {
  site.stop();
  await browser.close();
  await rm(scratch, { recursive: true });
});
beforeEach(() => page.goto(site.address));
afterEach(() => assert.deepEqual(page.faults.splice(0), []));

const dropped = (...files) => outcomeOf(page, () => drop(page, ...files));
const clicked = (name) => outcomeOf(page, () => button(page, name).click());
const picked = (name, content) =>
  outcomeOf(page, () => pick(page, { name, mimeType: '', buffer: Buffer.from(content) }));
const endsText = (name) => textOf(page.getByRole('list', { name, exact: true }));
const assertDownloads = async (name) => assertMatchesTensorFlow(name, (await download(page)).bytes);

async function zipOf(files) {
  const zip = new ZipWriter(new Uint8ArrayWriter(), { useWebWorkers: false });
  for (const file of files) await zip.add(file, new Uint8ArrayReader(new Uint8Array(await readFile(sample(file)))));
  return zip.close();
}

const textGraph = (...nodes) =>
  [
    'node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } attr { key: "shape" value { shape { dim { size: 2 } } } } }',
    ...nodes.map((node) => `node { ${node} }`),
  ].join('\n');
const FLOAT = 'attr { key: "T" value { type: DT_FLOAT } }';

describe('taking a model', () => {
  test('a dropped frozen graph becomes a download that computes what TensorFlow does', async () => {
    const { report } = await dropped(SEGMENTER);
    const { name, bytes } = await download(page);
    assert.equal(name, 'atrous_segmenter.onnx');
    await assertMatchesTensorFlow('atrous_segmenter', bytes);
    assert.match(await endsText('Inputs'), /^image:0 float32 1 × .+ × .+ × 3$/);
    assert.match(await endsText('Outputs'), /^probabilities:0 float32/);
    assert.match(
      await textOf(page.locator('.figure').first()),
      RegExp(`${report.before.nodes} became ${report.after.nodes}`),
    );
    assert.match(await endsText('Ops in ONNX'), /^Conv 8 /);
  });

  test('a SavedModel converts as a dropped folder, a picked folder and a zip', async () => {
    await dropped(sample('keyword_spotter'));
    await assertDownloads('keyword_spotter');
    await outcomeOf(page, () => page.locator('#folder').setInputFiles(sample('keyword_spotter')));
    await assertDownloads('keyword_spotter');
    await picked('spotter.zip', await zipOf(SPOTTER_FILES));
    await assertDownloads('keyword_spotter');
  });

  test('a lone saved_model.pb asks for its variables, and takes them', async () => {
    await dropped(sample(SPOTTER_FILES[0]));
    assert.match(await textOf(problems(page)), /variables.*Add the variables folder/);
    await dropped(sample('keyword_spotter/variables'));
    await assertDownloads('keyword_spotter');
  });

  test('an archive of several models offers each', async () => {
    await picked('two.zip', await zipOf(['atrous_segmenter.pb', 'jpeg_classifier.pb']));
    await clicked('atrous_segmenter.pb');
    await assertDownloads('atrous_segmenter');
  });

  test('a SavedModel without the tag serve offers its sets of tags', async () => {
    const folder = path.join(scratch, 'tagged');
    await cp(sample('keyword_spotter'), folder, { recursive: true });
    const served = await readFile(sample(SPOTTER_FILES[0]), 'latin1');
    // Two messages in a row are one message with both graphs.
    const graphs = ['train', 'infer'].map((tag) => served.replace('"\x05serve', `"\x05${tag}`));
    await writeFile(path.join(folder, 'saved_model.pb'), graphs.join(''), 'latin1');
    await dropped(folder);
    const choices = page.getByRole('group', { name: 'Choose one' }).getByRole('button');
    assert.deepEqual(await choices.allInnerTexts(), ['train', 'infer']);
    await clicked('infer');
    await assertDownloads('keyword_spotter');
  });

  test('models dropped together are converted in turn', async () => {
    await drop(page, SEGMENTER, sample('jpeg_classifier.pb'), sample('keyword_spotter'));
    await button(page, /keyword_spotter ?, converted/).click();
    await assertDownloads('keyword_spotter');
    await button(page, /jpeg_classifier ?, refused/).click();
    assert.match(await textOf(problems(page)), /DecodeJpeg/);
    await button(page, /atrous_segmenter ?, converted/).click();
    await assertDownloads('atrous_segmenter');
  });

  test('a sample converts and downloads by keyboard alone', async () => {
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await outcomeOf(page, () => press('Tab', 'Tab', 'Tab', 'Enter'));
    await page.getByRole('status').getByText('atrous_segmenter: Frozen graph converted').waitFor();
    const { bytes } = await download(page, { click: () => press('Tab', 'Tab', 'Enter') });
    await assertMatchesTensorFlow('atrous_segmenter', bytes);
  });
});

describe('the log', () => {
  test('opens to its entries, and draws one with a library loaded only then', async () => {
    const isLayoutLoaded = () =>
      page.evaluate(() => performance.getEntries().some(({ name }) => name.includes('/graph-')));
    await clicked('Image segmenter');
    await button(page, /^Dilated convolutions 3/).click();
    assert.equal(await isLayoutLoaded(), false);
    await button(page, /SpaceToBatchND.*aspp3.*6×6/).click();
    await page.getByRole('img', { name: /^Before:.*SpaceToBatchND/ }).waitFor();
    await page.getByRole('img', { name: /^After:.*Conv/ }).waitFor();
    assert.equal(await isLayoutLoaded(), true);
  });

  test('downloads as JSON and as text', async () => {
    const { report } = await dropped(SEGMENTER);
    const json = JSON.parse((await download(page, button(page, 'Save the log as JSON'))).bytes);
    assert.equal(json.formatVersion, 1);
    assert.deepEqual(json, report);
    assert.match(String((await download(page, button(page, 'Save the log as text'))).bytes), /aspp3.*6×6/);
  });

  test('of 100,000 entries renders few, finds one by its node, and puts warnings first', async () => {
    await dropped(SEGMENTER);
    await page.locator('pb2onnx-log').evaluate((log) => {
      const entry = (kind, at) => ({
        ...log.report.rewrites[0],
        kind,
        title: 'Many',
        message: `Entry ${at}`,
        origins: [`n(${at})`],
      });
      const rewrites = [...Array.from({ length: 100_000 }, (_, at) => entry('applied', at)), entry('declined', -1)];
      log.report = { ...log.report, rewrites, warnings: [entry('warning', -2)] };
    });
    assert.deepEqual(await page.locator('.group .tag').allInnerTexts(), ['Warning', 'Declined']);
    await button(page, 'Many 100,000').click();
    await button(page, 'Show 200 more').click();
    assert.equal(await page.locator('.entry').count(), 212);
    await page.getByLabel('Search the log').fill('N(99998)');
    assert.deepEqual(await page.locator('.entry').allInnerTexts(), ['Entry 99998']);
  });
});

describe('options', () => {
  const row = (name) => page.getByRole('group', { name });

  test('convert again, and the command line that is shown makes the same file', async () => {
    await dropped(SEGMENTER);
    await button(page, 'Options').click();
    await page.getByLabel('Opset').selectOption('13');
    await row('Input 1').getByLabel('Shape').fill('1, 16, 24, 3');
    await row('Input 1').getByLabel('New name').fill("it's");
    await row('Input 1').getByLabel('NCHW').check();
    await row('Output 1').getByLabel('Tensor').fill('LOGITS/biasadd:');
    assert.equal(await page.locator('#tensors option').getAttribute('value'), 'logits/BiasAdd:0');
    await row('Output 1').getByLabel('Tensor').fill('logits/BiasAdd:0');
    assert.equal((await clicked('Convert again')).report.opset, 13);
    assert.equal(await endsText('Inputs'), "it's float32 1 × 3 × 16 × 24");
    assert.equal(await endsText('Outputs'), 'logits/BiasAdd:0 float32 1 × 16 × 24 × 3');

    const command = await row('On the command line').innerText();
    await copyFile(SEGMENTER, path.join(scratch, 'atrous_segmenter.pb'));
    const env = { NODE: process.execPath, CLI: path.join(root, 'dist', 'cli.js') };
    await run('/bin/sh', ['-c', command.replace('npx pb2onnx', '"$NODE" "$CLI"')], { cwd: scratch, env });
    assert.deepEqual((await download(page)).bytes, await readFile(path.join(scratch, 'atrous_segmenter.onnx')));
  });

  test('the JavaScript snippet runs the download', async () => {
    await dropped(SEGMENTER);
    await writeFile(path.join(scratch, 'atrous_segmenter.onnx'), (await download(page)).bytes);
    await button(page, 'Use in code').click();
    assert.match(await row('Run it in Python').innerText(), /"image:0": np.zeros\(\[1, 224, 224, 3\], np.float32\)/);
    const snippet = await row('Run it in JavaScript').innerText();
    const program = snippet.replace('onnxruntime-web', import.meta.resolve('onnxruntime-web'));
    await writeFile(path.join(scratch, 'run.mjs'), program);
    assert.match((await run(process.execPath, ['run.mjs'], { cwd: scratch })).stdout, /1, 224, 224, 3/);
  });

  test('choose a signature', async () => {
    await clicked('Keyword spotter');
    await button(page, 'Options').click();
    await outcomeOf(page, () => page.getByLabel('Signature').selectOption('embed'));
    assert.match(await endsText('Outputs'), /^embedding float32 .+ × 16$/);
  });

  test('freeze an input, and can be mended after a refusal', async () => {
    const keep = 'name: "keep_prob" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }';
    await picked('m.pbtxt', textGraph(keep, `name: "y" op: "Mul" input: "x" input: "keep_prob" ${FLOAT}`));
    await button(page, 'Options').click();
    await row('Input 2').getByLabel('Freeze at').fill('a half');
    assert.ok((await clicked('Convert again')).problems);
    assert.equal(await downloadLink(page).count(), 0);
    await row('Input 2').getByLabel('Freeze at').fill('0.5');
    await clicked('Convert again');
    assert.equal(await endsText('Inputs'), 'x:0 float32 2');
  });

  test('make the state required, and offer its saved values as the command line writes them', async () => {
    const stateful = path.join(root, 'tests/fixtures/formats/state');
    const flags = ['--state-inputs', 'required', '--output', path.join(scratch, 'state.onnx')];
    await run(process.execPath, [path.join(root, 'dist', 'cli.js'), stateful, ...flags]);
    await dropped(stateful);
    await button(page, 'Options').click();
    await page.getByLabel('State as required inputs').check();
    const { report } = await clicked('Convert again');
    const links = await page.getByRole('link', { name: /\.npy/ }).all();
    assert.equal(links.length, 3);
    assert.equal(report.state.length, 3);
    for (const link of links) {
      const { name, bytes } = await download(page, link);
      assert.deepEqual(bytes, await readFile(path.join(scratch, name)));
    }
  });

  test('keep a large network 1-D, and can undo that', async () => {
    const { files } = casesOf('rewrites').find(({ name }) => name === 'large_1d').variants[0];
    const isTuned = ({ report }) => report.rewrites.some(({ rule }) => rule === 'conv_as_2d');
    assert.ok(isTuned(await picked('model.pb', bytesOf(files['model.pb']))));
    await button(page, 'Options').click();
    await page.getByLabel('Keep convolutions 1-D').check();
    assert.ok(!isTuned(await clicked('Convert again')));
    assert.match(await row('On the command line').innerText(), /--skip-rewrites conv_as_2d/);
    await page.getByLabel('Keep convolutions 1-D').uncheck();
    assert.ok(isTuned(await clicked('Convert again')));
  });

  test('put the weights in a second download', async () => {
    await dropped(SEGMENTER);
    await button(page, 'Options').click();
    await page.getByLabel('Weights in a separate file').check();
    await clicked('Convert again');
    const { name, bytes } = await download(page, page.getByRole('link', { name: 'atrous_segmenter.onnx.data' }));
    const externalData = [{ path: name, data: bytes }];
    await assertMatchesTensorFlow('atrous_segmenter', (await download(page)).bytes, { externalData });
  });
});

describe('a refusal', () => {
  test('names the cause, offers no file, and leaves the page usable', async () => {
    await picked('model.pb', '<!doctype html><html><body>Sign in</body></html>');
    assert.match(await textOf(problems(page)), /web page|HTML/);
    assert.equal(await downloadLink(page).count(), 0);
    await dropped(SEGMENTER);
    await assertDownloads('atrous_segmenter');
  });

  test('lists every unsupported op, and names stay text', async () => {
    const markup = '<img src=x onerror=alert(1)>';
    await picked(
      `${markup}.pbtxt`,
      textGraph(`name: "${markup}" op: "Foo" input: "x"`, 'name: "b" op: "Bar" input: "x"'),
    );
    const text = await textOf(problems(page));
    for (const expected of ['Foo', 'Bar', markup]) assert.ok(text.includes(expected), text);
    await page.getByRole('heading', { name: `${markup}.pbtxt` }).waitFor();
    assert.equal(await page.locator('pb2onnx-converter img').count(), 0);
  });

  test('copies a bug report, and is cut off in one click', async () => {
    await clicked('JPEG classifier');
    await button(page, 'Copy a bug report').click();
    await button(page, 'Copied').waitFor();
    const report = await page.evaluate(() => navigator.clipboard.readText());
    assert.match(report, /^pb2onnx \d+\.\d+.*\[unsupported-op\].*DecodeJpeg.*Conv2D × 2/s);
    assert.ok(report.length < 2000, 'the weights alone would be longer');
    await clicked('Cut off DecodeJpeg');
    await assertDownloads('jpeg_classifier');
  });
});

for (const [colorScheme, width] of [
  ['light', 1280],
  ['dark', 360],
]) {
  test(`${colorScheme} and ${width} pixels wide, no screen overflows or has a serious axe finding`, async () => {
    await page.emulateMedia({ colorScheme, reducedMotion: 'reduce' });
    await page.setViewportSize({ width, height: 800 });
    await page.evaluate(axe.source);
    const check = async () => {
      const { violations } = await page.evaluate(() => window.axe.run({ resultTypes: ['violations'], preload: false }));
      const serious = violations.filter(({ impact }) => ['serious', 'critical'].includes(impact));
      assert.deepEqual(
        serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
        [],
      );
      assert.ok((await page.evaluate(() => document.documentElement.scrollWidth)) <= width);
    };
    await check();
    await clicked('JPEG classifier');
    await check();
    await dropped(SEGMENTER);
    for (const name of ['Options', /^Dilated convolutions/, /aspp3.*6×6/]) await button(page, name).click();
    await page.getByRole('img', { name: /^Before/ }).waitFor();
    await page.getByLabel('Opset').waitFor();
    await check();
  });
}
