// Branches, loops, lists and tables. TensorFlow.js's own lists change in place, where TensorFlow's are values.
import * as tf from '@tensorflow/tfjs-core';

import { insist } from '../failures.js';
import { isFloat, type GraphNode } from '../graph.js';
import { type Elements, type Kernel, type KernelContext, make, number, numbers, read } from './kernel.js';

const MOST_TURNS = 100_000;

/** Outside TensorFlow.js's memory, so that it outlives the turn that made it. */
interface Item {
  elements: Elements;
  shape: number[];
  dtype: tf.DataType;
}
type List = (Item | undefined)[];

const toItem = (tensor: tf.Tensor): Item => ({ elements: read(tensor), shape: tensor.shape, dtype: tensor.dtype });
const toTensor = ({ elements, shape, dtype }: Item): tf.Tensor => make(elements, shape, dtype);
const rowsOf = (tensor: tf.Tensor): Item[] => (tensor.shape[0] ? tf.unstack(tensor).map(toItem) : []);
const handleOf = (object: unknown, { objects }: KernelContext): tf.Tensor =>
  tf.scalar(objects.push(object) - 1, 'int32');
const listAt = (handle: tf.Tensor, { objects }: KernelContext): List => objects[number(handle)] as List;

/** An element that was never written is zeros, of the shape of the others. */
function itemAt(list: List, index: number, node: GraphNode, declared?: tf.Tensor): tf.Tensor {
  insist(index >= 0 && index < list.length, 'an index of a list is out of range');
  if (list[index]) return toTensor(list[index]);
  const shape = list.find(Boolean)?.shape ?? (declared && numbers(declared));
  insist(shape?.every((size) => size >= 0) ?? false, 'an element of a list was never written');
  return tf.zeros(shape!, isFloat(node.types[0]!) ? 'float32' : 'int32');
}

const stacked = (list: List, indices: Iterable<number>, node: GraphNode, declared?: tf.Tensor): tf.Tensor =>
  tf.stack(Array.from(indices, (index) => itemAt(list, index, node, declared)));

function written(list: List, indices: number[], items: Item[]): List {
  indices.forEach((index, i) => (list[index] = items[i]));
  return list;
}

/** Only a scalar's value counts: any other tensor is true unless it is empty. */
const isTrue = (tensor: tf.Tensor): boolean => (tensor.rank ? tensor.size > 0 : ![0, ''].includes(read(tensor)[0]!));

const loop: Kernel = (inputs, { regions: [test, body] }, { runRegion }) => {
  let values = inputs.map((input) => tf.clone(input));
  for (let turns = 0; tf.tidy(() => isTrue(runRegion(test!, values)[0]!)); turns++) {
    insist(turns < MOST_TURNS, `a loop runs more than ${MOST_TURNS} turns`);
    const before = values;
    values = tf.tidy(() => runRegion(body!, before).map((value) => tf.clone(value)));
    tf.dispose(before);
  }
  return values;
};

const branch: Kernel = ([choice, ...inputs], { op, regions }, { runRegion }) => {
  const index = op === 'If' ? Number(!isTrue(choice)) : number(choice);
  return runRegion(regions[index] ?? regions.at(-1)!, inputs);
};

const lookUp: Kernel = ([table, keys, fallback], _, { objects }) => {
  const entries = objects[number(table)] as Map<number | string, number | string>;
  const [otherwise] = read(fallback);
  return make(
    Array.from<number | string>(read(keys)).map((key) => entries.get(key) ?? otherwise!),
    keys.shape,
    fallback.dtype,
  );
};

const flow = (): tf.Tensor => tf.scalar(0);
const length: Kernel = ([list], _, context) => tf.scalar(listAt(list, context).length, 'int32');
const reserved = (size: tf.Tensor): List => Array.from({ length: number(size) });

export const flowKernels: Record<string, Kernel> = {
  Case: branch,
  If: branch,
  While: loop,

  HashTableV2: ([keys, values], _, context) => {
    insist(keys.rank === 1 && values.rank === 1, 'it has no table whose keys or values are rows');
    const elements = read(values);
    return handleOf(new Map(Array.from<number | string>(read(keys)).map((key, i) => [key, elements[i]])), context);
  },
  LookupTableFindV2: lookUp,
  LookupTableSizeV2: ([table], _, { objects }) =>
    tf.scalar((objects[number(table)] as Map<unknown, unknown>).size, 'int32'),

  EmptyTensorList: (_, __, context) => handleOf([], context),
  TensorListFromTensor: ([tensor], _, context) => handleOf(rowsOf(tensor), context),
  TensorListGetItem: ([list, index, shape], node, context) => itemAt(listAt(list, context), number(index), node, shape),
  TensorListLength: length,
  TensorListPushBack: ([list, item], _, context) => handleOf([...listAt(list, context), toItem(item)], context),
  TensorListReserve: ([, size], _, context) => handleOf(reserved(size), context),
  TensorListSetItem: ([list, index, item], _, context) =>
    handleOf(written([...listAt(list, context)], [number(index)], [toItem(item)]), context),
  TensorListStack: ([list, shape], node, context) =>
    stacked(listAt(list, context), listAt(list, context).keys(), node, shape),

  // An array changes in place, and its flow only orders the ops.
  TensorArrayV3: ([size], _, context) => [handleOf(reserved(size), context), flow()],
  TensorArrayConcatV3: ([array], node, context) => {
    const list = listAt(array, context);
    const items = list.map((_, index) => itemAt(list, index, node));
    return [
      tf.concat(items),
      tf.tensor1d(
        items.map(({ shape }) => shape[0]),
        'int32',
      ),
    ];
  },
  TensorArrayGatherV3: ([array, indices], node, context) => stacked(listAt(array, context), numbers(indices), node),
  TensorArrayReadV3: ([array, index], node, context) => itemAt(listAt(array, context), number(index), node),
  TensorArrayScatterV3: ([array, indices, rows], _, context) => (
    written(listAt(array, context), numbers(indices), rowsOf(rows)),
    flow()
  ),
  TensorArraySizeV3: length,
  TensorArrayWriteV3: ([array, index, item], _, context) => (
    written(listAt(array, context), [number(index)], [toItem(item)]),
    flow()
  ),
};
