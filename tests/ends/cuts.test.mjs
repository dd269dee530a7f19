// A cut that is offered converts, and any tensor outside a loop can be an end.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { convert } from 'pb2onnx';

import { convertVariant } from '../ops/check.mjs';
import { casesOf, families } from '../ops/fixtures.mjs';
import { assertResults, attr, filesOf, graph, input, ints, node, problemsOf, recorded, weights } from './support.mjs';

/** Whether a cut was offered. Throws where it does not convert. */
async function followsCut(attempt) {
  const problems = await attempt({}).then(
    () => [],
    (error) => error.problems ?? assert.fail(error),
  );
  for (const { message, hint } of problems) assert.ok(hint, `no next step for: ${message}`);
  assert.ok(problems.slice(1).every(({ cut }) => !cut));
  if (problems[0]?.cut) await attempt(problems[0].cut);
  return Boolean(problems[0]?.cut);
}

test('the cut of each refused op case and fixture converts', async () => {
  const refused = families.flatMap(casesOf).filter(({ refusal }) => refusal);
  const offers = [];
  for (const { variants } of refused) offers.push(await followsCut((cut) => convertVariant(convert, variants[0], cut)));
  for (const recording of Object.values(recorded)) {
    // Naming a file as the input keeps its decoder.
    const inputs = Object.keys(recording.inputs).filter((name) => /^(files?|wav)\b/.test(name));
    offers.push(await followsCut((cut) => convert(filesOf(recording), { inputs, ...cut })));
  }
  assert.ok(offers.filter(Boolean).length >= 4);
});

function randomGraph(seed) {
  const draw = (count) => (seed = (seed * 48271) % 2147483647) % count;
  const nodes = [input('t0', [-1, 4])];
  for (let i = 1; i < 12; i++) {
    const [name, last, other] = [`t${i}`, `t${i - 1}`, `t${draw(i)}`];
    const steps = [
      [weights(`w${i}`, [4, 4]), node(name, 'MatMul', [last, `w${i}`])],
      [node(name, 'Add', [last, other])],
      [node(name, 'Relu', [last])],
    ];
    nodes.push(...(draw(7) === 0 ? [node(name, 'BesselI0', [last])] : steps[draw(3)]));
  }
  return graph(nodes);
}

test('the cut of a random graph converts', async () => {
  let offers = 0;
  for (let seed = 1; seed <= 40; seed++) offers += await followsCut((cut) => convert(randomGraph(seed * 7919), cut));
  assert.ok(offers >= 10, `${offers} cuts`);
});

const layer = (name, from) => [weights(`${name}/w`, [4, 4]), node(name, 'MatMul', [from, `${name}/w`])];

test('no cut is offered that loses half of the weights', async () => {
  const source = graph(input('x', [1, 4]), layer('a', 'x'), node('b', 'BesselI0', ['a']), layer('y', 'b'));
  assert.equal((await problemsOf(convert(source)))[0].cut, undefined);
});

test('a cut passes over a list, and over a problem that the first one hid', async () => {
  const type = attr('element_dtype', 'type: DT_FLOAT');
  const source = graph(
    input('x', [1, 4]),
    node('list', 'SerializeSparse', ['x', 'x', 'x'], attr('out_type', 'type: DT_VARIANT')),
    ints('shape', [4]),
    node('rows', 'TensorListStack', ['list', 'shape'], type),
    node('odd', 'Relu', ['rows'], attr('T', 'type: DT_FLOAT'), attr('leak', 'f: 0.5')),
    layer('y', 'odd'),
  );
  assert.deepEqual((await problemsOf(convert(source)))[0].cut, { inputs: ['odd:0'], outputs: ['y:0'] });
});

test('a cut input keeps the sizes that follow from the part before it', async () => {
  const source = graph(input('x', [-1, 4]), layer('a', 'x'), node('y', 'Relu', ['a']));
  assert.deepEqual((await convert(source, { inputs: ['a'] })).report.inputs[0].shape, ['a_dim0', 4]);
});

test('tensors inside calls are cut at, logged and named alike', async () => {
  const files = filesOf(recorded.hashed_words);
  const [{ node: failed, cut }] = await problemsOf(convert(files));
  assert.match(failed, /Call\/.*\/ids$/);
  assert.deepEqual(cut.inputs, [`${failed}:0`]);
  const { model, report } = await convert(files, cut);
  assert.deepEqual([report.inputs[0].type, report.inputs[0].shape.slice(1)], ['int64', [2]]);
  await assertResults(model, recorded.hashed_words, cut.inputs);

  const logits = failed.replace(/ids$/, 'logits');
  assert.equal((await convert(files, { inputs: cut.inputs, outputs: [logits] })).report.after.ops.Softmax, undefined);
  assert.ok((await problemsOf(convert(files, { outputs: ['logits'] })))[0].message.includes(`Did you mean ${logits}?`));
});

test('a tensor inside a loop is refused as an end', async () => {
  const files = filesOf(recorded.batch_in_base64);
  const { rewrites } = (await convert(files)).report;
  const inside = rewrites.flatMap(({ origins }) => origins).find((name) => /while\/.*\/Identity$/.test(name));
  for (const side of ['inputs', 'outputs']) {
    assert.match((await problemsOf(convert(files, { [side]: [inside] })))[0].message, /inside a branch or a loop/);
  }
});
