import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { dump } from 'npyjs';
import { convert } from 'pb2onnx';
import { check } from 'pb2onnx/check';

import {
  bytesOf,
  cli,
  cliScript,
  execute,
  filesOf,
  frozenGraph,
  node,
  placeholder,
  problemsOf,
  root,
  savedModel,
  scratch,
} from '../node/support.mjs';

const graphOf = (...nodes) => Buffer.from(nodes.join(''));
const checked = async (source, { values, ...options } = {}) =>
  check(source, await convert(source, options), { ...options, values });
const sound = await convert(frozenGraph);

/** The sample's conversion, with each run of bytes replaced by another. */
async function damaged(...changes) {
  const bytes = await bytesOf(sound.model);
  for (const [from, to] of changes) {
    assert.ok(bytes.includes(from), 'the bytes to damage are there');
    to.copy(bytes, bytes.indexOf(from));
  }
  return { ...sound, model: new Blob([bytes]) };
}

const attribute = (name, ...numbers) => Buffer.from([...Buffer.from(name), ...numbers.flatMap((n) => [0x40, n])]);

test('a sound conversion agrees, at two sizes', async () => {
  const { verdict, outputs, runs } = await check(frozenGraph, sound);
  assert.equal(verdict, 'agrees');
  assert.ok(outputs[0].absolute < 1e-4 && outputs[0].points.length > 100);
  assert.deepEqual(
    runs.map(({ shapes }) => shapes['image:0']),
    [sound.report.inputs[0].exampleShape, [1, 37, 37, 3]],
  );
  assert.equal((await checked(savedModel)).verdict, 'agrees');
  assert.equal(
    (await checked(frozenGraph, { inputsAsNchw: ['image:0'], outputsAsNchw: ['probabilities:0'] })).verdict,
    'agrees',
  );
});

test('a damaged weight differs', async () => {
  const bytes = await bytesOf(sound.model);
  const last = bytes.subarray(bytes.length - 8);
  const changed = Buffer.from(last);
  changed.writeFloatLE(last.readFloatLE(0) + 0.25);
  assert.equal((await check(frozenGraph, await damaged([last, changed]))).verdict, 'differs');
});

test('a damaged pad or dilation differs, whether or not the shapes still fit', async () => {
  const [pads, dilations] = [attribute('pads', 6, 6, 6, 6), attribute('dilations', 6, 6)];
  for (const changes of [
    [[pads, attribute('pads', 5, 6, 7, 6)]],
    [[pads, attribute('pads', 5, 6, 6, 6)]],
    [[dilations, attribute('dilations', 5, 5)]],
    [
      [dilations, attribute('dilations', 5, 5)],
      [pads, attribute('pads', 5, 5, 5, 5)],
    ],
  ]) {
    assert.equal((await check(frozenGraph, await damaged(...changes))).verdict, 'differs');
  }
});

test('swapped outputs differ', async () => {
  const graph = graphOf(placeholder('x', 8), node('a', 'Tanh', 'x'), node('b', 'Sigmoid', 'x'));
  const options = { outputs: ['a:0', 'b:0'] };
  const { model } = await convert(graph, { ...options, renameOutputs: ['b:0', 'a:0'] });
  const { verdict, outputs } = await check(graph, { ...(await convert(graph, options)), model }, options);
  assert.deepEqual([verdict, ...outputs.map((output) => output.verdict)], ['differs', 'differs', 'differs']);
});

test('the first tensor that differs is named', async () => {
  const chain = (op) =>
    graphOf(
      placeholder('x', 8),
      node('a', 'Exp', 'x'),
      node('b', op, 'a'),
      node('c', 'Neg', 'b'),
      node('d', 'Tanh', 'c'),
    );
  // The reference is read first, and sees Sin. Every conversion sees Cos, as if the converter mistook one for the other.
  const versions = [chain('Sin')];
  const source = { [Symbol.iterator]: () => [{ path: 'model.pbtxt', data: versions.pop() ?? chain('Cos') }].values() };
  const result = await check(source, await convert(chain('Cos')));
  assert.deepEqual([result.verdict, result.firstDifference], ['differs', { tensor: 'b:0', op: 'Sin' }]);
});

