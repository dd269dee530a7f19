import assert from 'node:assert/strict';
import { test } from 'node:test';

import { convert } from 'pb2onnx';
import { check } from 'pb2onnx/check';

import { caseNamed, filesOf } from './cases.mjs';

async function checked(name, options, converted = name) {
  return check(filesOf(caseNamed(name)), await convert(filesOf(caseNamed(converted)), options), options);
}

test('float, quantised and streaming models agree with LiteRT.js', async () => {
  for (const name of ['CONV_2D_1', 'converted_int8', 'converted_16x8', 'detection_fast', 'variables_in_loop']) {
    const { verdict, summary, reference } = await checked(name);
    assert.deepEqual([verdict, reference], ['agrees', 'LiteRT.js'], `${name}: ${summary}`);
  }
});

test('a cut at the outputs is checked too', async () => {
  assert.equal((await checked('converted_int8', { outputs: ['AvgPool2D'] })).verdict, 'agrees');
});

test('the conversion of another model differs, in floats and in levels', async () => {
  assert.equal((await checked('SIN_1', {}, 'TANH_1')).verdict, 'differs');
  assert.equal((await checked('quantised_sum', {}, 'quantised_difference')).verdict, 'differs');
});

test('a model that LiteRT.js cannot run is unchecked', async () => {
  const { verdict, outputs } = await checked('flex');
  assert.equal(verdict, 'unchecked');
  assert.match(outputs[0].detail, /Select TensorFlow op/);
});
