// No optional rewrite changes what a model computes. PB2ONNX_SEEDS=2000 tries more networks.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import * as ort from 'onnxruntime-web';
import { convert } from 'pb2onnx';

import { convertVariant, NEWEST_OPSET, runModel } from '../ops/check.mjs';
import { casesOf, families } from '../ops/fixtures.mjs';
import { largeSoundNetwork, randomNetwork, seeded } from './spatial-graphs.mjs';

const SEEDS = Number(process.env.PB2ONNX_SEEDS ?? 60);
const OPSETS = [13, 18, 21];
const RECORDED_CASES_FOR_EACH_RULE = 3;

// A name that is no rule's is refused with all that are.
const SKIPPABLE = await convert(new Uint8Array(1), { skipRewrites: ['?'] }).catch(
  ({ problems }) => problems[0].choices,
);
const timesTried = new Map(SKIPPABLE.map((rule) => [rule, 0]));

const appliedIn = (report) =>
  SKIPPABLE.filter((name) => report.rewrites.some(({ kind, rule }) => kind === 'applied' && rule === name));

// Translation folds constants and drops what does nothing, whatever is skipped.
function assertSkipped(rules, report, context) {
  const stayed = appliedIn(report).filter(
    (rule) => rules.includes(rule) && !['constant_folding', 'no_ops'].includes(rule),
  );
  assert.deepEqual(stayed, [], `${context}: not skipped`);
}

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
  return { results, report };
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

async function assertSameOnAndOff(name, { text, shapes }, opset, random) {
  const images = shapes.map((shape) => randomImage(shape, random));
  const attempt = (skipRewrites) =>
    convertAndRun(text, images, { opset, skipRewrites }).catch((cause) => {
      throw new Error(`${name} without [${skipRewrites}]: ${cause.message}`, { cause });
    });
  const lean = await attempt([]);
  const applied = appliedIn(lean.report);
  for (const skipped of [SKIPPABLE, ...applied.map((rule) => [rule])]) {
    const plain = await attempt(skipped);
    assertSame(lean.results, plain.results, `${name} without [${skipped}]`);
    assertSkipped(skipped, plain.report, name);
  }
  for (const rule of applied) timesTried.set(rule, timesTried.get(rule) + 1);
}

test('random spatial graphs give the same results with each rewrite on and off', async () => {
  for (let seed = 1; seed <= SEEDS; seed++) {
    await assertSameOnAndOff(`seed ${seed}`, randomNetwork(seed), OPSETS[seed % OPSETS.length], seeded(seed));
  }
});

test('so does a large 1-D network', () => assertSameOnAndOff('the network', largeSoundNetwork(), 18, seeded(1)));

// The op tests run these with every rewrite on.
test("recorded graphs give TensorFlow's results with the other rewrites off", async () => {
  const likeliestFirst = [
    ...new Set([
      'rewrites',
      'recurrent',
      'unrolled',
      'transformers',
      'quantisation',
      'weights',
      'portable',
      ...families,
    ]),
  ];
  for (const family of likeliestFirst) {
    if (![...timesTried.values()].includes(0)) break;
    for (const testCase of casesOf(family).filter(({ refusal }) => !refusal)) {
      const [variant] = testCase.variants;
      const opset = Math.max(NEWEST_OPSET, ...Object.keys(testCase.becomes ?? {}));
      const { report } = await convertVariant(convert, variant, { opset });
      for (const rule of appliedIn(report).filter((rule) => timesTried.get(rule) < RECORDED_CASES_FOR_EACH_RULE)) {
        const context = `${testCase.name} without ${rule}`;
        const plain = await convertVariant(convert, variant, { opset, skipRewrites: [rule] });
        await runModel(plain.model, testCase, variant, 'disabled').catch((cause) => {
          throw new Error(`${context}: ${cause.message}`, { cause });
        });
        assertSkipped([rule], plain.report, context);
        timesTried.set(rule, timesTried.get(rule) + 1);
      }
    }
  }
});

test('the tests above met every rewrite that can be skipped', () => {
  const neverApplied = SKIPPABLE.filter((rule) => timesTried.get(rule) === 0);
  assert.ok(neverApplied.length === 0, `Add a case to tests/ops/cases that applies ${neverApplied.join(', ')}.`);
});
