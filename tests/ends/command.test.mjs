// What the command and `inspect` tell of a model's ends.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { convert, inspect } from 'pb2onnx';

import { cli, scratch } from '../node/support.mjs';
import { filesOf, graph, input, node, problemsOf, recorded } from './support.mjs';

function run(name, ...flags) {
  const folder = scratch(Object.fromEntries(filesOf(recorded[name]).map(({ path, data }) => [`model/${path}`, data])));
  return cli(folder, 'model', ...flags);
}

test('the command prints the flags for a runner-up and for inference, and they work', async () => {
  for (const [name, expected] of [
    ['class_beside_its_probabilities', '--outputs probabilities:0'],
    ['switches_for_training', '--set keep_prob:0=1 --set training:0=false'],
  ]) {
    assert.ok((await run(name)).stderr.includes(`: ${expected}\n`), name);
    const again = await run(name, ...expected.split(' '));
    assert.equal(again.status, 0);
    assert.doesNotMatch(again.stderr, /warning/);
  }
});

test('--concrete_function chooses a trace', async () => {
  assert.match((await run('without_signatures', '--concrete_function', '0', '-v')).stderr, /\(__call__\[0\]\)/);
});

test('inspect lists the tensors inside calls, and has the cut that convert has', async () => {
  const files = filesOf(recorded.hashed_words);
  const { tensors, problems } = await inspect(files);
  assert.deepEqual(problems, await problemsOf(convert(files)));
  assert.ok(tensors.includes(problems[0].cut.inputs[0]));
});

test('inspect finds what only the opset lacks', async () => {
  const source = graph(input('a', [2], 'STRING'), node('y', 'Add', ['a', 'a']));
  assert.deepEqual((await inspect(source)).problems, []);
  assert.equal((await inspect(source, { opset: 18 })).problems[0].code, 'opset');
});
