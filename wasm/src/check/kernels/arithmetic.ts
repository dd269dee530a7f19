// Arithmetic that TensorFlow.js lacks, or does in other types.
import { f16round } from '@petamoriken/float16';
import * as tf from '@tensorflow/tfjs-core';

import { insist } from '../failures.js';
import { isFloat } from '../graph.js';
import { type Kernel, make, number, numbers } from './kernel.js';
import { inAnyLayout } from './windows.js';

const CONVERSIONS: Record<string, (value: number) => number> = {
  bool: (value) => Number(value !== 0),
  float16: f16round,
  int8: (value) => (value << 24) >> 24,
  int16: (value) => (value << 16) >> 16,
  uint8: (value) => value & 0xff,
  uint16: (value) => value & 0xffff,
};

const cast: Kernel = ([x], { types: [type = ''] }) => {
  if (type === 'float32') return make(new Float32Array(x.dataSync()), x.shape, type);
  const values = numbers(x).map(CONVERSIONS[type] ?? (isFloat(type) ? Number : Math.trunc));
  const lowest = type.startsWith('uint') ? 0 : -(2 ** 31);
  insist(
    isFloat(type) || values.every((value) => value >= lowest && value < 2 ** 31),
    `it has no ${type} beyond 31 bits`,
  );
  return make(values, x.shape, isFloat(type) ? 'float32' : type === 'bool' ? 'bool' : 'int32');
};

const batchNorm: Kernel = (inputs, node, context) => {
  const normalise = inAnyLayout(([x, scale, offset, ...saved]) => {
    const own = node.attributes.is_training ? tf.moments(x, [...x.shape.keys()].slice(0, -1)) : undefined;
    const factor = tf.mul(scale, tf.rsqrt(tf.add(own?.variance ?? saved[1], node.attributes.epsilon as number)));
    return tf.add(tf.mul(tf.sub(x, own?.mean ?? saved[0]), factor), offset);
  });
  return normalise(inputs, node, context);
};

const nonMaxSuppression: Kernel = ([boxes, scores, most, overlap, lowest]) => {
  const floor = (lowest as tf.Tensor | undefined) ? number(lowest) : -Infinity;
  return tf.image.nonMaxSuppression(boxes as tf.Tensor2D, scores as tf.Tensor1D, number(most), number(overlap), floor);
};

const range: Kernel = ([startInput, limit, stepInput]) => {
  const [start, step] = [number(startInput), number(stepInput)];
  const length = Math.max(0, Math.ceil(Math.fround(Math.fround(number(limit) - start) / step)));
  return make(
    Array.from({ length }, (_, i) => start + i * step),
    [length],
    startInput.dtype,
  );
};

/** `ofNothing` is TensorFlow's result for floats where an axis is empty. */
const reduction =
  (reduce: typeof tf.mean, ofNothing: number): Kernel =>
  ([x, axes], { attributes }) => {
    const result = reduce(x, numbers(axes), attributes.keep_dims !== 0);
    insist(x.size > 0 || x.dtype === 'float32', 'it cannot reduce an empty tensor of integers');
    return x.size ? tf.cast(result, x.dtype) : tf.fill(result.shape, ofNothing);
  };

/** TensorFlow.js cannot count this axis from the end. */
const cumulative =
  (scan: typeof tf.cumsum): Kernel =>
  ([x, axis], { attributes }) =>
    scan(x, (number(axis) + x.rank) % x.rank, Boolean(attributes.exclusive), Boolean(attributes.reverse));

/** TensorFlow.js pairs the wrong matrices where only some batch axes are broadcast. */
const batchMatMul: Kernel = ([a, b], { attributes }) => {
  const batch = tf.broadcast_util.assertAndGetBroadcastShape(a.shape.slice(0, -2), b.shape.slice(0, -2));
  const whole = (x: tf.Tensor): tf.Tensor => tf.broadcastTo(x, [...batch, ...x.shape.slice(-2)]);
  return tf.matMul(whole(a), whole(b), Boolean(attributes.adj_x), Boolean(attributes.adj_y));
};

export const arithmeticKernels: Record<string, Kernel> = {
  BatchMatMulV2: batchMatMul,
  BiasAdd: inAnyLayout(([x, bias]) => tf.add(x, bias)),
  Cast: cast,
  ClipByValue: ([x, low, high]) => tf.maximum(tf.minimum(x, high), low),
  Cumprod: cumulative(tf.cumprod),
  Cumsum: cumulative(tf.cumsum),
  Erfc: ([x]) => tf.sub(1, tf.erf(x)),
  FloorMod: ([a, b]) => tf.mod(a, b),
  FusedBatchNorm: batchNorm,
  FusedBatchNormV2: batchNorm,
  FusedBatchNormV3: batchNorm,
  Max: reduction(tf.max, -Infinity),
  Mean: reduction(tf.mean, NaN),
  Min: reduction(tf.min, Infinity),
  NonMaxSuppressionV2: nonMaxSuppression,
  NonMaxSuppressionV3: nonMaxSuppression,
  Range: range,
  Softsign: ([x]) => tf.div(x, tf.add(tf.abs(x), 1)),
};
