// The page, from a drop to a download, in Chromium.
import assert from 'node:assert/strict';
import { cp, readFile, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { describe, test } from 'node:test';
import axe from 'axe-core';
import { bytesOf, casesOf } from '../ops/fixtures.mjs';
import { root } from './harness.mjs';
import { assertMatchesTensorFlow } from './reference.mjs';
import { button, download, downloadLink, drop, outcomeOf, problems, sample, textOf } from './steps.mjs';
import { FLOAT, run, SEGMENTER, SPOTTER_FILES, textGraph, visit, zipOf } from './visit.mjs';

const { page, scratch, dropped, clicked, picked, endsText, assertDownloads, row } = await visit();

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
    await picked('two.zip', await zipOf(['atrous_segmenter.pb', 'python_classifier.pb']));
    await clicked('atrous_segmenter.pb');
    await assertDownloads('atrous_segmenter');
    assert.equal((await download(page)).name, 'atrous_segmenter.onnx');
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
    await drop(page, SEGMENTER, sample('python_classifier.pb'), sample('keyword_spotter'));
    await button(page, /keyword_spotter ?, converted/).click();
    await assertDownloads('keyword_spotter');
    await button(page, /python_classifier ?, refused/).click();
    assert.match(await textOf(problems(page)), /PyFunc/);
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

  test('gives no warning colour to the Transposes at the ends, and offers NCHW there', async () => {
    const { report } = await dropped(SEGMENTER);
    assert.equal(await page.locator('.group.declined, .group.warning').count(), 0);
    await clicked('Take inputs as NCHW');
    assert.match(await endsText('Inputs'), /^image:0 float32 1 × 3 × /);
    const { report: last } = await clicked('Give outputs as NCHW');
    assert.deepEqual([report.after.ops.Transpose, last.after.ops.Transpose], [2, undefined]);
  });

  test('names in each sentence the ops of its drawing, and finds a tensor by its name', async () => {
    const { report } = await dropped(SEGMENTER);
    for (const { message, removed, added } of report.rewrites.filter((entry) => entry.added.length)) {
      const named = message
        .replace(/\(.*\)/, '')
        .split(/[ ,:]+/)
        .filter((word) => word in report.before.ops);
      for (const op of named)
        assert.ok(
          [...removed, ...added].some((node) => node.op === op),
          message,
        );
    }
    await page.getByLabel('Search the log').fill('logits/BiasAdd:0');
    await page.locator('.entry').first().waitFor();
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
        rule: 'dilated_conv',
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
  test('convert again, with names trimmed, and say in which order a shape is', async () => {
    await dropped(SEGMENTER);
    await button(page, 'Options').click();
    await page.getByLabel('Opset').selectOption('13');
    await row('Input 1').getByLabel('Shape').fill('1, 16, 24, 3');
    await row('Input 1').getByLabel('New name').fill(" it's ");
    await row('Input 1').getByLabel('NCHW').check();
    await row('Input 1').getByLabel('Shape, channels last').waitFor();
    await row('Output 1').getByLabel('Tensor').fill('LOGITS/biasadd:');
    assert.equal(await page.locator('#tensors option').getAttribute('value'), 'logits/BiasAdd:0');
    await row('Output 1').getByLabel('Tensor').fill('logits/BiasAdd:0 ');
    assert.equal((await clicked('Convert again')).report.opset, 13);
    assert.equal(await endsText('Inputs'), "it's float32 1 × 3 × 16 × 24");
    assert.equal(await endsText('Outputs'), 'logits/BiasAdd:0 float32 1 × 16 × 24 × 3');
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
    assert.doesNotMatch(await endsText('Warnings'), /default/);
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

  test('fix a size, name one, take another type and store metadata', async () => {
    const { report: first } = await dropped(SEGMENTER);
    await button(page, 'Options').click();
    await page.getByLabel(first.inputs[0].shape[1], { exact: true }).fill('8');
    await row('Input 1').getByLabel('Type').selectOption('uint8');
    await page.getByLabel('Metadata').fill('license = a=b');
    await clicked('Convert again');
    assert.match(await endsText('Inputs'), /^image:0 uint8 1 × 8 × \D\w+ × 3$/);
    assert.match(String((await download(page)).bytes), /license..a=b/s);
    await clicked('Reset');
    await page.getByLabel('Metadata').and(page.locator(':placeholder-shown')).waitFor();
    await row('Input 1').getByLabel('Shape').fill('1, max_x1 x max_x1, 3');
    await clicked('Convert again');
    assert.equal(await endsText('Inputs'), 'image:0 float32 1 × max_x1 × max_x1 × 3');
  });

  test('write for another runtime, with its snippet, which the result offers in a click too', async () => {
    await picked('m.pbtxt', textGraph(`name: "y" op: "Relu" input: "x" ${FLOAT}`));
    await button(page, 'Options').click();
    await page.getByLabel('Runs on').selectOption('opencv');
    assert.equal((await clicked('Convert again')).report.target, 'opencv');
    await button(page, 'Use in code').click();
    assert.match(await row('Run it in Python, on OpenCV').innerText(), /cv2.dnn.readNetFromONNX\("m.onnx"\)/);

    const { report } = await dropped(SEGMENTER);
    const { target, title } = report.otherTargets.find(({ runs }) => !runs);
    await page.getByText(/^\s*Should also run on/).waitFor();
    // It needs fixed sizes, and the refusal leads on to them, or back.
    assert.equal((await clicked(`Convert for ${title}`)).problems[0].code, 'target');
    await button(page, 'Convert for ONNX Runtime instead').waitFor();
    await button(page, 'Options').click();
    for (const size of report.inputs[0].shape.slice(1, 3)) await page.getByLabel(size, { exact: true }).fill('16');
    await clicked('Convert again');
    await page.locator('.job-title').getByText(`for ${title}`).waitFor();
    await button(page, 'Use in code').click();
    assert.match(await row('The same conversion').innerText(), RegExp(`--target ${target}\\b`));
  });

  test('that the converter suggests take one click', async () => {
    const keep = 'name: "keep_prob" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }';
    const dropout = [
      `name: "s" op: "Shape" input: "x" ${FLOAT}`,
      'name: "r" op: "RandomUniform" input: "s" attr { key: "T" value { type: DT_INT32 } } attr { key: "dtype" value { type: DT_FLOAT } }',
      `name: "a" op: "Add" input: "keep_prob" input: "r" ${FLOAT}`,
      `name: "f" op: "Floor" input: "a" ${FLOAT}`,
      `name: "d" op: "RealDiv" input: "x" input: "keep_prob" ${FLOAT}`,
      `name: "y" op: "Mul" input: "d" input: "f" ${FLOAT}`,
    ];
    const { report } = await picked('m.pbtxt', textGraph(keep, ...dropout));
    await clicked(report.suggestions.find(({ kind }) => kind === 'switches').message);
    assert.equal(await endsText('Inputs'), 'x:0 float32 2');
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

  test("gives the page's own next step, and no flag", async () => {
    await picked('m.pbtxt', textGraph(`name: "y" op: "Foo" input: "x" ${FLOAT}`));
    const text = await textOf(problems(page));
    assert.match(text, /“Keep unsupported ops as custom ops”/);
    assert.doesNotMatch(text, /--\w/);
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
    await clicked('Photo classifier');
    await button(page, 'Copy a bug report').click();
    await button(page, 'Copied').waitFor();
    const report = await page.evaluate(() => navigator.clipboard.readText());
    assert.match(report, /^pb2onnx \d+\.\d+.*\[unsupported-op\].*PyFunc.*Conv2D × 2/s);
    assert.ok(report.length < 2000, 'the weights alone would be longer');
    await clicked('Cut off PyFunc');
    await assertDownloads('python_classifier');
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
    await clicked('Photo classifier');
    await check();
    await dropped(SEGMENTER);
    for (const name of ['Options', /^Dilated convolutions/, /aspp3.*6×6/]) await button(page, name).click();
    await page.getByRole('img', { name: /^Before/ }).waitFor();
    await page.getByLabel('Opset').waitFor();
    await check();
  });
}
