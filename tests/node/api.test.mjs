import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';
import { gzipSync } from 'node:zlib';

import { convert, inspect, preload, reportToText, version } from 'pb2onnx';

import {
  assertComputesSample,
  bytesOf,
  filesOf,
  frozenGraph,
  node,
  placeholder,
  problemsOf,
  root,
  runModel,
  savedModel,
  scaledRelu,
  scratch,
} from './support.mjs';

const modelFrom = async (source, options) => bytesOf((await convert(source, options)).model);

test('a frozen graph converts to a model with the results of TensorFlow, and a report', async () => {
  await preload();
  const { model, report } = await convert(frozenGraph);
  await assertComputesSample(await bytesOf(model), frozenGraph);
  assert.deepEqual([report.formatVersion, report.format, report.opset], [1, 'graphdef', 18]);
  assert.equal(report.after.bytes, model.size);
  assert.ok(report.rewrites.some(({ rule, kind }) => rule === 'dilated_conv' && kind === 'applied'));
  assert.match(reportToText(report), /input +image:0 +float32\[.*Dilated/s);
});

test('the package, the API and the core have one version', async () => {
  const { report } = await convert(Buffer.from(scaledRelu));
  const manifest = JSON.parse(fs.readFileSync(path.join(root, 'package.json'), 'utf8'));
  assert.deepEqual([version, report.version], [manifest.version, manifest.version]);
});

test('the WebAssembly that a .pb needs is at most 1.2 MB gzipped', () => {
  const size = gzipSync(fs.readFileSync(path.join(root, 'dist/pb2onnx.wasm')), { level: 9 }).length;
  assert.ok(size <= 1_200_000, `${size} bytes`);
});

test('every kind of source gives the same bytes', async () => {
  const bytes = fs.readFileSync(frozenGraph);
  const expected = await modelFrom(frozenGraph);
  const sources = [
    Buffer.concat([Buffer.alloc(3), bytes]).subarray(3),
    Uint8Array.from(bytes).buffer,
    new Blob([bytes]),
    [new File([bytes], 'model.pb')],
    pathToFileURL(frozenGraph),
  ];
  for (const source of sources) assert.deepEqual(await modelFrom(source), expected);
});

test('a SavedModel is found from its folder, its graph, a linked folder or a list of files', async () => {
  const expected = await modelFrom(savedModel);
  await assertComputesSample(expected, savedModel);
  const linked = scratch();
  for (const name of ['saved_model.pb', 'variables'])
    fs.symlinkSync(path.join(savedModel, name), path.join(linked, name));
  fs.symlinkSync(linked, path.join(linked, 'itself'));
  const list = Object.entries(filesOf(savedModel, 'export/')).map(([name, data]) => ({ path: name, data }));
  for (const source of [path.join(savedModel, 'saved_model.pb'), linked, list]) {
    assert.deepEqual(await modelFrom(source), expected);
  }
});

test('output streams the same bytes to a path or to a stream', async () => {
  const expected = await modelFrom(frozenGraph);
  const folder = scratch();
  const written = await convert(frozenGraph, { output: path.join(folder, 'new/out.onnx') });
  assert.deepEqual(Object.keys(written), ['report']);
  assert.deepEqual(filesOf(folder), { 'new/out.onnx': expected });

  const pieces = [];
  const output = new WritableStream({ write: (piece) => void pieces.push(piece) });
  assert.deepEqual(Object.keys(await convert(gzipSync(fs.readFileSync(frozenGraph)), { output })), ['report']);
  assert.deepEqual(Buffer.concat(pieces), expected);
});

test('largeModel gives external data that the model refers to by name', async () => {
  const { model, externalData } = await convert(savedModel, { largeModel: true, externalDataName: 'weights.bin' });
  assert.equal(externalData.name, 'weights.bin');
  const settings = { externalData: [{ path: 'weights.bin', data: await bytesOf(externalData.data) }] };
  await assertComputesSample(await bytesOf(model), savedModel, settings);
});

test('set takes values that JSON lacks', async () => {
  const model = await modelFrom(Buffer.from(scaledRelu), { set: { scale: Infinity } });
  const results = await runModel(model, { 'x:0': { shape: [1, 2], data: [1, -1] } });
  assert.deepEqual(results['y:0'].data, [Infinity, 0]);
});

test('inspect describes a model and what would be refused', async () => {
  const about = await inspect(savedModel);
  assert.deepEqual([about.format, about.inputs[0].name, about.problems], ['saved-model', 'mfcc', []]);
  const strange = await inspect(Buffer.from(placeholder('x', 1) + node('y', 'AcmeWarp', 'x')));
  assert.deepEqual(
    strange.problems.map(({ code, op }) => [code, op]),
    [['unsupported-op', 'AcmeWarp']],
  );
});

test('a wrong option or source is refused by name', async () => {
  for (const options of [
    { opsett: 13 },
    { opset: '13' },
    { opset: 13.5 },
    { outputs: 'y' },
    { inputs: { x: [1.5] } },
  ]) {
    const [problem] = await problemsOf(convert(frozenGraph, options));
    assert.equal(problem.code, 'invalid-option');
    assert.ok(problem.message.includes(`"${Object.keys(options)[0]}"`), problem.message);
  }
  assert.equal((await problemsOf(convert(frozenGraph, { opset: NaN })))[0].code, 'invalid-option');
  for (const source of [undefined, 7, [{ path: 'a' }]]) {
    assert.equal((await problemsOf(convert(source)))[0].code, 'invalid-source');
  }
  assert.equal((await problemsOf(convert(path.join(scratch(), 'none.pb'))))[0].code, 'not-found');
});

test('a name that is not UTF-8 still gives a report', async () => {
  const graph = placeholder('x', 1) + node('odd\\377', 'AcmeWarp', 'x');
  const [problem] = await problemsOf(convert(Buffer.from(graph)));
  assert.match(problem.node, /^odd/);
});

test('progress goes through the stages in order', async () => {
  const stages = new Set();
  await convert(gzipSync(fs.readFileSync(frozenGraph)), { onProgress: ({ stage }) => stages.add(stage) });
  assert.deepEqual([...stages], ['unpack', 'read', 'translate', 'rewrite', 'check', 'write']);
});

test('cancelling leaves an existing output whole, and the next conversion works', async () => {
  for (const cancelAt of ['read', 'write']) {
    const folder = scratch({ 'out.onnx': 'old' });
    const controller = new AbortController();
    const onProgress = ({ stage }) => stage === cancelAt && controller.abort();
    const options = { output: path.join(folder, 'out.onnx'), onProgress, signal: controller.signal };
    await assert.rejects(convert(frozenGraph, options), { name: 'AbortError' });
    assert.deepEqual(filesOf(folder), { 'out.onnx': Buffer.from('old') });
  }
  await assertComputesSample(await modelFrom(frozenGraph), frozenGraph);
});

test('conversions at the same time do not disturb each other', async () => {
  const sources = [frozenGraph, savedModel, Buffer.from(scaledRelu)];
  const together = await Promise.all(sources.map((source) => modelFrom(source)));
  for (const [i, source] of sources.entries()) assert.deepEqual(together[i], await modelFrom(source));
});
