// The models that record.py wrote, and small graphs in TensorFlow's text format.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { gunzipSync } from 'node:zlib';

import { runModel } from '../ops/check.mjs';
import { bytesOf } from '../ops/fixtures.mjs';

export const recorded = JSON.parse(gunzipSync(fs.readFileSync(new URL('../fixtures/ends.json.gz', import.meta.url))));

export const filesOf = ({ files }) => Object.entries(files).map(([path, text]) => ({ path, data: bytesOf(text) }));
export const namesOf = (ends) => ends.map(({ name }) => name);
export const warningsOf = (report, wanted) =>
  report.warnings.filter(({ rule }) => rule === wanted).map(({ message }) => message);

/** Runs the model on a recording's inputs, which it may know by other names. */
export function assertResults(model, { inputs, outputs }, inputNames = Object.keys(inputs)) {
  const runs = [{ inputs: Object.values(inputs), outputs: Object.values(outputs) }];
  return runModel(model, { runs }, { runs: [0], inputs: inputNames, outputs: Object.keys(outputs) }, 'all');
}

export async function problemsOf(conversion) {
  const error = await conversion.then(
    () => assert.fail('It was converted.'),
    (thrown) => thrown,
  );
  if (!error.problems) throw error;
  return error.problems;
}

const shapeText = (sizes) => (sizes ? sizes.map((size) => `dim { size: ${size} }`).join(' ') : 'unknown_rank: true');
export const attr = (key, value) => `attr { key: '${key}' value { ${value} } }`;

export const node = (name, op, inputs, ...attributes) =>
  `node { name: '${name}' op: '${op}' ${inputs.map((input) => `input: '${input}'`).join(' ')} ${attributes.join(' ')} }`;

export const input = (name, sizes, type = 'FLOAT') =>
  node(name, 'Placeholder', [], attr('dtype', `type: DT_${type}`), attr('shape', `shape { ${shapeText(sizes)} }`));

const constant = (name, sizes, values) =>
  node(name, 'Const', [], attr('value', `tensor { tensor_shape { ${shapeText(sizes)} } ${values} }`));

export const weights = (name, sizes) => constant(name, sizes, 'dtype: DT_FLOAT float_val: [0.5, 0.25]');
export const ints = (name, values) =>
  constant(name, Array.isArray(values) ? [values.length] : [], `dtype: DT_INT32 int_val: [${values}]`);

export const graph = (...nodes) => new TextEncoder().encode(`${nodes.flat().join('\n')}\nversions { producer: 27 }`);
