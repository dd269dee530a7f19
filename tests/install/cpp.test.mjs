// Installs the C++ library, and builds the example against it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { convert } from 'pb2onnx';

import { configure } from '../../scripts/cmake.mjs';
import {
  bytesOf,
  execute,
  filesOf,
  formatFixture,
  frozenGraph,
  root,
  savedModel,
  scratch,
  succeed,
} from '../node/support.mjs';

const { folder, cmake, env } = await configure('sanitized');
const prefix = scratch();
await succeed(cmake, ['--install', folder, '--prefix', prefix], { env });

const inWebAssembly = async (source, options) => bytesOf((await convert(source, options)).model);

test('find_package finds the library, and the examples write the bytes that WebAssembly does', async () => {
  const build = scratch();
  const settings = ['-GNinja', `-DCMAKE_PREFIX_PATH=${prefix}`, '-DCMAKE_CXX_COMPILER=clang++'];
  await succeed(cmake, ['-S', path.join(root, 'examples/cpp'), '-B', build, ...settings], { env });
  await succeed(cmake, ['--build', build], { env });
  for (const source of [frozenGraph, savedModel]) {
    assert.match(await succeed(path.join(build, 'convert'), [source, 'out.onnx'], { cwd: build }), /nodes became/);
    assert.deepEqual(fs.readFileSync(path.join(build, 'out.onnx')), await inWebAssembly(source, { opset: 17 }));
  }

  const names = ['a.pb', 'b.pb', 'c.pb', 'd.pb'];
  const cwd = scratch(Object.fromEntries(names.map((name) => [name, fs.readFileSync(frozenGraph)])));
  await succeed(path.join(build, 'convert_all'), names, { cwd });
  for (const name of names) assert.deepEqual(filesOf(cwd)[`${name}.onnx`], await inWebAssembly(frozenGraph));
  assert.doesNotMatch(await succeed('nm', ['-DC', path.join(build, 'libin_memory.so')]), /google::|[^2]onnx::/);
});

test('the native command line converts, or refuses and leaves the output whole', async () => {
  const program = path.join(prefix, 'bin/pb2onnx-native');
  const cwd = scratch({ 'out.onnx': 'old' });
  const words = (options) => [frozenGraph, 'out.onnx', JSON.stringify(options)];
  assert.equal((await execute(program, words({ outputs: ['nothing:0'] }), { cwd })).status, 1);
  assert.equal((await execute(program, [frozenGraph], { cwd })).status, 2);
  assert.deepEqual(filesOf(cwd), { 'out.onnx': Buffer.from('old') });

  const options = { inputs: { 'image:0': [1, 13, 13, 3] }, opset: 13 };
  assert.equal(JSON.parse(await succeed(program, words(options), { cwd })).opset, 13);
  assert.deepEqual(filesOf(cwd), { 'out.onnx': await inWebAssembly(frozenGraph, options) });
});

test('the library names the files beside a model after it, and writes over no input and no read-only file', async () => {
  const cwd = scratch({ ...filesOf(formatFixture('state'), 'm/'), 'kept.onnx': 'old' });
  fs.chmodSync(path.join(cwd, 'kept.onnx'), 0o444);
  const before = filesOf(cwd);
  const run = (output, options) =>
    execute(path.join(prefix, 'bin/pb2onnx-native'), ['m/saved_model.pb', output, JSON.stringify(options)], { cwd });
  assert.match((await run('kept.onnx', {})).stderr, /write-failed/);
  assert.match((await run('m/variables/variables.index', {})).stderr, /output-is-input/);
  assert.deepEqual(filesOf(cwd), before);

  await run('a.onnx', { stateInputs: 'required' });
  assert.ok('a.onnx.input3_total.npy' in filesOf(cwd));
  await succeed(path.join(prefix, 'bin/pb2onnx-native'), [savedModel, 'b.onnx', '{"largeModel": true}'], { cwd });
  assert.ok(filesOf(cwd)['b.onnx'].includes('b.onnx.data') && 'b.onnx.data' in filesOf(cwd));
});
