// Fixing a size never makes a graph worse: it has no more nodes, and no more loops.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { convert } from 'pb2onnx';

import { convertVariant, NEWEST_OPSET } from '../ops/check.mjs';
import { casesOf } from '../ops/fixtures.mjs';

// The families that hold whole layers and networks.
const FAMILIES = ['control_flow', 'convolution', 'recurrent', 'rewrites', 'transformers', 'unrolled'];

async function cost(variant) {
  const { nodes, ops } = (await convertVariant(convert, variant, { opset: NEWEST_OPSET, log: false })).report.after;
  return { nodes, loops: ops.Loop ?? 0 };
}

for (const family of FAMILIES) {
  test(`${family}: fixed sizes give no larger a graph than unknown ones`, async () => {
    const worse = [];
    let compared = 0;
    for (const { name, variants, refusal } of casesOf(family)) {
      const pair = ['fixed', 'sizes'].map((wanted) => variants.find((variant) => variant.name === wanted));
      if (refusal || pair.includes(undefined)) continue;
      const [fixed, unknown] = [await cost(pair[0]), await cost(pair[1])];
      if (fixed.nodes > unknown.nodes || fixed.loops > unknown.loops) worse.push({ name, fixed, unknown });
      compared++;
    }
    assert.deepEqual(worse, []);
    assert.ok(compared > 0);
  });
}
