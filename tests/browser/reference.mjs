// Runs a converted sample on ONNX Runtime, against the results that scripts/make_samples.py recorded from TensorFlow.
import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import * as ort from 'onnxruntime-web';
import { sample } from './steps.mjs';

ort.env.wasm.numThreads = 1;

export async function assertMatchesTensorFlow(name, model, sessionOptions = {}) {
  const { inputs, outputs } = JSON.parse(await readFile(sample(`${name}.gen.json`), 'utf8'));
  const session = await ort.InferenceSession.create(model, { graphOptimizationLevel: 'disabled', ...sessionOptions });
  const feeds = Object.entries(inputs).map(([key, { type, data, shape }]) => [key, new ort.Tensor(type, data, shape)]);
  const results = await session.run(Object.fromEntries(feeds));
  assert.deepEqual(Object.keys(results), Object.keys(outputs));
  for (const [key, { shape, data }] of Object.entries(outputs)) {
    assert.deepEqual(results[key].dims, shape);
    const difference = Math.max(...data.map((value, at) => Math.abs(value - results[key].data[at])));
    assert.ok(difference < 1e-5, `${key} differs from TensorFlow's by ${difference}`);
  }
  await session.release();
}
