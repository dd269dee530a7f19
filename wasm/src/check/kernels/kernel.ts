// What the direct kernels share. Each follows TensorFlow's definition of its op, and none the translators.
import * as tf from '@tensorflow/tfjs-core';

import type { Graph, GraphNode } from '../graph.js';

export interface KernelContext {
  /** Lists and tables, which a tensor names by its position here. */
  objects: unknown[];
  runRegion: (graph: Graph, inputs: tf.Tensor[]) => tf.Tensor[];
}

/** A node has as many inputs as its op needs, so any of the first few may be named. */
export type Inputs = [tf.Tensor, tf.Tensor, tf.Tensor, tf.Tensor, tf.Tensor, ...tf.Tensor[]];

export type Kernel = (inputs: Inputs, node: GraphNode, context: KernelContext) => tf.Tensor | tf.Tensor[];

export type Elements = Float32Array | Int32Array | Uint8Array | string[];

export const read = (tensor: tf.Tensor): Elements => tensor.dataSync() as Elements;
export const numbers = (tensor: tf.Tensor): number[] => Array.from(tensor.dataSync());
export const number = (tensor: tf.Tensor): number => tensor.dataSync()[0]!;

export const make = (elements: ArrayLike<number | string>, shape: number[], dtype: tf.DataType): tf.Tensor =>
  tf.tensor(elements as number[], shape, dtype);

export const stridesOf = (shape: number[]): number[] =>
  shape.map((_, axis) => shape.slice(axis + 1).reduce((a, b) => a * b, 1));

/** Calls `visit` for each position of the shape, in row-major order. */
export function forEachPosition(shape: number[], visit: (position: number[], index: number) => void): void {
  const position = shape.map(() => 0);
  for (let index = 0, count = tf.util.sizeFromShape(shape); index < count; index++) {
    visit(position, index);
    for (let axis = shape.length - 1; axis >= 0 && ++position[axis]! === shape[axis]; axis--) position[axis] = 0;
  }
}

/** A tensor whose each element is one of `x`; or `fill`, where `source` gives no index. */
export function picked(
  x: tf.Tensor,
  shape: number[],
  source: (position: number[]) => number | undefined,
  fill: number | string = 0,
): tf.Tensor {
  const from = read(x);
  const to = tf.util.getArrayFromDType(x.dtype, tf.util.sizeFromShape(shape)) as unknown as (number | string)[];
  forEachPosition(shape, (position, index) => {
    const at = source(position);
    to[index] = at === undefined ? fill : from[at]!;
  });
  return make(to, shape, x.dtype);
}
