// Keras's files as users have them.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { after, test } from 'node:test';
import { fileURLToPath } from 'node:url';

import { Uint8ArrayReader, Uint8ArrayWriter, ZipReader } from '@zip.js/zip.js';
import h5wasm from 'h5wasm/node';
import { convert, inspect } from 'pb2onnx';

import { bytesOf } from '../ops/fixtures.mjs';
import { caseNamed } from './fixtures.mjs';

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'pb2onnx-keras-'));
after(() => fs.rmSync(scratch, { recursive: true }));

const nested = caseNamed('models.3', 'nested');
const h5 = bytesOf(nested.files['model.h5']);
const zipped = bytesOf(nested.files['model.keras']);

async function unzip(bytes) {
  const entries = await new ZipReader(new Uint8ArrayReader(bytes), { useWebWorkers: false }).getEntries();
  return Promise.all(entries.map(async (entry) => [entry.filename, await entry.getData(new Uint8ArrayWriter())]));
}

function write(folder, files) {
  for (const [name, data] of files) {
    fs.mkdirSync(path.dirname(path.join(scratch, folder, name)), { recursive: true });
    fs.writeFileSync(path.join(scratch, folder, name), data);
  }
  return path.join(scratch, folder);
}

const modelOf = async (source) => Buffer.from(await (await convert(source, { opset: 21 })).model.arrayBuffer());
const problemOf = (source) => convert(source).then(assert.fail, (error) => error.problems[0]);

test('a .keras file is the same model zipped, as a folder, and by its config.json', async () => {
  for (const [recording, name] of [
    ['models.3', 'nested'],
    ['encoding.3', 'string_lookup'],
  ]) {
    const bytes = bytesOf(caseNamed(recording, name).files['model.keras']);
    const folder = write(name, await unzip(bytes));
    const expected = await modelOf(bytes);
    assert.deepEqual(await modelOf(folder), expected);
    assert.deepEqual(await modelOf(path.join(folder, 'config.json')), expected);
  }
});

test('a JSON finds its weights beside it, under any name', async () => {
  const { files, beside } = caseNamed('models.2', 'apart');
  const [weights] = Object.values(beside).map(bytesOf);
  const folder = write('apart', [
    ['net.json', bytesOf(files['model.json'])],
    ['epoch-7.hdf5', weights],
  ]);
  const { report } = await convert(path.join(folder, 'net.json'));
  assert.deepEqual(report.taken.files, ['net.json', 'epoch-7.hdf5']);
  write('apart', [['epoch-8.hdf5', weights]]);
  assert.match((await problemOf(path.join(folder, 'net.json'))).message, /any of epoch-7.hdf5 and epoch-8.hdf5/);
});

test('weights alone, or of another model, are named as such', async () => {
  const parts = new Map(await unzip(zipped));
  assert.match((await problemOf(parts.get('model.weights.h5'))).message, /only weights/);
  const other = new Map(await unzip(bytesOf(caseNamed('core.3', 'dense').files['model.keras'])));
  const mixed = [
    { path: 'config.json', data: parts.get('config.json') },
    { path: 'model.weights.h5', data: other.get('model.weights.h5') },
  ];
  assert.equal((await problemOf(mixed)).code, 'mismatched-weights');
});

test('an inner layer can be an end', async () => {
  const { tensors } = await inspect(h5);
  const inner = tensors.find((name) => /^sequential\/dense[^/]*$/.test(name));
  const { report } = await convert(h5, { inputs: [inner], outputs: ['sequential'] });
  assert.deepEqual(report.inputs[0].shape.slice(1), [3]);
});

test('a damaged HDF5 file is refused or read, and spoils no later conversion', async () => {
  assert.match((await problemOf(h5.subarray(0, h5.length / 2))).message, /cut short/);
  const expected = await modelOf(h5);
  const heap = Buffer.from(h5).indexOf('HEAP');
  for (const place of [8, 24, 100, 140, heap, heap + 24]) {
    const damaged = h5.slice().fill(0x55, place, place + 8);
    await convert(damaged).catch((error) => assert.doesNotMatch(error.problems[0].code, /internal/));
  }
  assert.deepEqual(await modelOf(h5), expected);
});

test('a weight that is missing is named, also where an earlier layer has one of its name', async () => {
  await h5wasm.ready;
  const bytes = fs.readFileSync(new URL('../../examples/models/digit_reader.h5', import.meta.url));
  const file = new h5wasm.File(path.join(write('lacking', [['model.h5', bytes]]), 'model.h5'), 'a');
  const layers = file.get('model_weights');
  const last = layers.attrs.layer_names.value.map((name) => layers.get(name)).findLast((layer) => layer.keys().length);
  const names = last.attrs.weight_names.value.map((name) => `elsewhere/${name}`);
  last.delete_attribute('weight_names');
  last.create_attribute('weight_names', names);
  file.close();
  const { code, message } = await problemOf(file.filename);
  assert.equal(code, 'damaged-file');
  assert.match(message, /lacks the weight .*elsewhere/);
});

test('a .pb converts without the HDF5 library', () => {
  const dist = fileURLToPath(new URL('../../dist', import.meta.url));
  const copy = write('package', [['package.json', '{"type": "module"}']]);
  const isLibrary = (file) => /hdf5|^node-start-/.test(path.basename(file));
  assert.ok(fs.readdirSync(dist).some(isLibrary));
  fs.cpSync(dist, copy, { recursive: true, filter: (file) => !isLibrary(file) && path.basename(file) !== 'site' });
  const model = fileURLToPath(new URL('../../examples/models/jpeg_classifier.pb', import.meta.url));
  const output = path.join(scratch, 'plain.onnx');
  execFileSync(process.execPath, [path.join(copy, 'cli.js'), model, '--output', output], { stdio: 'pipe' });
  assert.ok(fs.statSync(output).size > 0);
});

test('a Lambda is refused by name, with a cut that converts', async () => {
  const file = bytesOf(caseNamed('core.3', 'refused_lambda').files['model.keras']);
  const { message, cut } = await problemOf(file);
  assert.match(message, /doubler \(Lambda\)/);
  const { inputs } = (await convert(file, cut)).report;
  assert.deepEqual(
    inputs.map(({ name }) => name),
    ['doubler'],
  );
});
