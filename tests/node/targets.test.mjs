import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import * as ort from 'onnxruntime-web';
import { convert } from 'pb2onnx';

import { bytesOf, cli, problemsOf, scratch } from './support.mjs';

const type = (key, name) => `attr { key: "${key}" value { type: DT_${name} } }`;
const list = (key, numbers) => `attr { key: "${key}" value { list { i: [${numbers}] } } }`;
const text = (key, words) => `attr { key: "${key}" value { s: "${words}" } }`;
const dims = (shape) => shape.map((size) => `dim { size: ${size} }`).join(' ');
const op = (name, kind, inputs, ...attributes) =>
  `node { name: "${name}" op: "${kind}" input: ${JSON.stringify(inputs)} ${attributes.join(' ')} }\n`;
const FLOAT = type('T', 'FLOAT');

const input = (name, shape, dtype = 'FLOAT') =>
  op(
    name,
    'Placeholder',
    [],
    type('dtype', dtype),
    shape ? `attr { key: "shape" value { shape { ${dims(shape)} } } }` : '',
  );

function integers(name, values) {
  const tensor = `dtype: DT_INT32 tensor_shape { ${dims([values.length])} } int_val: [${values}]`;
  return op(name, 'Const', [], type('dtype', 'INT32'), `attr { key: "value" value { tensor { ${tensor} } } }`);
}

const sum = input('a', [-1, 2]) + input('b', [-1, 2]) + op('y', 'AddV2', ['a', 'b'], FLOAT);
const pool =
  input('x', [1, -1, -1, 1]) +
  op('y', 'MaxPool', ['x'], FLOAT, list('ksize', [1, 3, 3, 1]), list('strides', [1, 2, 2, 1]), text('padding', 'SAME'));
const bytesToFloats =
  input('image', [1, 2], 'UINT8') +
  op('flat', 'Squeeze', ['image'], type('T', 'UINT8'), list('squeeze_dims', [0])) +
  op('floats', 'Cast', ['flat'], type('SrcT', 'UINT8'), type('DstT', 'FLOAT')) +
  op('y', 'Neg', ['floats'], FLOAT);

const converted = (graph, options) =>
  convert([{ path: 'graph.pbtxt', data: new TextEncoder().encode(graph) }], { outputs: ['y'], ...options });
const reportOf = async (graph, options) => (await converted(graph, options)).report;
const verdictOn = (report, target) => report.otherTargets.find((other) => other.target === target);
const rulesOf = (report) => report.rewrites.map(({ rule }) => rule);

async function resultOf({ model }, feeds) {
  const session = await ort.InferenceSession.create(await bytesOf(model));
  return [...(await session.run(feeds))['y:0'].data];
}

test('the report says where else a file runs, and converting for that target mends it', async () => {
  const plain = await reportOf(pool);
  assert.equal(plain.target, 'onnxruntime');
  assert.deepEqual(
    plain.otherTargets.map(({ target }) => target),
    ['openvino', 'opencv', 'opencv4', 'tensorrt', 'webgpu'],
  );
  assert.deepEqual(verdictOn(plain, 'openvino'), { target: 'openvino', title: 'OpenVINO', runs: true, reasons: [] });
  assert.equal(verdictOn(plain, 'opencv').runs, false);
  assert.match(verdictOn(plain, 'opencv').reasons[0], /OpenCV 5 cannot run MaxPool with SAME padding/);

  const mended = await converted(pool, { target: 'opencv' });
  assert.ok(rulesOf(mended.report).includes('for_opencv'));
  assert.equal(verdictOn(mended.report, 'onnxruntime').runs, true);
  const x = new ort.Tensor('float32', [-1, -2, -3, -4], [1, 1, 4, 1]);
  assert.deepEqual(await resultOf(mended, { 'x:0': x }), [-1, -3]);
});

test('a refusal for a target names the node, the reason and the flags that help', async () => {
  const problems = await problemsOf(converted(pool, { target: 'opencv4' }));
  const { code, node, hint } = problems.find(({ message }) =>
    /OpenCV 4 cannot run MaxPool at an unknown size/.test(message),
  );
  assert.deepEqual([code, node], ['target', 'y']);
  const sizes = Object.fromEntries([...hint.matchAll(/--size (\w+)=/g)].map(([, name]) => [name, 4]));
  assert.deepEqual((await reportOf(pool, { target: 'opencv4', sizes })).outputs[0].shape, [1, 2, 2, 1]);

  const [unranked] = await problemsOf(converted(input('x') + op('y', 'Neg', ['x'], FLOAT), { target: 'openvino' }));
  assert.match(`${unranked.message} ${unranked.hint}`, /input of unknown rank: x:0.*--inputs/);
});

test('WebGPU refuses nothing: it respells what it can, and names the rest', async () => {
  const graph = input('x', [4]) + op('soft', 'Softsign', ['x'], FLOAT) + op('y', 'Unique', ['soft'], FLOAT);
  const { after, warnings } = await reportOf(graph, { target: 'webgpu' });
  assert.equal(after.ops.Softsign, undefined);
  assert.ok(warnings.some(({ message }) => message === 'WebGPU leaves Unique to the CPU.'));
});

