// The ways of calling the check.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { convert } from 'pb2onnx';
import { check } from 'pb2onnx/check';

import { cli, execute, filesOf, problemsOf, root, savedModel, scaledRelu, scratch } from '../node/support.mjs';

test('a conversion is checked where it was written, with the options that it was made with', async () => {
  const graph = Buffer.from(scaledRelu);
  const options = { set: { scale: 3 }, outputs: ['scaled'] };
  const conversion = await convert(graph, { ...options, output: path.join(scratch(), 'out.onnx') });
  assert.equal((await check(graph, conversion)).verdict, 'agrees');
  const large = await convert(savedModel, { largeModel: true, output: path.join(scratch(), 'out.onnx') });
  assert.equal((await check(savedModel, large)).verdict, 'agrees');

  const copied = structuredClone(await convert(graph, options));
  assert.match((await problemsOf(check(graph, copied)))[0].hint, /options that the conversion was made with/);
});

test('a wrong argument of the check fails the command', async () => {
  const folder = scratch({ 'graph.pbtxt': scaledRelu, 'x.npy': 'no array' });
  const missing = await cli(folder, 'graph.pbtxt', '--check-input', 'x=missing.npy');
  assert.deepEqual([missing.status, fs.existsSync(path.join(folder, 'graph.onnx'))], [2, false]);
  for (const words of ['--check-input x=x.npy', '--check-input nope=x.npy', '--check-size nope=3']) {
    const { status, stderr } = await cli(folder, 'graph.pbtxt', ...words.split(' '));
    assert.equal(status, 2, stderr);
  }
});

test('runtimes that are not installed fail the command', async () => {
  const folder = scratch({ 'graph.pbtxt': scaledRelu, 'package.json': '{"type": "module"}' });
  const isNeeded = (name) => !name.includes('/') && /^(cli|node|check-node|pb2onnx\.wasm)/.test(name);
  for (const name of fs.readdirSync(path.join(root, 'dist')).filter(isNeeded))
    fs.copyFileSync(path.join(root, 'dist', name), path.join(folder, name));
  const { status, stderr } = await execute(process.execPath, ['cli.js', 'graph.pbtxt', '--check'], { cwd: folder });
  assert.equal(status, 1, stderr);
  assert.match(stderr, /npm install onnxruntime-web.*not checked/s);
  assert.ok('graph.onnx' in filesOf(folder));
});
