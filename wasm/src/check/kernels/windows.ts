// Convolutions, pools and resizing, with the groups, layouts and paddings that TensorFlow.js lacks.
import * as tf from '@tensorflow/tfjs-core';

import { insist } from '../failures.js';
import type { GraphNode } from '../graph.js';
import { forEachPosition, type Inputs, type Kernel, make, numbers, picked, stridesOf } from './kernel.js';

const isChannelsFirst = ({ attributes }: GraphNode): boolean => String(attributes.data_format).startsWith('NC');
const floats = (tensor: tf.Tensor): Float32Array => tensor.dataSync() as Float32Array;

/** A list with an item for each axis, in channels-last order. */
const lastOrder = <Item>(items: Item[], node: GraphNode): Item[] =>
  isChannelsFirst(node) ? [items[0]!, ...items.slice(2), items[1]!] : items;

/** Lets a kernel for channels last serve both layouts. */
export const inAnyLayout =
  (kernel: (...all: Parameters<Kernel>) => tf.Tensor, image = 0): Kernel =>
  (inputs, node, context) => {
    if (!isChannelsFirst(node)) return kernel(inputs, node, context);
    const order = lastOrder([...inputs[image]!.shape.keys()], node);
    const result = kernel(inputs.with(image, tf.transpose(inputs[image]!, order)) as Inputs, node, context);
    return tf.transpose(
      result,
      order.map((_, axis) => order.indexOf(axis)),
    );
  };

interface Window {
  outputShape: number[];
  isPadded: boolean;
  /** Visits each pair of an output pixel and a pixel of the image under its window. Pixels are counted over the batch. */
  forEachTap: (visit: (output: number, input: number, tap: number) => void) => void;
}

function windowOver(
  imageShape: number[],
  kernel: number[],
  node: GraphNode,
  givenStrides = node.attributes.strides,
): Window {
  const spatial = (list: unknown): number[] =>
    lastOrder((list as number[] | undefined) ?? imageShape.map(() => 1), node).slice(1, -1);
  const [sizes, strides, rates] = [imageShape.slice(1, -1), spatial(givenStrides), spatial(node.attributes.dilations)];
  const explicit = (node.attributes.explicit_paddings ?? []) as number[];
  const sides = [0, 1].map((side) => spatial(imageShape.map((_, axis) => explicit[2 * axis + side] ?? 0)));
  const axes = sizes.map((size, i) => {
    const reach = (kernel[i]! - 1) * rates[i]! + 1;
    const same = Math.max((Math.ceil(size / strides[i]!) - 1) * strides[i]! + reach - size, 0);
    const [front, total] =
      node.attributes.padding === 'SAME' ? [same >> 1, same] : [sides[0]![i]!, sides[0]![i]! + sides[1]![i]!];
    insist(size + total >= reach, `${node.op}'s window is larger than its input`);
    return { front, total, count: Math.floor((size + total - reach) / strides[i]!) + 1 };
  });
  const outputShape = [imageShape[0]!, ...axes.map(({ count }) => count)];
  const taps: number[][] = [];
  forEachPosition(kernel, (tap) => taps.push(tap.map((at, i) => at * rates[i]! - axes[i]!.front)));
  const forEachTap: Window['forEachTap'] = (visit) =>
    forEachPosition(outputShape, (position, output) => {
      for (let tap = 0; tap < taps.length; tap++) {
        let input = position[0]!;
        for (let i = 0; i < sizes.length && input >= 0; i++) {
          const at = position[i + 1]! * strides[i]! + taps[tap]![i]!;
          input = at < 0 || at >= sizes[i]! ? -1 : input * sizes[i]! + at;
        }
        if (input >= 0) visit(output, input, tap);
      }
    });
  return { outputShape, isPadded: axes.some(({ total }) => total > 0), forEachTap };
}

