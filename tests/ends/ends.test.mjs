// With no options, a model gets the ends that its author meant.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { convert } from 'pb2onnx';

import {
  assertResults,
  filesOf,
  graph,
  input,
  namesOf,
  node,
  problemsOf,
  recorded,
  warningsOf,
  weights,
} from './support.mjs';

const converted = (name, options) => convert(filesOf(recorded[name]), options);
const NEED_OPTIONS = ['default_that_trains', 'hashed_words'];

for (const [name, recording] of Object.entries(recorded).filter(([name]) => !NEED_OPTIONS.includes(name))) {
  test(`${name} has its author's ends, and TensorFlow's results`, async () => {
    const { model, report } = await converted(name);
    assert.deepEqual(namesOf(report.inputs), Object.keys(recording.inputs));
    assert.deepEqual(namesOf(report.outputs).sort(), Object.keys(recording.outputs).sort());
    await assertResults(model, recording);
  });
}

test('a guess is told, with its runners-up', async () => {
  for (const [name, outputs] of [
    ['class_beside_its_probabilities', ['probabilities:0']],
    ['softmax_under_a_second_head', ['MatMul_1:0', 'Softmax:0']],
  ]) {
    const { report } = await converted(name);
    assert.equal(report.outputsGuessed, true);
    assert.match(warningsOf(report, 'find_ends')[0], RegExp(`guess.*runner-up is ${outputs.at(-1)}`));
    const [{ kind, options }] = report.suggestions;
    assert.deepEqual([kind, options], ['outputs', { outputs }]);
    const again = (await converted(name, options)).report;
    assert.deepEqual([namesOf(again.outputs), again.outputsGuessed], [outputs, false]);
  }
  assert.equal((await converted('one_picture')).report.outputsGuessed, false);
});

test('a refusal that may follow from a guess says so', async () => {
  const network = [input('x', [1, 2]), node('p', 'Softmax', ['x']), weights('w', [2, 2])];
  const source = graph(network, node('h', 'MatMul', ['p', 'w']), node('y', 'BesselI0', ['h']));
  const [guessed] = await problemsOf(convert(source));
  assert.match(guessed.hint, /guess.* y:0 was taken/);
  assert.equal(guessed.suggestions[0].kind, 'outputs');
  assert.doesNotMatch((await problemsOf(convert(source, { outputs: ['y'] })))[0].hint, /guess/);
});

test('switches are pointed out, and no other scalar is', async () => {
  const { report } = await converted('switches_for_training');
  const [{ kind, options }] = report.suggestions;
  assert.deepEqual([kind, options], ['switches', { set: { 'keep_prob:0': '1', 'training:0': 'false' } }]);
  assert.deepEqual(
    report.inputs.slice(1).map(({ shape, exampleValue }) => [shape, exampleValue]),
    [
      [[], 1],
      [[], 0],
      [[], undefined],
    ],
  );
  const frozen = await converted('switches_for_training', options);
  const { inputs, outputs } = recorded.switches_for_training;
  await assertResults(frozen.model, { inputs: { 'x:0': inputs['x:0'], 'gain:0': inputs['gain:0'] }, outputs });
  assert.deepEqual([frozen.report.suggestions, frozen.report.warnings], [[], []]);
  assert.match(warningsOf(report, 'inexact')[0], /RandomUniform/);
});

test('a default that trains is pointed out', async () => {
  const { report } = await converted('default_that_trains');
  assert.match(warningsOf(report, 'training_switch')[0], /as in training.*training:0 at false/);
  const { model } = await converted('default_that_trains', report.suggestions[0].options);
  await assertResults(model, recorded.default_that_trains);
});

test('a decoded input has what its decoder says of it, and a warning', async () => {
  const described = async (name, options) => {
    const { report } = await converted(name, options);
    assert.match(warningsOf(report, 'decoded_input').at(-1), /feed/);
    return report.inputs.map(({ decoded, type, shape }) => `${decoded} ${type} ${shape.join()}`);
  };
  assert.deepEqual(await described('one_picture'), ['image uint8 file_dim0,file_dim1,3']);
  assert.deepEqual(await described('one_picture', { inputs: { file: [4, 5, 3] } }), ['image uint8 4,5,3']);
  assert.deepEqual(await described('batch_in_base64', { inputs: { files: [1, 4, 5, 3] } }), ['image uint8 1,4,5,3']);
  assert.deepEqual(await described('sound'), ['wav float32 8,1', 'wav int32 ']);
  assert.deepEqual(await described('one_example'), ['example float32 2']);
});

test('ends that are named win over a decoder', async () => {
  const [{ op, cut }] = await problemsOf(converted('one_picture', { inputs: ['file'] }));
  assert.equal(op, 'DecodePng');
  const { report } = await converted('one_picture', cut);
  assert.deepEqual([namesOf(report.inputs), report.warnings], [['DecodePng:0'], []]);
  const custom = await converted('one_picture', { customOps: { DecodePng: null } });
  assert.equal(custom.report.inputs[0].type, 'string');
});

test('the other traced functions are listed, and can be chosen', async () => {
  const { report } = await converted('without_signatures');
  assert.deepEqual([report.signature, report.signatures], ['__call__', ['__call__', '__call__[0]', 'embed']]);
  assert.equal((await converted('without_signatures', { concreteFunction: 0 })).report.signature, '__call__[0]');
  assert.deepEqual(namesOf((await converted('without_signatures', { signature: 'embed' })).report.outputs), [
    'output_0',
  ]);
  const [{ message }] = await problemsOf(converted('without_signatures', { concreteFunction: 2 }));
  assert.match(message, /has 2 traces/);
});

test('a later opset is taken where none is asked for, and else offered', async () => {
  const source = graph(input('a', [2], 'STRING'), input('b', [2], 'STRING'), node('y', 'Add', ['a', 'b']));
  const { report } = await convert(source);
  assert.equal(report.opset, 20);
  assert.match(warningsOf(report, 'opset')[0], /Took opset 20.*Add \(y\)/);
  for (const opset of [13, 18]) {
    const [{ code, suggestions }] = await problemsOf(convert(source, { opset }));
    assert.deepEqual([code, suggestions[0].options], ['opset', { opset: 20 }]);
  }
});
