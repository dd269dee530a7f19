import assert from 'node:assert/strict';
import { test } from 'node:test';

import { convert } from 'pb2onnx';

import { elementsOf } from '../ops/fixtures.mjs';
import { caseNamed, filesOf, run, tensorOf } from './cases.mjs';

const converted = (name, options) => convert(filesOf(caseNamed(name)), options);
const typesOf = ({ inputs, outputs }) => [...inputs, ...outputs].map(({ type }) => type);

async function codeFor(data) {
  const error = await convert([{ path: 'model.tflite', data }], { log: false }).then(
    () => null,
    (refusal) => refusal,
  );
  return error && error.problems[0].code;
}

test("the report names the format and Lite's own ops", async () => {
  const { report } = await converted('converted_int8');
  assert.equal(report.format, 'tflite');
  assert.equal(report.before.ops.CONV_2D, 2);
  assert.deepEqual(typesOf(report), ['int8', 'int8']);
});

test('a quantised layer has nothing between it and its levels', async () => {
  const { after, rewrites } = (await converted('converted_int8')).report;
  const { ops } = after;
  for (const step of [/bias .* as int32/, /levels .* as uint8/, /weights .* as uint8/])
    assert.ok(
      rewrites.some(({ message }) => step.test(message)),
      String(step),
    );
  assert.equal(ops.Conv, 3);
  assert.ok(ops.QuantizeLinear >= 6);
  for (const op of ['Relu', 'Clip', 'Cast', 'Mul']) assert.equal(ops[op], undefined, op);
});

test('dequantize gives floats that the levels of the result stand for', async () => {
  // It adds levels of (0.02, 5) and (0.03, 5), and gives (0.04, -9).
  const testCase = caseNamed('quantised_sum');
  const conversion = await convert(filesOf(testCase), { dequantize: true });
  assert.deepEqual(typesOf(conversion.report), ['float32', 'float32', 'float32']);
  const [{ inputs, outputs }] = testCase.runs;
  const real = (array, scale, zero) => Float32Array.from(elementsOf(array), (level) => (level - zero) * scale);
  const feed = (array, scale) => {
    const data = Buffer.from(real(array, scale, 5).buffer).toString('latin1');
    return tensorOf({ type: 'float32', shape: array.shape, data });
  };
  const [sum] = Object.values(await run(conversion, { t0: feed(inputs[0], 0.02), t1: feed(inputs[1], 0.03) }));
  real(outputs[0], 0.04, -9).forEach((wanted, i) => assert.ok(Math.abs(sum.data[i] - wanted) <= 0.021, `${i}`));

  const { ops } = (await converted('converted_int8', { dequantize: true })).report.after;
  assert.deepEqual([ops.QuantizeLinear, ops.DequantizeLinear], [undefined, undefined]);
});

test('narrow weights stay narrow', async () => {
  for (const name of ['float16_weights', 'int8_weights']) {
    const { before, after } = (await converted(name)).report;
    assert.ok(after.bytes < 1.2 * before.bytes, `${name} grew from ${before.bytes} to ${after.bytes} bytes`);
  }
});

test('a cut keeps the type that the file gives its tensor', async () => {
  const name = 'AvgPool2D';
  const { report } = await converted('converted_int8', { outputs: [name] });
  assert.deepEqual(
    report.outputs.map((output) => [output.name, output.type]),
    [[name, 'int8']],
  );
});

test('a variable is state, under its own name', async () => {
  const { report } = await converted('variables_in_loop');
  assert.deepEqual(report.state, [{ variable: 'total', input: 'total', output: 'total_next' }]);
});

test('a file that is cut short is refused as such', async () => {
  for (const name of ['converted_int8', 'outside_weights', 'large_weights']) {
    const [{ data }] = filesOf(caseNamed(name));
    for (const size of [8, 40, data.length >> 1, data.length - 9])
      assert.equal(await codeFor(data.subarray(0, size)), 'damaged-file', `${name} at ${size}`);
  }
});

test('an unknown custom op is refused by name, with a cut that converts', async () => {
  const [{ path, data }] = filesOf(caseNamed('flex'));
  const renamed = Buffer.from(data);
  renamed.write('Acme', renamed.indexOf('FlexCumprod'));
  const files = [{ path, data: renamed }];
  const [{ op, cut }] = await convert(files).then(assert.fail, (error) => error.problems);
  assert.equal(op, 'AcmeCumprod');
  assert.ok('Erf' in (await convert(files, cut)).report.after.ops);
});
