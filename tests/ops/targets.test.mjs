// What is respelled for another runtime must still give TensorFlow's results on ONNX Runtime. Whether it is then right
// on that runtime too is for `npm run conformance:targets`, which has it installed.
import assert from 'node:assert/strict';
import { test } from 'node:test';

import { convert } from 'pb2onnx';

import { convertVariant, runModel } from './check.mjs';
import { casesOf, elementsOf, families } from './fixtures.mjs';

// Each target takes every so-manieth case, from its own start. A stride of 1 is for a run by hand.
const STRIDE = Number(process.env.PB2ONNX_TARGET_STRIDE ?? 13);
const TARGETS = ['openvino', 'opencv', 'opencv4', 'tensorrt', 'webgpu'];

const isWide = (tensor) => tensor.type === 'int64' && elementsOf(tensor).some((n) => n !== BigInt.asIntN(32, n));
const hasWideIntegers = ({ runs }) => runs.some(({ inputs, outputs }) => [...inputs, ...outputs].some(isWide));
const cases = families.flatMap(casesOf).filter((testCase) => !testCase.refusal && !hasWideIntegers(testCase));

/** True where the case was respelled, and is right. */
async function tryCase(testCase, variant, target) {
  let conversion;
  try {
    conversion = await convertVariant(convert, variant, { target });
  } catch (error) {
    const allowed = target === 'webgpu' ? ['opset'] : ['opset', 'target', 'unsupported-case'];
    if (!error.problems?.every(({ code }) => allowed.includes(code))) throw error;
    return false;
  }
  const rule = `for_${target.replace(/\d$/, '')}`;
  if (!conversion.report.rewrites.some((entry) => entry.rule === rule)) return false;
  // A target without float64 computes in float32, and says so.
  if (conversion.report.warnings.some((entry) => entry.rule === 'narrower_type')) return false;
  await runModel(conversion.model, testCase, variant, 'all');
  return true;
}

TARGETS.forEach((target, start) => {
  test(`respelled for ${target}, results are still TensorFlow's`, async () => {
    const failures = [];
    let respelled = 0;
    for (const testCase of cases.filter((_, index) => (index + start) % STRIDE === 0)) {
      for (const variant of testCase.variants.filter(({ name }) => name !== 'rank')) {
        try {
          if (await tryCase(testCase, variant, target)) respelled++;
        } catch (error) {
          failures.push(`${testCase.name} (${variant.name}): ${error.message}`);
        }
      }
    }
    assert.ok(failures.length === 0, failures.join('\n'));
    assert.ok(respelled > 0, 'no case was respelled');
  });
});
