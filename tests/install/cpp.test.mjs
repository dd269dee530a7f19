// Installs the C++ library, and builds the example against it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';

import { convert } from 'pb2onnx';

import { configure } from '../../scripts/cmake.mjs';
import { bytesOf, execute, filesOf, frozenGraph, root, savedModel, scratch, succeed } from '../node/support.mjs';

const { folder, cmake, env } = await configure('sanitized');
const prefix = scratch();
await succeed(cmake, ['--install', folder, '--prefix', prefix], { env });

const inWebAssembly = async (source, options) => bytesOf((await convert(source, options)).model);

test('find_package finds the library, and the example writes the bytes that WebAssembly does', async () => {
  const build = scratch();
  const settings = ['-GNinja', `-DCMAKE_PREFIX_PATH=${prefix}`, '-DCMAKE_CXX_COMPILER=clang++'];
  await succeed(cmake, ['-S', path.join(root, 'examples/cpp'), '-B', build, ...settings], { env });
  await succeed(cmake, ['--build', build], { env });
  for (const source of [frozenGraph, savedModel]) {
    assert.match(await succeed(path.join(build, 'convert'), [source, 'out.onnx'], { cwd: build }), /nodes became/);
    assert.deepEqual(fs.readFileSync(path.join(build, 'out.onnx')), await inWebAssembly(source, { opset: 17 }));
  }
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
