// How weights are stored. The op tests compare the results of the same recorded graphs with TensorFlow's.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { convert } from 'pb2onnx';

import { convertVariant } from '../ops/check.mjs';
import { casesOf } from '../ops/fixtures.mjs';
import { seeded } from '../properties/spatial-graphs.mjs';
import { bytesOf, cli, node, placeholder, problemsOf, runModel, scratch } from './support.mjs';

// The bytes of the weights that each graph needs.
const NEEDED = {
  scaled_by_level: 3 * 3 * 16 * 24 * 4,
  tied_embedding: 400 * 32 * 4,
  overlapping_slices: 64 * 200 * 4,
  eight_bit_kernel: 3 * 3 * 16 * 64,
  half_kernels_joined: 2 * 64 * 80 * 2,
  used_in_a_branch: 64 * 100,
  table_of_three_features: 300 * 34,
};
const ROOM_FOR_NODES = 4000;

for (const { name, variants } of casesOf('weights').filter(({ name }) => name in NEEDED)) {
  test(`${name} is no larger than the weights that it needs`, async () => {
    const sizeWith = async (options) => (await convertVariant(convert, variants[0], options)).model.size;
    for (const opset of [9, 18])
      assert.ok((await sizeWith({ opset })) < NEEDED[name] + ROOM_FOR_NODES, `opset ${opset}`);
    assert.ok((await sizeWith({ skipRewrites: ['store_once'] })) > 1.9 * NEEDED[name]);
  });
}

const [ROWS, COLUMNS] = [64, 48];

/** y = x @ w, or x + w. With the identity for x, a product is the weights as the runtime sees them. */
function graphOf(weights, op = 'MatMul', rows = ROWS) {
  const shape = `tensor_shape { dim { size: ${rows} } dim { size: ${weights.length / rows} } }`;
  const constant = `node { name: "w" op: "Const" attr { key: "dtype" value { type: DT_FLOAT } }
    attr { key: "value" value { tensor { dtype: DT_FLOAT ${shape} float_val: [${weights.join()}] } } } }\n`;
  return placeholder('x', -1, op === 'MatMul' ? rows : COLUMNS) + constant + node('y', op, 'x', 'w');
}

const convertText = (text, options) => convert([{ path: 'model.pbtxt', data: Buffer.from(text) }], options);

function randomWeights(scaleAt = () => 1) {
  const random = seeded(1);
  return Float32Array.from({ length: ROWS * COLUMNS }, (_, i) => (2 * random() - 1) * scaleAt(i));
}

for (const [type, share, mostError] of [
  ['float16', 1 / 2, 2 ** -11],
  ['int8', 1 / 4, 1 / 254],
]) {
  test(`${type} takes ${share} of the room, keeps each channel precise, and reports its true error`, async () => {
    const scaleAt = (i) => (i % COLUMNS === 3 ? 0 : 2 ** ((i % COLUMNS) % 12));
    const weights = randomWeights(scaleAt);
    const { model, report } = await convertText(graphOf(weights), { weights: type });
    assert.ok(model.size < share * weights.byteLength + 700);
    assert.deepEqual([report.inputs[0].type, report.outputs[0].type], ['float32', 'float32']);

    const identity = Float32Array.from({ length: ROWS * ROWS }, (_, i) => (i % (ROWS + 1) === 0 ? 1 : 0));
    const results = await runModel(await bytesOf(model), { 'x:0': { shape: [ROWS, ROWS], data: identity } });
    const errors = results['y:0'].data.map((value, i) => Math.abs(value - weights[i]));
    assert.ok(errors.every((error, i) => error <= mostError * scaleAt(i)));
    const [largestError, largestValue] = [Math.max(...errors), Math.max(...weights.map(Math.abs))];
    assert.deepEqual(report.weights, [
      { name: 'y', shape: [ROWS, COLUMNS], storedAs: type, largestError, largestValue },
    ]);
  });
}

test('a tensor that cannot bear a type gets a wider one', async () => {
  const storedAs = async (weights, type, ...rest) =>
    (await convertText(graphOf(weights, ...rest), { weights: type })).report.weights.map((weight) => weight.storedAs);
  const scaled = (scale) => randomWeights(() => scale);
  assert.deepEqual(await storedAs(scaled(1e5), 'float16'), ['float32'], 'too large');
  assert.deepEqual(await storedAs(scaled(1e-7), 'float16'), ['float32'], 'too small');
  assert.deepEqual(await storedAs(scaled(1e5), 'int8'), ['int8']);
  assert.deepEqual(await storedAs(scaled(5000).map(Math.round), 'int8'), ['float32'], 'whole numbers');
  assert.deepEqual(await storedAs(scaled(1).with(9, NaN), 'int8'), ['float32'], 'NaN');
  assert.deepEqual(await storedAs(scaled(1), 'int8', 'MatMul', 16), ['float16'], 'few weights to a channel');
  const withOutliers = Float32Array.from({ length: 4096 * 2 }, (_, i) => (i < 2 ? 300 : Math.sin(i)));
  assert.deepEqual(await storedAs(withOutliers, 'int8', 'MatMul', 4096), ['float16'], 'outliers');
  assert.deepEqual(await storedAs(scaled(1).slice(0, 8 * ROWS), 'int8'), [], 'too few to matter');
  assert.deepEqual(await storedAs(scaled(1), 'int8', 'AddV2'), [], 'no weights of a layer');
});

test('--weights says what it did, and takes only the three types', async () => {
  const folder = scratch({ 'model.pbtxt': graphOf(randomWeights()) });
  assert.match(
    (await cli(folder, 'model.pbtxt', '--weights', 'int8')).stderr,
    /weights 1 as int8; the largest error is 0\.39%/,
  );
  assert.equal((await cli(folder, 'model.pbtxt', '--weights', 'int4')).status, 2);
  const [problem] = await problemsOf(convertText(graphOf(randomWeights()), { weights: 'int4' }));
  assert.equal(problem.code, 'invalid-option');
});
