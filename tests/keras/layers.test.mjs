import assert from 'node:assert/strict';
import { test } from 'node:test';

import * as ort from 'onnxruntime-web';
import { convert } from 'pb2onnx';

import { compare, NEWEST_OPSET } from '../ops/check.mjs';
import { bytesOf, elementsOf } from '../ops/fixtures.mjs';
import { casesOf, recordings } from './fixtures.mjs';

/** The ends go by position. Each run gets the state that the one before it left. */
async function assertResults({ model, report }, testCase) {
  const session = await ort.InferenceSession.create(new Uint8Array(await model.arrayBuffer()), { logSeverityLevel: 4 });
  const failures = [];
  const zeros = (name) => {
    const { shape } = report.inputs.find((input) => input.name === name);
    return new ort.Tensor(new Float32Array(shape.reduce((a, b) => a * b)), shape);
  };
  let state = Object.fromEntries(report.state.map(({ input }) => [input, zeros(input)]));
  for (const { inputs, outputs } of testCase.runs) {
    assert.equal(report.outputs.length - report.state.length, outputs.length);
    const tensors = inputs.map((input, i) => [
      report.inputs[i].name,
      new ort.Tensor(input.type, elementsOf(input), input.shape),
    ]);
    const results = await session.run({ ...Object.fromEntries(tensors), ...state });
    outputs.forEach((expected, i) => {
      const { name } = report.outputs[i];
      try {
        compare(name, results[name], expected, testCase);
      } catch (error) {
        failures.push(error.message.split('\n')[0]);
      }
    });
    state = Object.fromEntries(report.state.map(({ input, output }) => [input, results[output]]));
  }
  await session.release();
  assert.ok(failures.length === 0, failures.join('\n'));
}

for (const recording of recordings) {
  for (const testCase of casesOf(recording)) {
    for (const [path, text] of Object.entries(testCase.files)) {
      test(`${recording}: ${testCase.name}, from ${path}`, async () => {
        const given = [[path, text], ...Object.entries(path === 'model.json' ? testCase.beside : {})];
        const files = given.map(([name, data]) => ({ path: name, data: bytesOf(data) }));
        const converting = convert(files, {
          opset: NEWEST_OPSET,
          log: false,
          stateInputs: 'required',
        });
        if (testCase.refused) return assert.rejects(converting, { message: new RegExp(testCase.refused) });
        const conversion = await converting;
        await assertResults(conversion, testCase);
        const { nodes, ops } = conversion.report.after;
        assert.ok(nodes <= (testCase.maxNodes ?? nodes), JSON.stringify(ops));
        assert.ok((ops.Loop ?? 0) <= (testCase.maxLoops ?? Infinity), JSON.stringify(ops));
      });
    }
  }
}
