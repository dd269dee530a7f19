// What the tests of the package share: scratch folders, the command line, small graphs, and ONNX Runtime.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

import { ConversionError } from 'pb2onnx';

export const root = fileURLToPath(new URL('../..', import.meta.url));
export const cliScript = path.join(root, 'dist/cli.js');

export const frozenGraph = path.join(root, 'examples/models/atrous_segmenter.pb');
export const savedModel = path.join(root, 'examples/models/keyword_spotter');
export const refusedGraph = path.join(root, 'examples/models/python_classifier.pb');
export const formatFixture = (name) => path.join(root, 'tests/fixtures/formats', name);

const scratchRoot = fs.mkdtempSync(path.join(os.tmpdir(), 'pb2onnx-test-'));
process.on('exit', () => fs.rmSync(scratchRoot, { recursive: true, force: true }));

/** A new folder that holds the given files. */
export function scratch(files = {}) {
  const folder = fs.mkdtempSync(path.join(scratchRoot, 'case-'));
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    fs.writeFileSync(path.join(folder, name), content);
  }
  return folder;
}

/** A folder's files, by their relative paths. */
export function filesOf(folder, prefix = '') {
  const names = fs
    .readdirSync(folder, { recursive: true })
    .filter((name) => fs.statSync(path.join(folder, name)).isFile());
  return Object.fromEntries(names.sort().map((name) => [prefix + name, fs.readFileSync(path.join(folder, name))]));
}

export function execute(program, args, options = {}) {
  return new Promise((resolve) => {
    execFile(program, args, options, (error, stdout, stderr) =>
      resolve({ status: error ? error.code : 0, stdout, stderr }),
    );
  });
}

export async function succeed(program, args, options) {
  const { status, stdout, stderr } = await execute(program, args, options);
  assert.equal(status, 0, `${program} ${args.join(' ')}\n${stdout}\n${stderr}`);
  return stdout;
}

export const cli = (cwd, ...args) => execute(process.execPath, [cliScript, ...args], { cwd });

export const bytesOf = async (blob) => Buffer.from(await blob.arrayBuffer());

/** The problems with which `work` must be refused. */
export async function problemsOf(work) {
  const error = await work.then(
    () => assert.fail('it was not refused'),
    (reason) => reason,
  );
  assert.ok(error instanceof ConversionError, error);
  return error.problems;
}

const FLOAT = 'attr { key: "T" value { type: DT_FLOAT } }';

export const node = (name, op, ...inputs) =>
  `node { name: "${name}" op: "${op}" ${inputs.map((input) => `input: "${input}"`).join(' ')} ${FLOAT} }\n`;

export const placeholder = (name, ...shape) =>
  `node { name: "${name}" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
    attr { key: "shape" value { shape { ${shape.map((size) => `dim { size: ${size} }`).join(' ')} } } } }\n`;

/** y = relu(x * scale), as a text graph. */
export const scaledRelu =
  placeholder('x', -1, 2) + placeholder('scale') + node('scaled', 'Mul', 'x', 'scale') + node('y', 'Relu', 'scaled');

/** Runs a model on ONNX Runtime. Tensors are `{ type, shape, data }`. */
export async function runModel(model, inputs, settings) {
  const ort = await import('onnxruntime-web');
  ort.env.wasm.numThreads = 1;
  const session = await ort.InferenceSession.create(model, settings);
  const feeds = Object.entries(inputs).map(([name, { type = 'float32', shape, data }]) => [
    name,
    new ort.Tensor(type, data, shape),
  ]);
  const results = await session.run(Object.fromEntries(feeds));
  await session.release();
  return Object.fromEntries(
    Object.entries(results).map(([name, { dims, data }]) => [name, { shape: dims, data: [...data] }]),
  );
}

/** Checks a converted sample against the results that were recorded from TensorFlow. */
export async function assertComputesSample(model, sample, settings) {
  const { inputs, outputs } = JSON.parse(fs.readFileSync(`${sample.replace(/\.pb$/, '')}.gen.json`, 'utf8'));
  const results = await runModel(model, inputs, settings);
  for (const [name, { shape, data }] of Object.entries(outputs)) {
    assert.deepEqual(results[name].shape, shape);
    const worst = Math.max(...data.map((value, i) => Math.abs(value - results[name].data[i])));
    assert.ok(worst < 1e-4, `${name} is off by ${worst}`);
  }
}
