// TensorFlow.js graph models: what TensorFlow.js computes from the same files, and what bad files are told.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import '@tensorflow/tfjs-backend-cpu';
import { loadGraphModel } from '@tensorflow/tfjs-converter';
import * as tf from '@tensorflow/tfjs-core';
import { convert } from 'pb2onnx';

import { bytesOf, problemsOf, runModel } from './support.mjs';

tf.enableProdMode();

const base64 = (text) => Buffer.from(text).toString('base64');
const FLOAT = { type: 'DT_FLOAT' };
const shapeOf = (sizes) => ({ dim: sizes.map((size) => ({ size: String(size) })) });
const node = (name, op, input, attr = {}) => ({ name, op, input, attr: { T: FLOAT, ...attr } });
const input = (name, sizes, type = 'DT_FLOAT') => ({
  name,
  op: 'Placeholder',
  attr: { dtype: { type }, shape: { shape: shapeOf(sizes) } },
});
const constant = (name, type = 'DT_FLOAT') => ({
  name,
  op: 'Const',
  attr: { dtype: { type }, value: { tensor: { dtype: type } } },
});
const fused = (...steps) => ({
  fused_ops: { list: { s: steps.map(base64) } },
  num_args: { i: String(steps.filter((step) => step !== 'Relu6').length) },
});
const WINDOW = {
  strides: { list: { i: ['1', '1', '1', '1'] } },
  dilations: { list: { i: ['1', '1', '1', '1'] } },
  explicit_paddings: { list: {} },
  padding: { s: base64('SAME') },
  data_format: { s: base64('NHWC') },
};

const waves = (count) => Array.from({ length: count }, (_, i) => Math.sin(3 * i + count));
const sizeOf = (shape) => shape.reduce((a, b) => a * b, 1);
const weight = (name, shape, dtype, array, quantization) => ({
  entry: { name, shape, dtype, ...(quantization && { quantization }) },
  bytes: Buffer.from(array.buffer, array.byteOffset, array.byteLength),
});
const floats = (name, ...shape) => weight(name, shape, 'float32', Float32Array.from(waves(sizeOf(shape))));
const integers = (name, shape, numbers) => weight(name, shape, 'int32', Int32Array.from(numbers));
function levels(name, Levels, ...shape) {
  const stored = Levels.from(waves(sizeOf(shape)), (wave) => 128 + 127 * wave);
  return weight(name, shape, 'float32', stored, {
    dtype: `uint${8 * Levels.BYTES_PER_ELEMENT}`,
    scale: 0.01,
    min: -1.2,
  });
}
function halves(name, ...shape) {
  const bits = Uint16Array.from(waves(sizeOf(shape)), (wave, i) => 0x3800 + 900 * wave + 0x8000 * (i % 2));
  return weight(name, shape, 'float32', bits, { dtype: 'float16' });
}
function words(name, list) {
  const parts = list.flatMap((word) => [
    Buffer.from(Uint32Array.of(Buffer.byteLength(word)).buffer),
    Buffer.from(word),
  ]);
  return weight(name, [list.length], 'string', Buffer.concat(parts));
}

/** The shards are cut in the middle of values. */
function saved(members, weights, shardSize = 23) {
  const all = Buffer.concat(weights.map(({ bytes }) => bytes));
  const shards = Array.from({ length: Math.ceil(all.length / shardSize) }, (_, i) => ({
    path: `shard${i}`,
    data: all.subarray(i * shardSize, (i + 1) * shardSize),
  }));
  const weightsManifest = [
    { paths: shards.map(({ path }) => `./${path}`), weights: weights.map(({ entry }) => entry) },
  ];
  return { json: { weightsManifest, ...members, modelTopology: { ...members.modelTopology, versions: {} } }, shards };
}

const filesOf = ({ json, shards }) => [{ path: 'model.json', data: Buffer.from(JSON.stringify(json)) }, ...shards];

