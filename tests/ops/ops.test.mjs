import assert from 'node:assert/strict';
import { test } from 'node:test';

import { convert } from 'pb2onnx';

import { DEFAULT_OPSET, failuresOf, NEWEST_OPSET } from './check.mjs';
import { casesOf, families } from './fixtures.mjs';

for (const family of families) {
  test(`${family}: results are TensorFlow's`, async () => {
    const failures = [];
    for (const testCase of casesOf(family)) {
      failures.push(...(await failuresOf(convert, testCase, [NEWEST_OPSET, DEFAULT_OPSET, 13])));
    }
    assert.ok(failures.length === 0, failures.join('\n'));
  });
}
