// Each kind of model against TensorFlow, over several calls in a row: scripts/record_format_fixtures.py records them.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { convert } from 'pb2onnx';

import { bytesOf, root, runModel } from './support.mjs';

const folder = path.join(root, 'tests/fixtures/formats');
const recorded = JSON.parse(fs.readFileSync(path.join(folder, 'calls.gen.json'), 'utf8'));

async function readNpy(blob) {
  const bytes = await bytesOf(blob);
  const start = 10 + bytes.readUInt16LE(8);
  const [, sizes] = /'shape': \((.*?)\)/.exec(bytes.toString('latin1', 10, start));
  return {
    shape: (sizes.match(/\d+/g) ?? []).map(Number),
    data: [...new Float32Array(Uint8Array.from(bytes.subarray(start)).buffer)],
  };
}

function assertResults(results, outputs) {
  for (const [name, { shape, data }] of Object.entries(outputs)) {
    assert.deepEqual(results[name].shape, shape, name);
    data.forEach((expected, i) => {
      const actual = results[name].data[i];
      assert.ok(actual === expected || Math.abs(actual - expected) < 1e-5, `${name}[${i}]: ${actual}, not ${expected}`);
    });
  }
}

for (const [name, calls] of Object.entries(recorded)) {
  test(`${name} starts from its saved values`, async () => {
    const { model, report } = await convert(path.join(folder, name));
    assert.deepEqual(
      report.outputs.slice(0, report.outputs.length - report.state.length).map((output) => output.name),
      Object.keys(calls[0].outputs).sort(),
    );
    assertResults(await runModel(await bytesOf(model), calls[0].inputs), calls[0].outputs);
  });

  if (calls.length === 1) continue;
  test(`${name} carries its state from call to call`, async () => {
    const { model, report, state } = await convert(path.join(folder, name), { stateInputs: 'required' });
    const bytes = await bytesOf(model);
    let carried = await Promise.all(state.map(({ data }) => readNpy(data)));
    for (const { inputs, outputs } of calls) {
      const fed = Object.fromEntries(report.state.map(({ input }, i) => [input, carried[i]]));
      const results = await runModel(bytes, { ...inputs, ...fed });
      assertResults(results, outputs);
      carried = report.state.map(({ output }) => results[output]);
    }
  });
}