/** Adds a matrix times a vector. Grouped and transposed layers spend their time here, hence plain numbers and four sums at once. */
function addProduct(
  to: Float64Array,
  toAt: number,
  toCount: number,
  from: Float32Array,
  fromAt: number,
  fromCount: number,
  matrix: Float32Array,
  matrixAt: number,
  toStride: number,
  fromStride: number,
): void {
  let i = 0;
  for (; i + 4 <= toCount; i += 4) {
    let a = 0,
      b = 0,
      c = 0,
      d = 0;
    for (let j = 0, at = matrixAt + i * toStride; j < fromCount; j++, at += fromStride) {
      const value = from[fromAt + j]!;
      a += value * matrix[at]!;
      b += value * matrix[at + toStride]!;
      c += value * matrix[at + 2 * toStride]!;
      d += value * matrix[at + 3 * toStride]!;
    }
    to[toAt + i]! += a;
    to[toAt + i + 1]! += b;
    to[toAt + i + 2]! += c;
    to[toAt + i + 3]! += d;
  }
  for (; i < toCount; i++) {
    let sum = 0;
    for (let j = 0, at = matrixAt + i * toStride; j < fromCount; j++, at += fromStride)
      sum += from[fromAt + j]! * matrix[at]!;
    to[toAt + i]! += sum;
  }
}

/** Backwards, `given` is the output and the result is the image. */
function convolve(
  imageShape: number[],
  filter: tf.Tensor,
  given: tf.Tensor,
  node: GraphNode,
  isBackwards: boolean,
): tf.Tensor {
  const channels = imageShape.at(-1)!;
  // A depthwise filter lies in memory as a grouped one with a group for each channel.
  const isDepthwise = node.op.startsWith('Depthwise');
  const [rows, columns] = filter.shape.slice(-2) as [number, number];
  const [groupIn, outputs] = isDepthwise ? [1, rows * columns] : [rows, columns];
  const groupOut = outputs / (channels / groupIn);
  insist(
    channels % groupIn === 0 && Number.isInteger(groupOut) && (!isDepthwise || rows === channels),
    `${node.op}'s channels do not fit`,
  );
  const { outputShape, forEachTap } = windowOver(imageShape, filter.shape.slice(0, -2), node);
  const shape = [...outputShape, outputs];
  insist(!isBackwards || shape.join() === given.shape.join(), `${node.op}'s sizes do not fit`);
  const [weights, from] = [floats(filter), floats(given)];
  const to = new Float64Array(tf.util.sizeFromShape(isBackwards ? imageShape : shape));
  const groups = channels / groupIn;
  forEachTap((output, input, tap) => {
    let x = input * channels;
    let y = output * outputs;
    let w = tap * groupIn * outputs;
    if (groupIn === 1 && groupOut === 1 && !isBackwards) {
      for (let c = 0; c < channels; c++) to[y + c]! += from[x + c]! * weights[w + c]!;
      return;
    }
    for (let group = 0; group < groups; group++, x += groupIn, y += groupOut, w += groupOut) {
      if (isBackwards) addProduct(to, x, groupIn, from, y, groupOut, weights, w, outputs, 1);
      else addProduct(to, y, groupOut, from, x, groupIn, weights, w, 1, outputs);
    }
  });
  return make(new Float32Array(to), isBackwards ? imageShape : shape, 'float32');
}

/** The usual forms, for which TensorFlow.js has a quick 2-D kernel. */
function quickConvolution(x: tf.Tensor, filter: tf.Tensor, node: GraphNode): tf.Tensor | undefined {
  const { padding, strides: givenStrides, dilations = x.shape.map(() => 1) } = node.attributes;
  if (x.dtype !== 'float32' || padding === 'EXPLICIT' || filter.shape.at(-2) !== x.shape.at(-1)) return undefined;
  const spatial = (list: unknown): number[] => lastOrder(list as number[], node).slice(1, -1);
  const [strides, rates] = [spatial(givenStrides), spatial(dilations)];
  if (!tf.backend_util.eitherStridesOrDilationsAreOne(strides, rates)) return undefined;
  const { isPadded, outputShape } = windowOver(x.shape, filter.shape.slice(0, -2), node);
  // It pads by a negative amount where the stride is longer than the window.
  if (isPadded && strides.some((stride, axis) => stride > filter.shape[axis]!)) return undefined;
  const flat = (image: tf.Tensor, weights: tf.Tensor): tf.Tensor =>
    (node.op === 'DepthwiseConv2dNative' ? tf.depthwiseConv2d : tf.conv2d)(
      image as tf.Tensor4D,
      weights as tf.Tensor4D,
      strides.slice(-2) as [number, number],
      isPadded ? 'same' : 'valid',
      'NHWC',
      rates.slice(-2) as [number, number],
    );
  if (x.rank === 4) return flat(x, filter);
  if (strides[0] !== 1) return undefined;

  // A volume is a batch of planes, and each plane of the filter adds its share.
  const depth = outputShape[1]!;
  const margin = depth + (filter.shape[0] - 1) * rates[0]! - x.shape[1]!;
  // Slicing five axes is tens of times slower than three.
  const padded = tf.pad(tf.reshape(x, [x.shape[0], x.shape[1]!, tf.util.sizeFromShape(x.shape.slice(2))]), [
    [0, 0],
    [margin >> 1, margin - (margin >> 1)],
    [0, 0],
  ]);
  const shares = tf.unstack(filter).map((plane, tap) => {
    const planes = tf.slice(padded, [0, tap * rates[0]!], [-1, depth]);
    return flat(tf.reshape(planes, [-1, ...x.shape.slice(2)]), plane);
  });
  return tf.reshape(
    shares.reduce((sum, share) => tf.add(sum, share)),
    [...outputShape, filter.shape.at(-1)!],
  );
}

