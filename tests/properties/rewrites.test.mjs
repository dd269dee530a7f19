// No optional rewrite changes what a model computes. PB2ONNX_SEEDS=2000 tries more networks.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import * as ort from 'onnxruntime-web';
import { convert } from 'pb2onnx';

import { randomNetwork, seeded } from './spatial-graphs.mjs';

const SEEDS = Number(process.env.PB2ONNX_SEEDS ?? 60);
const OPSETS = [13, 18, 21];
const REWRITES = ['dilated_conv', 'upsampling', 'layout', 'fold_pad', 'fold_scale_and_bias', 'global_pool'];

ort.env.wasm.numThreads = 1;
ort.env.logLevel = 'fatal';

function randomImage(shape, random) {
  const length = shape.reduce((a, b) => a * b);
  const pixels = Float32Array.from({ length }, () => 4 * random() - 2);
  return new ort.Tensor('float32', pixels, shape);
}

async function convertAndRun(text, images, options) {
  const files = [{ path: 'model.pbtxt', data: new TextEncoder().encode(text) }];
  const { model, report } = await convert(files, { inputs: ['x:0'], outputs: ['y:0'], ...options });
  const bytes = new Uint8Array(await model.arrayBuffer());
  const session = await ort.InferenceSession.create(bytes, { graphOptimizationLevel: 'disabled' });
  const results = [];
  for (const image of images) results.push((await session.run({ 'x:0': image }))['y:0']);
  await session.release();
  const applied = new Set(report.rewrites.filter(({ kind }) => kind === 'applied').map(({ rule }) => rule));
  return { results, applied };
}

function assertSame(actual, expected, context) {
  actual.forEach((result, run) => {
    assert.deepEqual(result.dims, expected[run].dims, context);
    expected[run].data.forEach((wanted, i) => {
      const isClose = Math.abs(result.data[i] - wanted) <= 1e-4 * (1 + Math.abs(wanted));
      if (!isClose) assert.fail(`${context}: element ${i} of run ${run} is ${result.data[i]}, not ${wanted}`);
    });
  });
}

test('random spatial graphs give the same results with each rewrite on and off', async () => {
  const exercised = new Set();
  for (let seed = 1; seed <= SEEDS; seed++) {
    const { text, shapes } = randomNetwork(seed);
    const images = shapes.map((shape) => randomImage(shape, seeded(seed)));
    const opset = OPSETS[seed % OPSETS.length];
    const attempt = (skipRewrites) =>
      convertAndRun(text, images, { opset, skipRewrites }).catch((cause) => {
        throw new Error(`seed ${seed} without [${skipRewrites}]: ${cause.message}`, { cause });
      });

    const lean = await attempt([]);
    const applied = REWRITES.filter((rule) => lean.applied.has(rule));
    for (const skipped of [REWRITES, ...applied.map((rule) => [rule])]) {
      const plain = await attempt(skipped);
      assertSame(lean.results, plain.results, `seed ${seed} without [${skipped}]`);
      for (const rule of skipped) assert.ok(!plain.applied.has(rule), `seed ${seed}: ${rule} was not skipped`);
    }
    for (const rule of applied) exercised.add(rule);
  }
  assert.deepEqual([...exercised].sort(), [...REWRITES].sort());
});
