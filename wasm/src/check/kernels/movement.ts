// Slices, gathers and the like.
import * as tf from '@tensorflow/tfjs-core';

import { insist } from '../failures.js';
import { forEachPosition, type Kernel, make, number, numbers, picked, read, stridesOf } from './kernel.js';

function dot(a: number[], b: number[]): number {
  let sum = 0;
  for (let i = 0; i < a.length; i++) sum += a[i]! * b[i]!;
  return sum;
}

const counted = (axis: number, rank: number): number => (axis < 0 ? axis + rank : axis);

const stridedSlice: Kernel = ([x, ...bounds], { attributes }) => {
  const [begins, ends, steps] = bounds.map(numbers) as [number[], number[], number[]];
  const has = (mask: string, i: number): boolean => (((attributes[`${mask}_mask`] as number) >> i) & 1) === 1;
  const own = stridesOf(x.shape);
  const [shape, strides] = [[] as number[], [] as number[]];
  let [axis, first] = [0, 0];
  const takeWholeAxes = (left: number): void => {
    for (; axis < x.rank - left; axis++) {
      shape.push(x.shape[axis]!);
      strides.push(own[axis]!);
    }
  };
  steps.forEach((step, i) => {
    if (has('ellipsis', i)) return takeWholeAxes(steps.filter((_, j) => j > i && !has('new_axis', j)).length);
    if (has('new_axis', i)) return void (shape.push(1), strides.push(0));
    const size = x.shape[axis]!;
    const stride = own[axis++]!;
    if (has('shrink_axis', i)) {
      insist(begins[i]! >= -size && begins[i]! < size, 'a slice is out of range');
      first += counted(begins[i]!, size) * stride;
      return;
    }
    const [low, high] = step > 0 ? [0, size] : [-1, size - 1];
    const within = (bound: number): number => Math.min(Math.max(counted(bound, size), low), high);
    const begin = has('begin', i) ? (step > 0 ? low : high) : within(begins[i]!);
    const end = has('end', i) ? (step > 0 ? high : low) : within(ends[i]!);
    first += begin * stride;
    shape.push(Math.max(0, Math.ceil((end - begin) / step)));
    strides.push(step * stride);
  });
  takeWholeAxes(0);
  return picked(x, shape, (position) => first + dot(position, strides));
};

const gather: Kernel = ([x, indices, axisInput], { attributes }) => {
  const axis = (axisInput as tf.Tensor | undefined) ? counted(number(axisInput), x.rank) : 0;
  const batch = counted((attributes.batch_dims as number | undefined) ?? 0, indices.rank);
  const end = axis + indices.rank - batch;
  const [chosen, indexStrides, strides] = [numbers(indices), stridesOf(indices.shape), stridesOf(x.shape)];
  insist(
    chosen.every((index) => index >= 0 && index < x.shape[axis]!),
    'an index is out of range',
  );
  return picked(x, [...x.shape.slice(0, axis), ...indices.shape.slice(batch), ...x.shape.slice(axis + 1)], (at) => {
    const index = chosen[dot([...at.slice(0, batch), ...at.slice(axis, end)], indexStrides)]!;
    return dot([...at.slice(0, axis), index, ...at.slice(end)], strides);
  });
};

const gatherNd: Kernel = ([x, indices]) => {
  const depth = indices.shape.at(-1)!;
  const outer = indices.shape.slice(0, -1);
  const [chosen, outerStrides, strides] = [numbers(indices), stridesOf(outer), stridesOf(x.shape)];
  insist(
    chosen.every((index, i) => index >= 0 && index < x.shape[i % depth]!),
    'an index is out of range',
  );
  return picked(x, [...outer, ...x.shape.slice(depth)], (at) => {
    const row = depth * dot(at.slice(0, outer.length), outerStrides);
    return dot([...chosen.slice(row, row + depth), ...at.slice(outer.length)], strides);
  });
};

