import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';

import { filesOf, frozenGraph, node, placeholder, root, scratch, succeed } from './support.mjs';

const PROGRAM = `
  import { convert } from 'pb2onnx';
  const [large, small, output] = process.argv.slice(1);
  const { problems } = await convert(large, { output }).catch((error) => error);
  const { report } = await convert(small);
  console.log(JSON.stringify({ problems, ops: report.after.ops }));`;

test('running out of memory is named, spoils no file, and the next conversion works', async () => {
  const chain = Array.from({ length: 60_000 }, (_, i) => node(`n${i + 1}`, 'Tanh', `n${i}`));
  const folder = scratch({ 'chain.pbtxt': [placeholder('n0', 4), ...chain].join('\n'), 'out.onnx': 'old' });
  const before = filesOf(folder);
  // Each page has 64 KB.
  const flags = ['--wasm-max-mem-pages=600', '--input-type=module', '--eval', PROGRAM];
  const files = [path.join(folder, 'chain.pbtxt'), frozenGraph, path.join(folder, 'out.onnx')];
  const { problems, ops } = JSON.parse(await succeed(process.execPath, [...flags, ...files], { cwd: root }));
  assert.equal(problems[0].code, 'out-of-memory');
  assert.deepEqual(filesOf(folder), before);
  assert.ok(ops.Conv > 0);
});
