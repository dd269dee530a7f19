// Converts a recorded graph, runs it on ONNX Runtime Web, and compares with TensorFlow's results.
import assert from 'node:assert/strict';

import * as ort from 'onnxruntime-web';

import { bytesOf, elementsOf } from './fixtures.mjs';

export const NEWEST_OPSET = 21;

ort.env.wasm.numThreads = 1;
ort.env.logLevel = 'fatal';

export const appliesAt = (testCase, opset) => opset >= (testCase.since ?? 0);

function isClose(actual, expected, { rtol = 1e-4, atol = 1e-5 }) {
  if (!Number.isFinite(expected)) return Object.is(actual, expected);
  return Math.abs(actual - expected) <= atol + rtol * Math.abs(expected);
}

function compare(name, actual, expected, testCase) {
  assert.equal(actual.type, expected.type, `${name} is ${actual.type}, not ${expected.type}`);
  assert.deepEqual([...actual.dims], expected.shape, `${name} has shape [${actual.dims}], not [${expected.shape}]`);
  if (testCase.shapesOnly) return;
  const isFloat = expected.type.startsWith('float');
  elementsOf(expected).forEach((wanted, i) => {
    const got = actual.data[i];
    const agrees = isFloat ? isClose(got, wanted, testCase) : got === wanted;
    if (!agrees) assert.fail(`${name}[${i}] is ${got}, not ${wanted}`);
  });
}

async function runModel(model, testCase, variant) {
  const session = await ort.InferenceSession.create(model, { graphOptimizationLevel: 'disabled', logSeverityLevel: 4 });
  try {
    for (const { inputs, outputs } of variant.runs.map((number) => testCase.runs[number])) {
      const tensors = inputs.map((input) => new ort.Tensor(input.type, elementsOf(input), input.shape));
      const results = await session.run(Object.fromEntries(variant.inputs.map((name, i) => [name, tensors[i]])));
      variant.outputs.forEach((name, i) => compare(name, results[name], outputs[i], testCase));
    }
  } finally {
    await session.release();
  }
}

/** Returns the refusal's message, or null where the model was made. Throws where that model is wrong. */
export async function attempt(convert, testCase, variant, opset) {
  const files = Object.entries(variant.files).map(([path, text]) => ({ path, data: bytesOf(text) }));
  const ends = 'model.pb' in variant.files ? { inputs: variant.inputs, outputs: variant.outputs } : {};
  let conversion;
  try {
    conversion = await convert(files, { ...ends, opset, log: false });
  } catch (error) {
    if (!error.problems || error.problems.some(({ code }) => code.startsWith('internal'))) throw error;
    return error.problems.map(({ message }) => message).join('\n');
  }
  await runModel(new Uint8Array(await conversion.model.arrayBuffer()), testCase, variant);
  if (testCase.maxNodes !== undefined && variant.name === 'fixed' && opset === NEWEST_OPSET) {
    const { nodes, ops } = conversion.report.after;
    assert.ok(nodes <= testCase.maxNodes, `more than ${testCase.maxNodes} nodes: ${JSON.stringify(ops)}`);
  }
  return null;
}

/** Every way in which a case fails. An opset before the newest may refuse it. */
export async function failuresOf(convert, testCase, opsets) {
  const failures = [];
  for (const variant of testCase.variants) {
    for (const opset of opsets.filter((opset) => appliesAt(testCase, opset))) {
      try {
        const refusal = await attempt(convert, testCase, variant, opset);
        if (testCase.refusal) assert.match(refusal ?? 'It was converted.', new RegExp(testCase.refusal));
        else if (refusal && opset === NEWEST_OPSET) assert.fail(`refused: ${refusal}`);
      } catch (error) {
        failures.push(`${testCase.name} (${variant.name}, opset ${opset}): ${error.message}`);
      }
    }
  }
  return failures;
}
