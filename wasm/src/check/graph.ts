// TensorFlow's graph as core/reference.cpp writes it. Values are known by number.
export interface Constant {
  type: string;
  shape: number[];
  /** Of float32 or int32 elements, in the weights. */
  offset: number;
  strings?: string[];
}

export type Attribute = number | string | null | Attribute[];

export interface GraphNode {
  name: string;
  op: string;
  inputs: number[];
  outputs: number[];
  types: string[];
  attributes: Record<string, Attribute>;
  value?: Constant;
  regions: Graph[];
}

export interface Graph {
  inputs: number[];
  nodes: GraphNode[];
  outputs: number[];
}

export interface CoreGraph {
  graph: Graph;
  /** For each input, its value if it is state. */
  savedValues: (Constant | null)[];
}

export const isFloat = (type: string): boolean => type.includes('float');

export const sizeOf = (shape: readonly number[]): number => shape.reduce((a, b) => a * b, 1);

/** The nodes, each followed by those of its regions. */
export function withRegions(nodes: GraphNode[]): GraphNode[] {
  return nodes.flatMap((node) => [node, ...node.regions.flatMap((region) => withRegions(region.nodes))]);
}

/** The nodes that a value is computed from, in the graph's order. */
export function ancestors(graph: Graph, value: number): GraphNode[] {
  const needed = new Set([value]);
  const found = [];
  for (const node of graph.nodes.toReversed()) {
    if (!node.outputs.some((output) => needed.has(output))) continue;
    for (const input of node.inputs) needed.add(input);
    found.push(node);
  }
  return found.reverse();
}

export function elementsOf(constant: Constant, weights: ArrayBuffer): Float32Array | Int32Array | string[] {
  const Elements = isFloat(constant.type) ? Float32Array : Int32Array;
  return constant.strings ?? new Elements(weights, constant.offset, sizeOf(constant.shape));
}

const KEEPS_LAST_AXIS = /^(Identity|Cast|ExpandDims|Pad|MirrorPad|SpaceToBatchND|Add|AddV2|Sub|Mul|RealDiv)$/;

/** The size that the first convolution or product after a value needs its last axis to have, if that is plain to see. */
export function neededChannels(graph: Graph, value: number): number | undefined {
  const following = new Set([value]);
  const weights = new Map<number | undefined, number[] | undefined>();
  for (const { op, inputs, outputs, attributes, value: constant } of graph.nodes) {
    if (constant) weights.set(outputs[0], constant.shape);
    if (op === 'Identity' || op === 'ExpandDims') weights.set(outputs[0], weights.get(inputs[0]));
    if (!following.has(inputs[0]!)) continue;
    if (KEEPS_LAST_AXIS.test(op)) following.add(outputs[0]!);
    if (/^(Conv[23]D|DepthwiseConv2dNative|MatMul)$/.test(op) && !String(attributes.data_format).startsWith('NC')) {
      return attributes.transpose_a ? undefined : weights.get(inputs[1])?.at(attributes.transpose_b ? -1 : -2);
    }
  }
  return undefined;
}