async function assertAgrees(model, name, fed, output) {
  const reference = await loadGraphModel(
    tf.io.fromMemory({
      ...structuredClone(model.json),
      weightSpecs: model.json.weightsManifest[0].weights,
      weightData: Uint8Array.from(Buffer.concat(model.shards.map(({ data }) => data))).buffer,
    }),
  );
  const expected = await reference.executeAsync({ [name]: tf.tensor(fed.data, fed.shape, fed.type) }, output);
  const { model: onnx, report } = await convert(filesOf(model));
  assert.equal(report.format, 'tfjs-graph');
  assert.equal(report.inputs.length, 1);
  const [actual] = Object.values(await runModel(await bytesOf(onnx), { [report.inputs[0].name]: fed }));
  assert.deepEqual(actual.shape, expected.shape);
  for (const [i, wanted] of expected.dataSync().entries())
    assert.ok(Math.abs(Number(actual.data[i]) - wanted) < 1e-4, `element ${i} is ${actual.data[i]}, not ${wanted}`);
  return report;
}

const NETWORK_WEIGHTS = [
  levels('filter', Uint8Array, 3, 3, 1, 3),
  floats('bias', 3),
  floats('slope', 1, 1, 3),
  halves('depth', 2, 2, 3, 1),
  integers('shape', [2], [-1, 12]),
  levels('kernel', Uint16Array, 12, 2),
  floats('rows', 2, 2),
];
const network = saved(
  {
    signature: { inputs: { image: { name: 'x:0' } }, outputs: { scores: { name: 'y:0' } } },
    modelTopology: {
      node: [
        input('x', [-1, 2, 2, 1]),
        ...NETWORK_WEIGHTS.map(({ entry }) => constant(entry.name, entry.name === 'shape' ? 'DT_INT64' : 'DT_FLOAT')),
        node('conv', '_FusedConv2D', ['x', 'filter', 'bias', 'slope'], { ...WINDOW, ...fused('BiasAdd', 'Prelu') }),
        node('each', 'FusedDepthwiseConv2dNative', ['conv', 'depth', 'bias'], { ...WINDOW, ...fused('BiasAdd') }),
        node('leaky', 'Prelu', ['each', 'slope']),
        node('flat', 'Reshape', ['leaky', 'shape']),
        node('y', '_FusedMatMul', ['flat', 'kernel', 'rows'], fused('BiasAdd', 'Relu6')),
      ],
      // The converter leaves this stand-in.
      library: { function: [{ signature: { name: 'Prelu', inputArg: [], outputArg: [] }, ret: {} }] },
    },
  },
  NETWORK_WEIGHTS,
);

test('fused ops and quantised weights, in shards', async () => {
  const report = await assertAgrees(network, 'x', { shape: [2, 2, 2, 1], data: waves(8) }, 'y');
  assert.deepEqual([report.inputs[0].name, report.outputs[0].name], ['image', 'scores']);
  assert.equal(report.after.ops.PRelu, 2);
});

test('a While whose functions have weights', async () => {
  const functionOf = (name, nodeDef, result, type) => ({
    signature: { name, inputArg: [{ name: 'v', ...FLOAT }], outputArg: [{ name: 'out', type }] },
    nodeDef,
    ret: { out: result },
  });
  const functions = [
    functionOf('test', [constant('test/top'), node('less', 'Less', ['v', 'test/top:output:0'])], 'less:z:0', 'DT_BOOL'),
    functionOf('body', [constant('body/by'), node('more', 'Mul', ['v', 'body/by:output:0'])], 'more:z:0', 'DT_FLOAT'),
  ];
  const regions = {
    T: { list: { type: ['DT_FLOAT'] } },
    cond: { func: { name: 'test' } },
    body: { func: { name: 'body' } },
  };
  const model = saved(
    {
      modelTopology: {
        node: [input('x', []), node('y', 'StatelessWhile', ['x'], regions)],
        library: { function: functions },
      },
    },
    [
      weight('test/top', [], 'float32', Float32Array.of(20)),
      weight('body/by', [], 'float32', Uint8Array.of(5), { dtype: 'uint8', scale: 0.5, min: -1 }),
    ],
  );
  await assertAgrees(model, 'x', { shape: [], data: [2] }, 'y');
});

