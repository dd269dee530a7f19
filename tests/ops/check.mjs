// Converts a recorded graph, runs it on ONNX Runtime Web, and compares with TensorFlow's results.
import assert from 'node:assert/strict';

import * as ort from 'onnxruntime-web';

import { REFUSED_AT_DEFAULT_OPSET } from './expected-refusals.mjs';
import { bytesOf, elementsOf } from './fixtures.mjs';

export const NEWEST_OPSET = 21;
export const DEFAULT_OPSET = 18;

ort.env.wasm.numThreads = 1;
ort.env.logLevel = 'fatal';

function isClose(actual, expected, { rtol = 1e-4, atol = 1e-5 }) {
  if (!Number.isFinite(expected)) return Object.is(actual, expected);
  return Math.abs(actual - expected) <= atol + rtol * Math.abs(expected);
}

export function compare(name, actual, expected, testCase) {
  assert.equal(actual.type, expected.type, `${name} is ${actual.type}, not ${expected.type}`);
  assert.deepEqual([...actual.dims], expected.shape, `${name} has shape [${actual.dims}], not [${expected.shape}]`);
  if (testCase.shapesOnly) return;
  const isFloat = expected.type.startsWith('float');
  elementsOf(expected).forEach((wanted, i) => {
    const got = actual.data[i];
    const isEqual = testCase.steps ? Math.abs(got - wanted) <= testCase.steps : got === wanted;
    const agrees = isFloat ? isClose(got, wanted, testCase) : isEqual;
    if (!agrees) assert.fail(`${name}[${i}] is ${got}, not ${wanted}`);
  });
}

/** Throws where the model does not give TensorFlow's results. */
export async function runModel(model, testCase, variant, graphOptimizationLevel) {
  const bytes = new Uint8Array(await model.arrayBuffer());
  const session = await ort.InferenceSession.create(bytes, { graphOptimizationLevel, logSeverityLevel: 4 });
  try {
    for (const { inputs, outputs } of variant.runs.map((number) => testCase.runs[number])) {
      const tensors = inputs.map((input) => new ort.Tensor(input.type, elementsOf(input), input.shape));
      const feeds = Object.fromEntries(variant.inputs.map((name, i) => [name, tensors[i]]));
      const running = session.run(feeds, { logSeverityLevel: 4 });
      if (testCase.stops) return await assert.rejects(running, /out of data bounds/);
      const results = await running;
      variant.outputs.forEach((name, i) => compare(name, results[name], outputs[i], testCase));
    }
  } finally {
    await session.release();
  }
}

export function convertVariant(convert, variant, options) {
  const files = Object.entries(variant.files).map(([path, text]) => ({ path, data: bytesOf(text) }));
  const ends = 'model.pb' in variant.files ? { inputs: variant.inputs, outputs: variant.outputs } : {};
  return convert(files, { ...ends, ...options });
}

/**
 * Returns the refusal's message, or null where the model was made. Throws where that model is wrong.
 * `seen` has the variant's models so far. One that another opset gave too is run with the optimiser alone.
 */
export async function attempt(convert, testCase, variant, opset, seen = new Set()) {
  let conversion;
  try {
    conversion = await convertVariant(convert, variant, { opset, log: false });
  } catch (error) {
    if (!error.problems || error.problems.some(({ code }) => code.startsWith('internal'))) throw error;
    return error.problems.map(({ message }) => message).join('\n');
  }
  const sizeAndOps = JSON.stringify(conversion.report.after);
  if (!seen.has(sizeAndOps)) await runModel(conversion.model, testCase, variant, 'disabled');
  seen.add(sizeAndOps);
  await runModel(conversion.model, testCase, variant, 'all').catch((cause) => {
    throw new Error(`with the optimiser: ${cause.message}`, { cause });
  });
  if (testCase.maxNodes !== undefined && variant.name === 'fixed' && opset === NEWEST_OPSET) {
    const { nodes, ops } = conversion.report.after;
    assert.ok(nodes <= testCase.maxNodes, `more than ${testCase.maxNodes} nodes: ${JSON.stringify(ops)}`);
  }
  for (const [op, count] of Object.entries(testCase.becomes?.[opset] ?? {})) {
    const { ops } = conversion.report.after;
    assert.equal(ops[op] ?? 0, count, `not ${count} of ${op}: ${JSON.stringify(ops)}`);
  }
  return null;
}

/** Every way in which a case fails. Only an opset before the default may refuse it unannounced. */
export async function failuresOf(convert, testCase, opsets) {
  const failures = [];
  for (const variant of testCase.variants) {
    const seen = new Set();
    const isRefusedAtDefault = REFUSED_AT_DEFAULT_OPSET[testCase.name]?.includes(variant.name);
    const all = [...new Set([...opsets, ...Object.keys(testCase.becomes ?? {}).map(Number)])];
    for (const opset of all) {
      try {
        const refusal = await attempt(convert, testCase, variant, opset, seen);
        if (testCase.refusal) assert.match(refusal ?? 'It was converted.', new RegExp(testCase.refusal));
        else if (opset === DEFAULT_OPSET && isRefusedAtDefault) assert.match(refusal ?? 'It was converted.', /opset/i);
        else if (refusal && opset >= DEFAULT_OPSET) assert.fail(`refused: ${refusal}`);
      } catch (error) {
        failures.push(`${testCase.name} (${variant.name}, opset ${opset}): ${error.message}`);
      }
    }
  }
  return failures;
}