const pad: Kernel = ([x, paddings, fill]) => {
  const [counts, strides] = [numbers(paddings), stridesOf(x.shape)];
  if (x.dtype === 'float32' && x.size && x.rank) {
    const pairs = x.shape.map((_, axis): [number, number] => [counts[2 * axis]!, counts[2 * axis + 1]!]);
    return tf.pad(x, pairs, (fill as tf.Tensor | undefined) ? number(fill) : 0);
  }
  const source = (position: number[]): number | undefined => {
    let index = 0;
    for (let axis = 0; axis < x.rank; axis++) {
      const at = position[axis]! - counts[2 * axis]!;
      if (at < 0 || at >= x.shape[axis]!) return undefined;
      index += at * strides[axis]!;
    }
    return index;
  };
  const shape = x.shape.map((size, axis) => size + counts[2 * axis]! + counts[2 * axis + 1]!);
  return picked(x, shape, source, (fill as tf.Tensor | undefined) ? read(fill)[0] : x.dtype === 'string' ? '' : 0);
};

const reverseSequence: Kernel = ([x, lengthsInput], { attributes }) => {
  const [lengths, strides] = [numbers(lengthsInput), stridesOf(x.shape)];
  const [time, batch] = [attributes.seq_dim as number, attributes.batch_dim as number];
  insist(
    lengths.every((length) => length <= x.shape[time]!),
    'a sequence is longer than its axis',
  );
  return picked(x, x.shape, (at) => {
    const length = lengths[at[batch]!]!;
    return dot(at[time]! < length ? at.with(time, length - 1 - at[time]!) : at, strides);
  });
};

const spaceToDepth: Kernel = ([x], { attributes }) => {
  insist(attributes.data_format === 'NHWC', 'SpaceToDepth is not channels-last');
  const block = attributes.block_size as number;
  const [batch, height, width, depth] = x.shape as [number, number, number, number];
  const blocks = tf.reshape(x, [batch, height / block, block, width / block, block, depth]);
  return tf.reshape(tf.transpose(blocks, [0, 1, 3, 2, 4, 5]), [batch, height / block, width / block, -1]);
};

/**
 * Moves each pixel between an image and its blocks, with all that follows the spatial axes at once. `margins` are the
 * paddings or crops. TensorFlow.js does this by a transpose of six axes, which takes ten times as long as the layer.
 */
function moveBlocks(x: tf.Tensor, blocks: number[], margins: number[], toBlocks: boolean): tf.Tensor {
  const count = tf.util.sizeFromShape(blocks);
  const margin = (axis: number): number => margins[2 * axis]! + margins[2 * axis + 1]!;
  const sizes = blocks.map((block, axis) => {
    const size = x.shape[axis + 1]!;
    return toBlocks ? (size + margin(axis)) / block : size * block - margin(axis);
  });
  const rest = x.shape.slice(blocks.length + 1);
  const shape = [toBlocks ? x.shape[0] * count : x.shape[0] / count, ...sizes, ...rest];
  insist(
    shape.every((size) => Number.isInteger(size) && size >= 0),
    'the blocks do not divide the image',
  );
  const [image, blocked] = toBlocks ? [x.shape, shape] : [shape, x.shape];
  const width = tf.util.sizeFromShape(rest);
  insist(x.dtype !== 'string', 'it has no blocks of strings');
  const from = x.dataSync();
  const to = tf.util.getTypedArrayFromDType(x.dtype, tf.util.sizeFromShape(shape));
  forEachPosition([...blocks, image[0], ...blocked.slice(1, blocks.length + 1)], (position, inBlocks) => {
    let inImage = position[blocks.length]!;
    for (let axis = 0; axis < blocks.length; axis++) {
      const at = position[blocks.length + 1 + axis]! * blocks[axis]! + position[axis]! - margins[2 * axis]!;
      if (at < 0 || at >= image[axis + 1]!) return;
      inImage = inImage * image[axis + 1]! + at;
    }
    const [source, target] = toBlocks ? [inImage, inBlocks] : [inBlocks, inImage];
    to.set(from.subarray(source * width, (source + 1) * width), target * width);
  });
  return make(to, shape, x.dtype);
}