test('a target has its own opsets, and a misspelt one gets the choices', async () => {
  assert.equal((await reportOf(sum, { target: 'tensorrt' })).opset, 17);
  assert.match((await problemsOf(converted(sum, { target: 'tensorrt', opset: 21 })))[0].hint, /9 to 20/);
  assert.equal(verdictOn(await reportOf(sum, { opset: 21 }), 'tensorrt').runs, false);
  const [{ message, choices }] = await problemsOf(converted(sum, { target: 'openvno' }));
  assert.match(message, /Did you mean openvino/);
  assert.equal(choices.length, 6);
});

test('every model gets an Expand for a Resize of one pixel, and casts uint8 first', async () => {
  const graph = input('x', [1, 1, 1, 2]) + integers('size', [1, 2]) + op('y', 'ResizeBilinear', ['x', 'size'], FLOAT);
  const resized = await converted(graph);
  assert.equal(resized.report.after.ops.Resize, undefined);
  assert.deepEqual(await resultOf(resized, { 'x:0': new ort.Tensor('float32', [5, 6], [1, 1, 1, 2]) }), [5, 6, 5, 6]);

  assert.equal(verdictOn(await reportOf(bytesToFloats), 'tensorrt').runs, true);
  assert.equal(verdictOn(await reportOf(bytesToFloats, { skipRewrites: ['portable'] }), 'tensorrt').runs, false);
});

test('sizes with one name are one size, and are fixed together', async () => {
  const inputs = { a: ['batch', 2], b: ['batch', 2] };
  assert.deepEqual((await reportOf(sum, { inputs })).outputs[0].shape, ['batch', 2]);
  const fixed = await reportOf(sum, { inputs, sizes: { batch: 3 } });
  assert.deepEqual(
    [...fixed.inputs, ...fixed.outputs].map(({ shape }) => String(shape)),
    ['3,2', '3,2', '3,2'],
  );

  const [unknown] = await problemsOf(converted(sum, { inputs, sizes: { bach: 3 } }));
  assert.deepEqual([unknown.code, unknown.choices], ['unknown-size-name', ['batch']]);
  assert.match((await problemsOf(converted(sum, { inputs, sizes: { batch: -1 } })))[0].message, /cannot be -1/);
  assert.match((await problemsOf(converted(sum, { inputs: { a: ['3', 2] } })))[0].message, /cannot be named "3"/);
});

test('an input takes another type, and its old Cast goes', async () => {
  const floats = await converted(bytesToFloats, { inputTypes: { image: 'float32' } });
  assert.equal(floats.report.inputs[0].type, 'float32');
  assert.equal(floats.report.after.ops.Cast, undefined);
  assert.deepEqual(await resultOf(floats, { 'image:0': new ort.Tensor('float32', [3, 200], [1, 2]) }), [-3, -200]);

  const bytes = await converted(sum, { inputTypes: { 'a:0': 'uint8' } });
  const feeds = {
    'a:0': new ort.Tensor('uint8', [1, 250], [1, 2]),
    'b:0': new ort.Tensor('float32', [0.5, 10], [1, 2]),
  };
  assert.deepEqual(await resultOf(bytes, feeds), [1.5, 260]);

  assert.match((await problemsOf(converted(sum, { inputTypes: { a: 'string' } })))[0].message, /cannot have the type/);
  assert.deepEqual((await problemsOf(converted(sum, { inputTypes: { c: 'int32' } })))[0].choices, ['a:0', 'b:0']);
});

test('metadata is stored as ONNX defines it', async () => {
  const bytes = await bytesOf((await converted(sum, { metadata: { license: 'MIT' } })).model);
  // Field 14 of the model, holding fields 1 and 2.
  assert.ok(bytes.includes(Buffer.from('\x72\x0e\x0a\x07license\x12\x03MIT')));
});

test("the command takes these as flags, and tf2onnx's other targets with a note", async () => {
  const folder = scratch({ 'graph.pbtxt': sum });
  const flags = ['--inputs', 'a[batch,2],b[batch,2]', '--size', 'batch=1', '--input-type', 'a=uint8'];
  const more = ['--metadata', 'labels=a,b=c', '--target', 'rs6,tensorrt', '--report', 'report.json'];
  const { status, stderr } = await cli(folder, 'graph.pbtxt', ...flags, ...more);
  assert.equal(status, 0, stderr);
  assert.match(stderr, /note: --target rs6 is ignored.*runs on tensorrt, onnxruntime/s);
  const { target, inputs } = JSON.parse(fs.readFileSync(path.join(folder, 'report.json')));
  assert.deepEqual([target, inputs[0].type, inputs[0].shape], ['tensorrt', 'uint8', [1, 2]]);
  assert.ok(fs.readFileSync(path.join(folder, 'graph.onnx')).includes('a,b=c'));
  assert.equal((await cli(folder, 'graph.pbtxt', '--target', 'opencv,openvino')).status, 2);
});