test('a long constant after a short one reaches the reference whole', async () => {
  const text = (name, ...words) =>
    `node { name: "${name}" op: "Const" attr { key: "dtype" value { type: DT_STRING } } attr { key: "value" value { tensor {
      dtype: DT_STRING tensor_shape { dim { size: ${words.length} } } string_val: ${JSON.stringify(words)} } } } }`;
  const { outputs } = await checked(graphOf(text('a', 'x'), text('b', '', 'a longer one')), { outputs: ['a', 'b'] });
  assert.equal(outputs[1].verdict, 'agrees');
});

test('constant and random outputs are no comfort', async () => {
  const constant = await checked(graphOf(placeholder('x', 8), node('y', 'Sub', 'x', 'x')));
  assert.equal(constant.verdict, 'unchecked');
  assert.match(constant.summary, /constant value.*proves nothing/);

  const shape = 'node { name: "s" op: "Shape" input: "x" }';
  const noise = 'node { name: "r" op: "RandomUniform" input: "s" attr { key: "dtype" value { type: DT_FLOAT } } }';
  const random = await checked(graphOf(placeholder('x', 8), shape, noise, node('y', 'Add', 'x', 'r')));
  assert.equal(random.verdict, 'unchecked');
  assert.match(random.summary, /RandomUniform.*loads and runs/);
});

test("the user's sizes and values are taken, and must fit", async () => {
  const [, height, width] = sound.report.inputs[0].shape;
  const { runs } = await check(frozenGraph, sound, { sizes: { [height]: [9, 20], [width]: [11] } });
  assert.deepEqual(
    runs.map(({ shapes }) => shapes['image:0']),
    [
      [1, 9, 11, 3],
      [1, 20, 11, 3],
    ],
  );

  const file = (...shape) =>
    dump(
      Float32Array.from({ length: 48 }, (_, i) => Math.sin(i)),
      shape,
    );
  const own = await check(frozenGraph, sound, { values: { image: file(1, 4, 4, 3) } });
  assert.deepEqual([own.verdict, own.runs.length, own.runs[0].shapes], ['agrees', 1, { 'image:0': [1, 4, 4, 3] }]);
  const [problem] = await problemsOf(check(frozenGraph, sound, { values: { image: file(4, 12) } }));
  assert.match(problem.message, /needs the shape/);
});

test("a lone output value is judged on the user's input", async () => {
  const graph = (op) => graphOf(placeholder('x', 1), node('y', op, 'x'));
  const values = { x: { shape: [1], data: [0.5] } };
  assert.equal((await checked(graph('Sin'), { values })).verdict, 'agrees');
  assert.equal((await check(graph('Sin'), await convert(graph('Cos')), { values })).verdict, 'differs');
});

test("NaN in the user's input raises no alarm", async () => {
  const values = { x: { shape: [4], data: [NaN, 1, -1, 2] } };
  for (const op of ['Relu', 'Relu6', 'Sigmoid', 'Softmax', 'Sign']) {
    const { verdict } = await checked(graphOf(placeholder('x', 4), node('y', op, 'x')), { values });
    assert.notEqual(verdict, 'differs', op);
  }
});

test("where no size fits, the check asks for one, and keeps the runtime's words apart", async () => {
  const shape = `node { name: "s" op: "Const" attr { key: "dtype" value { type: DT_INT32 } }
    attr { key: "value" value { tensor { dtype: DT_INT32 tensor_shape { dim { size: 2 } } int_val: [-1, 1009] } } } }`;
  const graph = graphOf(placeholder('x', -1), shape, node('y', 'Reshape', 'x', 's'));
  const conversion = await convert(graph);
  const [input] = conversion.report.inputs;
  input.exampleShape = [null];
  const { summary, outputs } = await check(graph, conversion);
  assert.equal(
    summary,
    `y:0 could not be checked: it ran with none of the sizes that were tried, so give ${input.shape[0]}.`,
  );
  assert.match(outputs[0].detail, /ERROR_CODE/);
  assert.equal((await check(graph, conversion, { sizes: { [input.shape[0]]: [1009] } })).verdict, 'agrees');
});