// A volume's planes and shares would otherwise stay until the run's end, and fill the memory.
const forwards = inAnyLayout(([x, filter], node) =>
  tf.tidy(() => quickConvolution(x, filter, node) ?? convolve(x.shape, filter, x, node, false)),
);

const backwards = inAnyLayout(([sizes, filter, y], node) => {
  const given = numbers(sizes);
  return convolve(
    given.length < y.rank ? [y.shape[0], ...given, filter.shape.at(-2)!] : lastOrder(given, node),
    filter,
    y,
    node,
    true,
  );
}, 2);

const pool = inAnyLayout(([x, sizes, strides], node) => {
  const isFed = node.op === 'MaxPoolV2';
  const kernel = lastOrder(isFed ? numbers(sizes) : (node.attributes.ksize as number[]), node);
  insist(kernel[0] === 1 && kernel.at(-1) === 1, `${node.op} pools over channels`);
  const { outputShape, forEachTap } = windowOver(
    x.shape,
    kernel.slice(1, -1),
    node,
    isFed ? numbers(strides) : undefined,
  );
  const [from, channels, isMax] = [floats(x), x.shape.at(-1)!, node.op.startsWith('Max')];
  const counts = new Int32Array(tf.util.sizeFromShape(outputShape));
  const to = new Float64Array(counts.length * channels).fill(isMax ? -3.4028234663852886e38 : 0);
  forEachTap((output, input) => {
    counts[output]!++;
    for (let c = 0, y = output * channels; c < channels; c++, y++) {
      to[y] = isMax ? Math.max(to[y]!, from[input * channels + c]!) : to[y]! + from[input * channels + c]!;
    }
  });
  const results = new Float32Array(isMax ? to : to.map((value, i) => value / counts[(i / channels) | 0]!));
  return tf.cast(make(results, [...outputShape, channels], 'float32'), x.dtype);
});

/** TensorFlow finds each pixel in float32, and that decides ties. */
const resizeNearest: Kernel = (
  [x, sizeInput],
  { attributes: { align_corners: corners, half_pixel_centers: centres } },
) => {
  const [rows, columns] = numbers(sizeInput).map((count, i) => {
    const size = x.shape[i + 1]!;
    const scale = Math.fround(corners && count > 1 ? (size - 1) / (count - 1) : size / count);
    const place = (at: number): number => Math.fround((at + (centres ? 0.5 : 0)) * scale);
    return Array.from({ length: count }, (_, at) => Math.min((corners ? Math.round : Math.floor)(place(at)), size - 1));
  }) as [number[], number[]];
  const [batch, row, column] = stridesOf(x.shape) as [number, number, number];
  const shape = [x.shape[0], rows.length, columns.length, x.shape[3]!];
  return picked(x, shape, (at) => at[0]! * batch + rows[at[1]!]! * row + columns[at[2]!]! * column + at[3]!);
};

export const windowKernels: Record<string, Kernel> = {
  AvgPool: pool,
  AvgPool3D: pool,
  Conv2D: forwards,
  Conv2DBackpropInput: backwards,
  Conv3D: forwards,
  Conv3DBackpropInputV2: backwards,
  DepthwiseConv2dNative: forwards,
  DepthwiseConv2dNativeBackpropInput: backwards,
  MaxPool: pool,
  MaxPool3D: pool,
  MaxPoolV2: pool,
  ResizeNearestNeighbor: resizeNearest,
};
