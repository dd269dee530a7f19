// The recorded cases of TensorFlow Lite, and how one is judged.
import fs from 'node:fs';
import { gunzipSync } from 'node:zlib';

import * as ort from 'onnxruntime-web';
import { convert } from 'pb2onnx';

import { compare } from '../ops/check.mjs';
import { bytesOf, elementsOf } from '../ops/fixtures.mjs';

const read = (path) => fs.readFileSync(new URL(path, import.meta.url));

export const { cases } = JSON.parse(gunzipSync(read('../fixtures/lite/cases.json.gz')));

export const caseNamed = (name) => cases.find((testCase) => testCase.name === name);

/** The rows of the reader's tables that have more than a name. */
export const liteOps = Array.from(
  String(read('../../core/read/tflite/builtins.cpp')).matchAll(/^ {4}\{"(\w+)",/gm),
  ([, name]) => name,
).sort();

export const filesOf = (testCase) => [{ path: 'model.tflite', data: bytesOf(testCase.model) }];

export const tensorOf = (array) => new ort.Tensor(array.type, elementsOf(array), array.shape);

export async function run({ model }, feeds, graphOptimizationLevel = 'all') {
  const bytes = new Uint8Array(await model.arrayBuffer());
  const session = await ort.InferenceSession.create(bytes, { graphOptimizationLevel, logSeverityLevel: 4 });
  return session.run(feeds).finally(() => session.release());
}

/** Throws where the case is refused, or does not give the interpreter's results. */
export async function requireRight(testCase, options) {
  const first = await convert(filesOf(testCase), { ...options, log: false });
  const { inputs: fed, outputs: given, state } = first.report;
  // ONNX Runtime Web cannot feed an input that has a default.
  const later = state.length ? await convert(filesOf(testCase), { ...options, stateInputs: 'required' }) : first;
  for (const level of ['disabled', 'all']) {
    const feeds = {};
    for (const [number, { inputs, outputs }] of testCase.runs.entries()) {
      inputs.forEach((array, i) => (feeds[fed[i].name] = tensorOf(array)));
      const results = await run(number === 0 ? first : later, feeds, level);
      outputs.forEach((expected, i) => compare(given[i].name, results[given[i].name], expected, testCase));
      for (const { input, output } of state) feeds[input] = results[output];
    }
  }
}
