// Dropout that an input switches off still draws noise, which then changes nothing. The reference takes the lowest draw:
// if that keeps every element, so does any.
import * as tf from '@tensorflow/tfjs-core';

import { insist } from '../failures.js';
import type { Graph, GraphNode } from '../graph.js';
import { type Kernel, numbers } from './kernel.js';

/** What lies between the noise and the mask: scaling it to a range, and adding the chance to keep. */
const RISING = new Set(['Add', 'AddV2', 'Identity', 'Mul']);
const MASKS = new Set(['Floor', 'GreaterEqual']);

function maskOf(noise: GraphNode, graph: Graph): GraphNode | undefined {
  for (let value = noise.outputs[0]!; !graph.outputs.includes(value);) {
    const [user, ...others] = graph.nodes.filter(({ inputs }) => inputs.includes(value));
    if (!user || others.length) return undefined;
    if (MASKS.has(user.op)) return user.inputs[0] === value ? user : undefined;
    // Only the scaling to its range multiplies the noise.
    const isScaled = user.op !== 'Mul' || user.inputs[0] === noise.outputs[0];
    if (!RISING.has(user.op) || !isScaled) return undefined;
    value = user.outputs[0]!;
  }
  return undefined;
}

/** Gives each dropout's noise and mask the ops of the kernels below. */
export function markDropout(graph: Graph): void {
  for (const node of graph.nodes) {
    node.regions.forEach(markDropout);
    const mask = node.op === 'RandomUniform' && maskOf(node, graph);
    if (mask) [node.op, mask.op] = ['DropoutNoise', `Dropout${mask.op}`];
  }
}

function keepingAll(mask: tf.Tensor): tf.Tensor {
  insist(
    mask.dataSync().every((kept) => kept === 1),
    'its dropout is switched on, and RandomUniform gives other random numbers in each runtime',
  );
  return mask;
}

export const dropoutKernels: Record<string, Kernel> = {
  DropoutNoise: ([shape]) => tf.zeros(numbers(shape)),
  DropoutFloor: ([x]) => keepingAll(tf.floor(x)),
  DropoutGreaterEqual: ([x, rate]) => keepingAll(tf.greaterEqual(x, rate)),
};
