// TensorFlow's graph, run by TensorFlow.js.
import { deregisterOp, type GraphModel, loadGraphModelSync, registerOp } from '@tensorflow/tfjs-converter';
import * as tf from '@tensorflow/tfjs-core';

import { firstDeparture, toleranceFor } from '../departures.js';
import { ancestors, type Attribute, elementsOf, type Graph, type GraphNode, isFloat, withRegions } from '../graph.js';
import { arithmeticKernels } from '../kernels/arithmetic.js';
import { dropoutKernels, markDropout } from '../kernels/dropout.js';
import { flowKernels } from '../kernels/flow.js';
import type { Inputs, Kernel, KernelContext } from '../kernels/kernel.js';
import { movementKernels } from '../kernels/movement.js';
import { soundKernels } from '../kernels/sound.js';
import { windowKernels } from '../kernels/windows.js';
import type { Values } from '../types.js';
import type { Feed, OpenReference } from './reference.js';
import { dtypeOf, tensorOf, valuesOf } from './tensors.js';

/** For the ops that TensorFlow.js lacks, or computes differently. */
const KERNELS: Record<string, Kernel> = {
  ...arithmeticKernels,
  ...dropoutKernels,
  ...flowKernels,
  ...movementKernels,
  ...soundKernels,
  ...windowKernels,
};
const DIRECT_OP = 'pb2onnx.Direct';
const PROGRESS_STEPS = 50;

const PROTO_TYPES: Partial<Record<tf.DataType, string>> = {
  float32: 'DT_FLOAT',
  int32: 'DT_INT32',
  bool: 'DT_BOOL',
  string: 'DT_STRING',
};

/** TensorFlow.js reads the field that it expects of each attribute, so every field that could hold the value does. */
function attributeJson(value: Attribute): object {
  if (typeof value === 'number') return { f: value, b: value !== 0 };
  if (typeof value === 'string') return { s: [...new TextEncoder().encode(value)], type: PROTO_TYPES[dtypeOf(value)] };
  return { list: { i: value ?? [] } };
}

/** As in TensorFlow.js's weight files: a bool is a byte, and a string follows its length. */
function encoded(elements: Float32Array | Int32Array | string[], type: string): ArrayBuffer {
  if (!Array.isArray(elements)) return (type === 'bool' ? Uint8Array.from(elements) : elements.slice()).buffer;
  const pieces = elements.map((text) => new TextEncoder().encode(text));
  return tf.io.CompositeArrayBuffer.join(
    pieces.map((piece) => Uint8Array.from([...new Uint8Array(Uint32Array.of(piece.length).buffer), ...piece]).buffer),
  );
}

class ReferenceModel {
  private readonly models = new Map<Graph, GraphModel<tf.io.IOHandlerSync>>();
  private readonly edges = new Map<number, string>();
  private readonly direct: GraphNode[] = [];

  constructor(
    private readonly main: Graph,
    private readonly weights: ArrayBuffer,
  ) {}

  run(feeds: Feed[], values: number[], onNodes: (done: number, total: number) => void): Values[] {
    const places = new Map(this.main.nodes.map((node, place) => [node, place]));
    let done = 0;
    const context: KernelContext = {
      objects: [],
      runRegion: (graph, inputs) => this.execute(graph, inputs, graph.outputs),
    };
    registerOp(DIRECT_OP, ({ inputs, attrs }) => {
      const node = this.direct[attrs.node as number]!;
      const place = places.get(node) ?? 0;
      if (place > done + places.size / PROGRESS_STEPS) onNodes((done = place), places.size);
      return KERNELS[node.op]!(inputs as Inputs, node, context);
    });
    let results: Values[] = [];
    try {
      tf.tidy(() => {
        const inputs = feeds.map(tensorOf);
        results = this.execute(this.main, inputs, values).map(valuesOf);
      });
    } finally {
      deregisterOp(DIRECT_OP);
    }
    return results;
  }

  dispose(): void {
    for (const model of this.models.values()) model.dispose();
  }

  private execute(graph: Graph, inputs: tf.Tensor[], values: number[]): tf.Tensor[] {
    const model = this.models.get(graph) ?? this.load(graph);
    const feeds = Object.fromEntries(inputs.map((tensor, i) => [`v${graph.inputs[i]}`, tensor]));
    return [
      model.execute(
        feeds,
        values.map((value) => `out${value}`),
      ),
    ].flat();
  }

  private nodeJson(node: GraphNode, name: string): object {
    const input = node.inputs.map((value) => this.edges.get(value));
    if (Object.hasOwn(KERNELS, node.op))
      return { name, op: DIRECT_OP, input, attr: { node: { i: this.direct.push(node) - 1 } } };
    const attr = Object.entries(node.attributes).map(([key, value]) => [key, attributeJson(value)] as const);
    return { name, op: node.op, input, attr: Object.fromEntries(attr) };
  }

  private load(graph: Graph): GraphModel<tf.io.IOHandlerSync> {
    const node: object[] = [];
    const weightSpecs: tf.io.WeightsManifestEntry[] = [];
    const weightData: ArrayBuffer[] = [];
    const define = (value: number, edge: string): void => {
      this.edges.set(value, edge);
      node.push({ name: `out${value}`, op: 'Identity', input: [edge] });
    };
    for (const value of graph.inputs) {
      node.push({ name: `v${value}`, op: 'Placeholder' });
      define(value, `v${value}`);
    }
    for (const source of graph.nodes) {
      const name = `v${source.outputs[0]}`;
      node.push(this.nodeJson(source, name));
      source.outputs.forEach((value, port) => define(value, `${name}:${port}`));
      if (source.value && !source.value.type.startsWith('complex')) {
        const { shape, type } = source.value;
        weightSpecs.push({ name, shape, dtype: dtypeOf(type) });
        weightData.push(encoded(elementsOf(source.value, this.weights), type));
      }
    }
    // TensorFlow.js misreads a last buffer that is longer than others of one length.
    weightData.push(new ArrayBuffer(1));
    const modelTopology = { node, versions: { producer: 1, minConsumer: 0 } };
    const model = loadGraphModelSync(tf.io.fromMemorySync({ modelTopology, weightSpecs, weightData }));
    // A region is loaded in the middle of a run, whose tensors are tidied away.
    for (const [tensor] of Object.values(model.weights)) tf.keep(tensor!);
    this.models.set(graph, model);
    return model;
  }
}

/** Past the outputs' positions, `wanted` goes on through the graph's values, so that any tensor can be asked for. */
export const open: OpenReference<{ graph: Graph; weights: Blob; types: string[] }> = async ({
  graph,
  weights,
  types,
}) => {
  markDropout(graph);
  const model = new ReferenceModel(graph, await weights.arrayBuffer());
  const valueAt = (position: number): number => graph.outputs[position] ?? position - graph.outputs.length;
  return {
    standards: graph.outputs.map((output, i) => {
      const nodes = ancestors(graph, output);
      const hasDropout = withRegions(nodes).some(({ op }) => op in dropoutKernels);
      return { hasDropout, obstacle: firstDeparture(nodes), tolerance: isFloat(types[i]!) ? toleranceFor(nodes) : 0 };
    }),
    run: (feeds, wanted, onNodes) => model.run(feeds, wanted.map(valueAt), onNodes),
    dispose: () => model.dispose(),
  };
};