test("a graph model is checked by TensorFlow.js's own loader, from the user's files", async () => {
  const files = Object.entries(filesOf(`${root}/examples/models/upscaler`)).map(([path, data]) => ({ path, data }));
  const conversion = await convert(files);
  assert.equal((await check(files, conversion)).verdict, 'agrees');
  files.find(({ path }) => path.endsWith('.bin')).data.writeFloatLE(9);
  assert.equal((await check(files, conversion)).verdict, 'differs');
});

test('dropout is judged where it is switched off, and only there', async () => {
  const shape = 'node { name: "s" op: "Shape" input: "x" }';
  const noise = 'node { name: "r" op: "RandomUniform" input: "s" attr { key: "dtype" value { type: DT_FLOAT } } }';
  const mask = node('a', 'Add', 'keep', 'r') + node('mask', 'Floor', 'a');
  const graph = graphOf(placeholder('x', 8), placeholder('keep'), shape, noise, mask, node('y', 'Mul', 'x', 'mask'));
  const keeping = (share) => checked(graph, { values: { keep: { shape: [], data: [share] } } });
  assert.equal((await keeping(1)).verdict, 'agrees');
  assert.match((await keeping(0.5)).summary, /could not be checked.*dropout is switched on/);
});

test("the conversion's own sizes and input types count", async () => {
  const [, height] = sound.report.inputs[0].shape;
  const { verdict, runs } = await checked(frozenGraph, { sizes: { [height]: 9 }, inputTypes: { image: 'uint8' } });
  assert.deepEqual([verdict, runs[0].shapes['image:0'][1]], ['agrees', 9]);
});

test("a loop's settings are asked for, not guessed", async () => {
  const graph = graphOf(placeholder('step'), node('y', 'Sin', 'step'));
  const conversion = await convert(graph, { inputs: { step: [] } });
  conversion.report.after.ops.Loop = 1;
  assert.match((await check(graph, conversion)).summary, /Give your own values for step:0/);
  assert.equal((await check(graph, conversion, { values: { step: { shape: [], data: [0.5] } } })).verdict, 'agrees');
});

test('a model too large for the runtimes gets a message', async () => {
  const model = { size: 3e9 };
  const { verdict, summary } = await check(frozenGraph, { ...sound, model });
  assert.equal(verdict, 'unchecked');
  assert.match(summary, /over 600 MB/);
});

test('--check prints its verdict, and exits with 0 where it cannot tell', async () => {
  const folder = scratch();
  const agreed = await cli(folder, frozenGraph, '--check');
  assert.equal(agreed.status, 0);
  assert.match(agreed.stderr, /check: agrees/);

  // TensorFlow.js computes in float32, where adding 1e9 loses x altogether.
  const double = (text) => text.replaceAll('DT_FLOAT', 'DT_DOUBLE');
  const mine =
    'attr { key: "dtype" value { type: DT_FLOAT } } attr { key: "value" value { tensor { dtype: DT_FLOAT double_val: 1e9 } } }';
  const far = [
    placeholder('x', 64),
    `node { name: "c" op: "Const" ${mine} }`,
    node('a', 'Add', 'x', 'c'),
    node('y', 'Sub', 'a', 'c'),
  ];
  fs.writeFileSync(`${folder}/far.pbtxt`, double(far.join('')));
  const precise = await cli(folder, 'far.pbtxt', '--check');
  assert.equal(precise.status, 0);
  assert.match(precise.stderr, /check: could not be checked.*float64/);
});

test('--check exits with 3 for a difference', async () => {
  const graph = (op) => placeholder('x', 8) + node('y', op, 'x');
  const folder = scratch({
    'model.pbtxt': graph('Sin'),
    // Changes the graph once the model has been written, so that the check meets another.
    'meddle.cjs': `const fs = require('node:fs'), rename = fs.renameSync;
      fs.renameSync = (...paths) => (rename(...paths), fs.writeFileSync('model.pbtxt', ${JSON.stringify(graph('Cos'))}));`,
  });
  const words = ['--require', './meddle.cjs', cliScript, 'model.pbtxt', '--check'];
  const { status, stderr } = await execute(process.execPath, words, { cwd: folder });
  assert.equal(status, 3);
  assert.match(stderr, /check: differs/);
});
