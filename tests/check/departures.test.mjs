// The op tests show that these conversions give TensorFlow's results. So a difference here is the reference's, and
// would be a false alarm: its op belongs in a direct kernel, or out of wasm/src/check/departures.ts.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { convert } from 'pb2onnx';
import { check } from 'pb2onnx/check';

import { bytesOf, casesOf, elementsOf, families } from '../ops/fixtures.mjs';

function checkCase(testCase) {
  const [variant] = testCase.variants;
  const files = Object.entries(variant.files).map(([path, text]) => ({ path, data: bytesOf(text) }));
  const ends = 'model.pb' in variant.files ? { inputs: variant.inputs, outputs: variant.outputs } : {};
  const values = testCase.runs[variant.runs[0]].inputs.map((input, i) => [
    variant.inputs[i],
    { shape: input.shape, data: Array.from(elementsOf(input), input.type === 'string' ? String : Number) },
  ]);
  const options = { ...ends, opset: 21, log: false };
  return convert(files, options).then((conversion) =>
    check(files, conversion, { ...options, values: Object.fromEntries(values) }),
  );
}

let agreed = 0;

for (const family of families) {
  test(`${family}: no recorded case raises a false alarm`, async () => {
    const alarms = [];
    for (const testCase of casesOf(family).filter(({ refusal }) => !refusal)) {
      const { verdict, summary } = await checkCase(testCase);
      if (verdict === 'differs') alarms.push(`${testCase.name}: ${summary}`);
      if (verdict === 'agrees') agreed++;
    }
    assert.deepEqual(alarms, []);
  });
}

test('many recorded cases are confirmed', () => assert.ok(agreed > 300, `only ${agreed} agree`));