const TYPES = { key_dtype: { type: 'DT_STRING' }, value_dtype: { type: 'DT_INT32' } };
const TABLE = { name: 'table', op: 'HashTableV2', attr: TYPES };
const IN_AND_OUT = { Tin: TYPES.key_dtype, Tout: TYPES.value_dtype };
const FILLING = [
  TABLE,
  constant('keys', 'DT_STRING'),
  constant('values', 'DT_INT32'),
  { name: 'fill', op: 'LookupTableImportV2', input: ['table', 'keys', 'values'], attr: IN_AND_OUT },
];
const lookUp = (table) => [
  input('x', [-1], 'DT_STRING'),
  table,
  constant('other', 'DT_INT32'),
  { name: 'y', op: 'LookupTableFindV2', input: [table.name, 'x', 'other'], attr: IN_AND_OUT },
];
const VOCABULARY = [words('keys', ['one', 'zwölf']), integers('values', [2], [1, 12]), integers('other', [], [-1])];
const WORDS = { type: 'string', shape: [3], data: ['zwölf', 'two', 'one'] };

test('a table that both graphs name', () =>
  assertAgrees(
    saved({ modelTopology: { node: lookUp(TABLE) }, modelInitializer: { node: FILLING } }, VOCABULARY),
    'x',
    WORDS,
    'y',
  ));

test('a table that the initialiser hands to a Placeholder', () => {
  const members = {
    signature: {
      inputs: { x: { name: 'x:0' }, unknown: { name: 'unknown:0', resourceId: 7 } },
      outputs: { y: { name: 'y:0' } },
    },
    modelTopology: { node: lookUp(input('unknown', [], 'DT_RESOURCE')) },
    modelInitializer: {
      node: [...FILLING, node('Identity', 'Identity', ['table', '^fill'], { T: { type: 'DT_RESOURCE' } })],
    },
    initializerSignature: { outputs: { 'Identity:0': { name: 'Identity:0', resourceId: 7 } } },
  };
  return assertAgrees(saved(members, VOCABULARY), 'x', WORDS, 'y');
});

function changed(change) {
  const model = { json: structuredClone(network.json), shards: [...network.shards] };
  change(model, model.json.weightsManifest[0]);
  return filesOf(model);
}

const [whole, ...shards] = filesOf(network);
for (const [what, files, code, cause] of [
  [
    'a file that is cut off',
    [{ ...whole, data: whole.data.subarray(0, -9) }, ...shards],
    'truncated-file',
    /model\.json/,
  ],
  ['a missing shard', changed((model) => model.shards.splice(2, 1)), 'missing-variables', /shard2 is missing/],
  [
    'a short shard',
    changed((model) => (model.shards[0] = { path: 'shard0', data: Buffer.alloc(3) })),
    'damaged-weights',
    /end within kernel/,
  ],
  [
    'a long shard',
    changed((model) => (model.shards[0] = { path: 'shard0', data: Buffer.alloc(99) })),
    'mismatched-weights',
    /another model/,
  ],
  ['a shard above the folder', changed((_, group) => (group.paths[0] = 'a/../../b')), 'damaged-file', /outside/],
  [
    'a shard at an address',
    changed((_, group) => (group.paths[0] = 'https://example.com/b')),
    'damaged-file',
    /outside/,
  ],
  ['a negative size', changed((_, group) => (group.weights[0].shape[0] = -3)), 'damaged-file', /filter/],
  [
    'a weight that is not listed',
    changed((_, group) => (group.weights[1].name = 'b')),
    'invalid-graph',
    /bias .*no value/,
  ],
  [
    'a node that is no object',
    changed((model) => model.json.modelTopology.node.push(3)),
    'damaged-file',
    /model\.json/,
  ],
]) {
  test(`${what} is refused by name`, async () => {
    const [problem] = await problemsOf(convert(files));
    assert.equal(problem.code, code);
    assert.match(problem.message, cause);
  });
}
