import assert from 'node:assert/strict';
import { test } from 'node:test';

import { convert } from 'pb2onnx';

import { DEFAULT_OPSET, NEWEST_OPSET } from '../ops/check.mjs';
import { cases, filesOf, liteOps, requireRight } from './cases.mjs';

test('every Lite op that converts has a case', () => {
  const tested = new Set(cases.filter(({ refusal }) => !refusal).flatMap(({ ops }) => ops));
  assert.ok(liteOps.length > 150);
  assert.deepEqual(
    liteOps.filter((op) => !tested.has(op)),
    [],
  );
});

for (const opset of [DEFAULT_OPSET, NEWEST_OPSET, 13]) {
  test(`at opset ${opset} the results are the interpreter's`, async () => {
    const failures = [];
    for (const testCase of cases) {
      try {
        if (testCase.refusal) await assert.rejects(convert(filesOf(testCase), { opset }), new RegExp(testCase.refusal));
        else await requireRight(testCase, { opset });
      } catch (error) {
        const needsNewer = opset < DEFAULT_OPSET && error.problems?.every(({ code }) => code === 'opset');
        if (!needsNewer) failures.push(`${testCase.name}: ${error.message}`);
      }
    }
    assert.ok(failures.length === 0, failures.join('\n'));
  });
}
