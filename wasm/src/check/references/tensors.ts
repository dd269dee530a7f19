// Values to and from TensorFlow.js, which has float32, int32, bool and string.
import * as tf from '@tensorflow/tfjs-core';

import { insist } from '../failures.js';
import { isFloat } from '../graph.js';
import type { Values } from '../types.js';
import type { Feed } from './reference.js';

export function dtypeOf(type: string): tf.DataType {
  if (type === 'string' || type === 'bool') return type;
  return isFloat(type) ? 'float32' : 'int32';
}

export function tensorOf({ data, shape, type }: Feed): tf.Tensor {
  const dtype = dtypeOf(type);
  if (dtype === 'string') return tf.tensor(data as string[], shape, dtype);
  const numbers = data as ArrayLike<number>;
  if (dtype === 'float32') return tf.tensor(new Float32Array(numbers), shape);
  const integers = new Int32Array(numbers);
  insist(
    integers.every((value, i) => value === numbers[i]),
    `it has no ${type} beyond 31 bits`,
  );
  return tf.tensor(dtype === 'bool' ? new Uint8Array(integers) : integers, shape, dtype);
}

export const valuesOf = (tensor: tf.Tensor): Values => ({ shape: tensor.shape, data: tensor.dataSync() });
