// A conversion holds no thread of its caller's, and stops when it is told to.
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as pause } from 'node:timers/promises';

import { convert } from 'pb2onnx';

import { cliScript, frozenGraph, node, placeholder, scaledRelu, scratch, succeed } from './support.mjs';

// A small file whose result takes long to write: 1.6 GB.
const SIZE = 20_000;
const hugeResult = `${placeholder('x', 1, SIZE)}${node('y', 'MatMul', 'x', 'w')}
  node { name: "w" op: "Const" attr { key: "value" value { tensor {
    dtype: DT_FLOAT tensor_shape { dim { size: ${SIZE} } dim { size: ${SIZE} } } float_val: [1, 2] } } } }`;

const draftsIn = (folder) => fs.readdirSync(folder).filter((name) => name.endsWith('.part'));

async function untilWriting(folder, isOver) {
  while (draftsIn(folder).length === 0 && !isOver()) await pause(2);
}

test("the caller's thread runs while a model is written, and can cancel it", async () => {
  const folder = scratch({ 'out.onnx': 'old' });
  const controller = new AbortController();
  let written = 0;
  let isOver = false;
  const onProgress = ({ stage, done, total }) => stage === 'write' && total > 0 && (written = done / total);
  const options = { output: path.join(folder, 'out.onnx'), signal: controller.signal, onProgress };
  const conversion = convert(Buffer.from(hugeResult), options).finally(() => (isOver = true));
  await untilWriting(folder, () => isOver);
  controller.abort();
  await assert.rejects(conversion, { name: 'AbortError' });
  assert.ok(written < 1);
  assert.deepEqual(fs.readdirSync(folder), ['out.onnx']);
  assert.equal(fs.readFileSync(options.output, 'utf8'), 'old');
});

test('a signal that has timed out rejects, with or without a place among the threads', async () => {
  const slow = Array.from({ length: 40 }, () => convert(Buffer.from(hugeResult), { signal: AbortSignal.timeout(20) }));
  await Promise.all(slow.map((conversion) => assert.rejects(conversion, { name: 'TimeoutError' })));
  const after = await Promise.all(Array.from({ length: 6 }, () => convert(Buffer.from(scaledRelu))));
  assert.ok(after.every(({ model }) => model.size > 0));
});

test("an error in onProgress is the conversion's", async () => {
  const onProgress = () => assert.fail('from the caller');
  await assert.rejects(convert(frozenGraph, { onProgress }), /from the caller/);
});

for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  test(`${signal} stops the command before the file is whole, and leaves nothing`, async () => {
    const folder = scratch({ 'huge.pbtxt': hugeResult });
    const child = spawn(process.execPath, [cliScript, 'huge.pbtxt'], { cwd: folder, stdio: 'ignore' });
    const ended = once(child, 'exit');
    await untilWriting(folder, () => child.exitCode !== null);
    const draft = fs.openSync(path.join(folder, draftsIn(folder)[0]));
    child.kill(signal);
    assert.deepEqual(await ended, [null, signal]);
    assert.ok(fs.fstatSync(draft).size < SIZE * SIZE * 4);
    fs.closeSync(draft);
    assert.deepEqual(fs.readdirSync(folder), ['huge.pbtxt']);
  });
}

test('Ctrl-C stops the command while nobody reads its pipe', async () => {
  const folder = scratch();
  await succeed('mkfifo', ['pipe'], { cwd: folder });
  const child = spawn(process.execPath, [cliScript, frozenGraph, '--report', 'pipe'], { cwd: folder, stdio: 'ignore' });
  const ended = once(child, 'exit');
  await untilWriting(folder, () => child.exitCode !== null);
  await pause(200);
  child.kill('SIGINT');
  assert.deepEqual(await ended, [null, 'SIGINT']);
  assert.deepEqual(fs.readdirSync(folder), ['pipe']);
});
