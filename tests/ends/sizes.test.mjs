// The names of unknown sizes, the ranks of inputs, and example shapes.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { convert } from 'pb2onnx';

import { runModel } from '../node/support.mjs';
import { attr, graph, input, ints, node, weights } from './support.mjs';

const reportOf = async (...nodes) => (await convert(graph(...nodes))).report;
const shapesOf = (ends) => ends.map(({ shape }) => shape);

const concat = (name, inputs, axis) => [
  ints(`${name}/axis`, axis),
  node(name, 'ConcatV2', [...inputs, `${name}/axis`]),
];
const reshape = (name, from, sizes) => [ints(`${name}/shape`, sizes), node(name, 'Reshape', [from, `${name}/shape`])];
const conv = (name, from, filter, stride = 1) => [
  weights(`${name}/w`, filter),
  node(
    name,
    'Conv2D',
    [from, `${name}/w`],
    attr('padding', "s: 'VALID'"),
    attr('strides', `list { i: [1, ${stride}, ${stride}, 1] }`),
  ),
];

test('sizes that are proved equal share a name, and those that only broadcast do not', async () => {
  const inputs = [input('age', [-1, 1]), input('item', [-1, 2]), input('gain', [-1, 1])];
  const nodes = [...inputs, concat('both', ['age', 'item'], 1), node('y', 'Mul', ['both', 'gain'])];
  const report = await reportOf(...nodes);
  assert.deepEqual(shapesOf([...report.inputs, ...report.outputs]), [
    ['batch', 1],
    ['batch', 2],
    ['gain_dim0', 1],
    ['y_dim0', 3],
  ]);
  const fixed = await convert(graph(...nodes), { sizes: { batch: 5 } });
  assert.deepEqual(shapesOf(fixed.report.inputs.slice(0, 2)).flat(), [5, 1, 5, 2]);
});

test("each size's name is an identifier, and no two sizes get one by chance", async () => {
  const report = await reportOf(input('0/ä', [-1]), input('0_ä', [-1]), concat('y/z', ['0/ä', '0_ä'], 0));
  const names = shapesOf([...report.inputs, ...report.outputs]).flat();
  for (const name of names) assert.match(name, /^[A-Za-z_]\w*$/);
  assert.equal(new Set(names).size, 3);
});

test('an input of unknown rank gets the rank that its use implies', async () => {
  const report = await reportOf(
    input('image', null),
    conv('y', 'image', [1, 1, 3, 2]),
    input('count', null, 'INT32'),
    ints('one', 1),
    node('more', 'Add', ['count', 'one']),
    node('steps', 'Range', ['one', 'more', 'one']),
  );
  assert.deepEqual(
    shapesOf(report.inputs).map((shape) => shape.slice(0, 2)),
    [['image_dim0', 'image_dim1'], []],
  );
});

const PICTURE = input('x', [-1, -1, -1, -1]);
const DEMANDING = {
  'one channel': [PICTURE, conv('y', 'x', [3, 3, 1, 2])],
  'a wide filter': [PICTURE, conv('y', 'x', [70, 70, 1, 1])],
  'a dense layer after a flatten': [PICTURE, conv('a', 'x', [3, 3, 2, 1], 2), reshape('y', 'a', [-1, 121])],
  'a long signal': [input('x', [-1]), reshape('y', 'x', [1, 44100])],
  'whole seconds': [input('x', [-1]), reshape('y', 'x', [-1, 44100])],
  'two widths of a given sum': [
    input('x', [1, -1]),
    input('h', [1, -1]),
    concat('a', ['x', 'h'], 1),
    weights('w', [5, 2]),
    node('b', 'MatMul', ['a', 'w']),
    concat('y', ['b', 'h'], 0),
  ],
  'a second input of twice the length': [
    input('x', [1, -1]),
    input('twice', [1, -1]),
    concat('a', ['x', 'x'], 1),
    node('y', 'Add', ['a', 'twice']),
  ],
};

for (const [name, nodes] of Object.entries(DEMANDING)) {
  test(`the example shapes suit ${name}`, async () => {
    const { model, report } = await convert(graph(...nodes));
    const zeros = (shape) => ({ shape, data: new Float32Array(shape.reduce((a, b) => a * b, 1)) });
    const feeds = Object.fromEntries(report.inputs.map((end) => [end.name, zeros(end.exampleShape)]));
    const results = await runModel(new Uint8Array(await model.arrayBuffer()), feeds);
    assert.ok(results['y:0'].data.length > 0);
    if (feeds['twice:0']) assert.equal(feeds['twice:0'].shape[1], 2 * feeds['x:0'].shape[1]);
  });
}

test('a size that nothing satisfies is left to the user', async () => {
  const report = await reportOf(input('x', [2, -1]), reshape('y', 'x', [7]));
  assert.deepEqual(report.inputs[0].exampleShape, [2, null]);
});
