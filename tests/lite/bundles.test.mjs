import assert from 'node:assert/strict';
import { test } from 'node:test';

import { Uint8ArrayReader, Uint8ArrayWriter, ZipWriter } from '@zip.js/zip.js';
import { convert } from 'pb2onnx';

import { caseNamed, filesOf } from './cases.mjs';

const modelOf = (name) => filesOf(caseNamed(name))[0].data;

async function zipAfter(start, files) {
  const writer = new ZipWriter(new Uint8ArrayWriter(), { useWebWorkers: false, level: 0 });
  for (const [name, data] of Object.entries(files)) await writer.add(name, new Uint8ArrayReader(Uint8Array.from(data)));
  return Buffer.concat([start, await writer.close()]);
}

const labels = Buffer.from('cat\nbee-eater\nñandú\n');
const labelled = await zipAfter(modelOf('SIN_1'), { 'labels.txt': labels, 'index.bin': Buffer.from('no label') });
const bundle = await zipAfter(Buffer.alloc(2), { 'first.tflite': labelled, 'second.tflite': modelOf('COS_1') });
const bytesFrom = async (path, data, options) =>
  Buffer.from(await (await convert([{ path, data }], options)).model.arrayBuffer());

test('labels that are packed with a model go into its metadata', async () => {
  const bytes = await bytesFrom('download', labelled);
  assert.deepEqual(
    ['labels.txt', labels, 'no label'].map((part) => bytes.includes(part)),
    [true, true, false],
  );
});

test("a bundle's models are offered, and each keeps its own labels", async () => {
  await assert.rejects(bytesFrom('face.task', bundle), ({ problems: [{ code, choices }] }) => {
    assert.deepEqual([code, choices], ['several-models', ['first.tflite', 'second.tflite']]);
    return true;
  });
  assert.ok((await bytesFrom('face.task', bundle, { model: 'first.tflite' })).includes(labels));
  assert.ok(!(await bytesFrom('face.task', bundle, { model: 'second.tflite' })).includes(labels));
});
