import assert from 'node:assert/strict';
import { test } from 'node:test';

import { convert } from 'pb2onnx';
import { check } from 'pb2onnx/check';

import { bytesOf } from '../ops/fixtures.mjs';
import { caseNamed } from './fixtures.mjs';

const sourceOf = (recording, name, path) => [{ path, data: bytesOf(caseNamed(recording, name).files[path]) }];

async function verdictOn(source, given) {
  const conversion = given ?? (await convert(source));
  // The embeddings have only six rows.
  const ids = conversion.report.inputs.filter(({ type }) => type === 'int32');
  const values = Object.fromEntries(ids.map(({ name }) => [name, { shape: [1, 5], data: [3, 1, 4, 0, 5] }]));
  return check(source, conversion, { values });
}

for (const recording of ['models.2', 'models.3']) {
  for (const path of ['model.h5', 'model.keras']) {
    test(`TensorFlow.js agrees with ${path} of ${recording}`, async () => {
      const { verdict, summary } = await verdictOn(sourceOf(recording, 'within_tensorflow_js', path));
      assert.equal(verdict, 'agrees', summary);
    });
  }
}

test('another conversion than that of the file differs', async () => {
  const source = sourceOf('models.2', 'within_tensorflow_js', 'model.h5');
  const conversion = await convert(source);
  const bytes = Buffer.from(await conversion.model.arrayBuffer());
  const slope = Buffer.from(Float32Array.of(0.1).buffer);
  bytes.writeFloatLE(0.9, bytes.indexOf(slope));
  assert.equal((await verdictOn(source, { ...conversion, model: new Blob([bytes]) })).verdict, 'differs');
});

test('what TensorFlow.js computes in another way is unchecked', async () => {
  const { verdict, summary } = await verdictOn(sourceOf('models.3', 'sequential', 'model.h5'));
  assert.equal(verdict, 'unchecked');
  assert.match(summary, /mask_zero/);
});

test('a layers model is checked on its own loader', async () => {
  const layer = {
    class_name: 'Dense',
    config: { name: 'd', units: 2, activation: 'tanh', batch_input_shape: [null, 1] },
  };
  const weights = [
    { name: 'd/kernel', shape: [1, 2], dtype: 'float32' },
    { name: 'd/bias', shape: [2], dtype: 'float32' },
  ];
  const json = {
    modelTopology: { class_name: 'Sequential', config: { name: 'net', layers: [layer] } },
    weightsManifest: [{ paths: ['weights.bin'], weights }],
  };
  const { verdict, summary } = await verdictOn([
    { path: 'model.json', data: Buffer.from(JSON.stringify(json)) },
    { path: 'weights.bin', data: Float32Array.of(1, -2, 0.5, 0.25) },
  ]);
  assert.equal(verdict, 'agrees', summary);
});