const oneHot: Kernel = ([indices, depth, on, off], { attributes }) => {
  const axis = counted(attributes.axis as number, indices.rank + 1);
  const [chosen, strides] = [numbers(indices), stridesOf(indices.shape)];
  const shape = indices.shape.toSpliced(axis, 0, number(depth));
  return picked(
    on,
    shape,
    (at) => (chosen[dot(at.toSpliced(axis, 1), strides)] === at[axis] ? 0 : undefined),
    read(off)[0],
  );
};

const where: Kernel = ([condition]) => {
  const strides = stridesOf(condition.shape);
  const found = numbers(condition).flatMap((flag, index) => (flag === 0 ? [] : [index]));
  const rows = found.flatMap((index) =>
    strides.map((stride, axis) => Math.floor(index / stride) % condition.shape[axis]!),
  );
  return make(rows, [found.length, condition.rank], 'int32');
};

/** The old Select takes a vector as one flag for each row. */
const select: Kernel = ([condition, a, b], { op }) => {
  const isByRow = op === 'Select' && condition.rank === 1 && a.rank > 1;
  const flags = isByRow
    ? tf.reshape(
        condition,
        a.shape.map((size, axis) => (axis ? 1 : size)),
      )
    : condition;
  const shape = [a, b].reduce(
    (all, next) => tf.broadcast_util.assertAndGetBroadcastShape(all, next.shape),
    flags.shape,
  );
  const [mask, first, second] = [flags, a, b].map((tensor) => read(tf.broadcastTo(tensor, shape)));
  return make(
    Array.from(mask as Uint8Array, (flag, i) => (flag ? first : second)![i]!),
    shape,
    a.dtype,
  );
};

const bandPart: Kernel = ([x, lower, upper]) => {
  const [below, above, strides] = [number(lower), number(upper), stridesOf(x.shape)];
  return picked(x, x.shape, (at) => {
    const offset = at.at(-1)! - at.at(-2)!;
    return (below < 0 || -offset <= below) && (above < 0 || offset <= above) ? dot(at, strides) : undefined;
  });
};

const listDiff: Kernel = ([x, y]) => {
  const [elements, left] = [Array.from<number | string>(read(x)), new Set<number | string>(read(y))];
  const kept = [...elements.keys()].filter((index) => !left.has(elements[index]!));
  return [picked(x, [kept.length], ([at]) => kept[at!]), make(kept, [kept.length], 'int32')];
};

const same: Kernel = ([x]) => tf.clone(x);

export const movementKernels: Record<string, Kernel> = {
  BatchToSpaceND: ([x, blocks, crops]) => moveBlocks(x, numbers(blocks), numbers(crops), false),
  CheckNumerics: same,
  EnsureShape: same,
  Concat: ([axis, ...parts]) => tf.concat(parts, number(axis)),
  Fill: ([shape, value]) => picked(value, numbers(shape), () => 0),
  Gather: gather,
  GatherNd: gatherNd,
  GatherV2: gather,
  ListDiff: listDiff,
  MatrixBandPart: bandPart,
  OneHot: oneHot,
  Pack: (parts, { attributes }) => tf.stack(parts, counted(attributes.axis as number, parts[0].rank + 1)),
  Pad: pad,
  PadV2: pad,
  ReverseSequence: reverseSequence,
  Select: select,
  SelectV2: select,
  SpaceToBatchND: ([x, blocks, paddings]) => moveBlocks(x, numbers(blocks), numbers(paddings), true),
  SpaceToDepth: spaceToDepth,
  StridedSlice: stridedSlice,
  Where: where,
};
