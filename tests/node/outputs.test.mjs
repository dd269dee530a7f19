// Where the results go, and what is never written over.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { convert, inspect } from 'pb2onnx';

import {
  assertComputesSample,
  bytesOf,
  cli,
  cliScript,
  execute,
  filesOf,
  formatFixture,
  frozenGraph,
  problemsOf,
  savedModel,
  scaledRelu,
  scratch,
  succeed,
} from './support.mjs';

const shell = (cwd, script) => execute('sh', ['-c', script, 'sh', process.execPath, cliScript, frozenGraph], { cwd });
const expected = await bytesOf((await convert(frozenGraph)).model);

test('two models in one folder keep their own state files', async () => {
  const folder = scratch();
  for (const name of ['a.onnx', 'b.onnx'])
    await convert(formatFixture('state'), { stateInputs: 'required', output: path.join(folder, name) });
  const names = fs.readdirSync(folder);
  assert.equal(names.length, 8);
  assert.ok(names.includes('a.onnx.input3_total.npy') && names.includes('b.onnx.input3_total.npy'), `${names}`);
});

test('external data is written where the model says, and over no other file of the conversion', async () => {
  const folder = scratch({ ...filesOf(savedModel), 'out.onnx': 'old' });
  const before = filesOf(folder);
  const run = (externalDataName) =>
    convert(folder, { largeModel: true, externalDataName, output: path.join(folder, 'out.onnx') });
  const refusals = {
    'saved_model.pb': 'output-is-input',
    'variables/variables.index': 'output-is-input',
    'out.onnx': 'invalid-option',
    './out.onnx': 'invalid-option',
    '../weights': 'invalid-option',
    [path.join(folder, 'weights')]: 'invalid-option',
  };
  for (const [name, code] of Object.entries(refusals)) assert.equal((await problemsOf(run(name)))[0].code, code, name);
  assert.deepEqual(filesOf(folder), before);

  await run('parts/weights');
  await run('parts/weights');
  const { 'out.onnx': model, 'parts/weights': data } = filesOf(folder);
  await assertComputesSample(model, savedModel, { externalData: [{ path: 'parts/weights', data }] });
});

test('neither a read-only output nor a file of the model is replaced', async () => {
  const folder = scratch({ ...filesOf(savedModel, 'm/'), 'out.onnx': 'old' });
  fs.chmodSync(path.join(folder, 'out.onnx'), 0o444);
  const before = filesOf(folder);
  assert.match((await cli(folder, 'm', '-o', 'out.onnx')).stderr, /out\.onnx: it is read-only/);
  assert.match((await cli(folder, 'm', '--report', 'm/variables/variables.index')).stderr, /model itself/);
  assert.deepEqual(filesOf(folder), before);
});

test('standard output is written to, and not replaced', async () => {
  const folder = scratch({ log: 'earlier\n' });
  await shell(folder, '"$@" -o - | cat > piped; "$@" -o out.onnx --report /dev/stdout >> log');
  const { piped, log } = filesOf(folder);
  assert.deepEqual(piped, expected);
  assert.match(log.toString(), /^earlier\n{"formatVersion":1,.*}\n$/);

  const { status, stdout, stderr } = await cli(folder, savedModel, '-o', '-', '--large_model');
  assert.deepEqual([status, stdout], [1, '']);
  assert.match(stderr, /weights must be written beside it/);
});

test("output takes Node's streams, and names one that fails", async () => {
  const folder = scratch();
  await convert(frozenGraph, { output: fs.createWriteStream(path.join(folder, 'out.onnx')) });
  assert.deepEqual(filesOf(folder), { 'out.onnx': expected });
  const broken = convert(frozenGraph, { output: fs.createWriteStream(path.join(folder, 'none/out.onnx')) });
  assert.equal((await problemsOf(broken))[0].code, 'write-failed');
  assert.equal((await problemsOf(convert(frozenGraph, { output: 1 })))[0].code, 'invalid-option');
});

test('the output is named after the model, whichever flag names that', async () => {
  const folder = scratch(Object.fromEntries(['a.tflite', 'b/model.json', 'c.h5'].map((name) => [name, scaledRelu])));
  for (const words of ['--tflite a.tflite', '--tfjs b/model.json', '--keras c.h5'])
    await succeed(process.execPath, [cliScript, ...words.split(' ')], { cwd: folder });
  assert.deepEqual(
    fs.readdirSync(folder).filter((name) => name.endsWith('.onnx')),
    ['a.onnx', 'b.onnx', 'c.onnx'],
  );
});

test('inspect finds what only the last steps refuse, and convert takes its shapes', async () => {
  const type = (key) => `attr { key: "${key}" value { type: DT_STRING } }`;
  const graph = Buffer.from(`node { name: "x" op: "Placeholder" ${type('dtype')} }
    node { name: "y" op: "Add" input: ["x", "x"] ${type('T')} }`);
  const problems = await problemsOf(convert(graph, { opset: 18 }));
  assert.deepEqual((await inspect(graph, { opset: 18 })).problems, problems);

  const [{ name, shape }] = (await inspect(frozenGraph)).inputs;
  assert.ok(shape.some((size) => typeof size === 'string'));
  assert.deepEqual((await convert(frozenGraph, { inputs: { [name]: shape } })).report.inputs[0].shape, shape);
  assert.equal((await problemsOf(convert(frozenGraph, { inputsAsNchw: ['nope'] })))[0].code, 'unknown-name');
});
