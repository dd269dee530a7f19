// The two runtimes behind one face, which a worker can carry.
import { Float16Array } from '@petamoriken/float16';
import * as ort from 'onnxruntime-web';

import type { NamedBlob } from '../types.js';
import type { Graph } from './graph.js';
import { ReferenceModel } from './reference-model.js';
import type { OnnxRun } from './trials.js';
import type { Values } from './types.js';

export interface Feed extends Values {
  type: string;
}

const ARRAYS: Record<string, { from(numbers: ArrayLike<number>): ort.Tensor.DataType }> = {
  float32: Float32Array,
  float64: Float64Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  bool: Uint8Array,
  int64: { from: (numbers) => BigInt64Array.from(Array.from(numbers, BigInt)) },
  uint64: { from: (numbers) => BigUint64Array.from(Array.from(numbers, BigInt)) },
  float16: { from: (numbers) => new Uint16Array(Float16Array.from(numbers).buffer) },
};

function toOnnx({ type, shape, data }: Feed): ort.Tensor {
  if (type === 'string') return new ort.Tensor('string', data as string[], shape);
  if (!ARRAYS[type]) throw new Error(`it cannot be fed ${type}`);
  return new ort.Tensor(type as ort.Tensor.Type, ARRAYS[type].from(data as ArrayLike<number>), shape);
}

function fromOnnx({ type, dims, data }: ort.Tensor): Values {
  if (type === 'string') return { shape: [...dims], data: data as string[] };
  const { buffer, byteOffset, length } = data as Uint16Array;
  const numbers =
    type === 'float16' ? new Float16Array(buffer, byteOffset, length) : (data as ArrayLike<number | bigint>);
  return { shape: [...dims], data: Float64Array.from(numbers, Number) };
}

export class Runtimes {
  private reference?: ReferenceModel;
  private session?: ort.InferenceSession;

  configure(runtimeWasm?: string): Promise<void> {
    ort.env.wasm.numThreads = 1;
    ort.env.logLevel = 'fatal';
    if (runtimeWasm) ort.env.wasm.wasmPaths = { wasm: runtimeWasm };
    return ReferenceModel.ready();
  }

  async loadReference(graph: Graph, weights: Blob): Promise<void> {
    this.reference = new ReferenceModel(graph, await weights.arrayBuffer());
  }

  runReference(feeds: Feed[], values: number[]): Promise<Values[]> {
    return Promise.resolve().then(() => this.reference!.run(feeds, values));
  }

  async loadOnnx(model: Blob, weights?: NamedBlob): Promise<void> {
    await this.session?.release();
    this.session = undefined;
    const externalData = weights && [{ path: weights.name, data: await weights.data.arrayBuffer() }];
    this.session = await ort.InferenceSession.create(await model.arrayBuffer(), { externalData, logSeverityLevel: 4 });
  }

  async runOnnx(feeds: Record<string, Feed>): Promise<OnnxRun> {
    // An input with a default is not among the names, and cannot be fed.
    const tensors = this.session!.inputNames.map((name) => [name, toOnnx(feeds[name]!)] as const);
    const start = performance.now();
    const results = await this.session!.run(Object.fromEntries(tensors), { logSeverityLevel: 4 });
    const milliseconds = performance.now() - start;
    return {
      milliseconds,
      outputs: Object.fromEntries(Object.entries(results).map(([name, tensor]) => [name, fromOnnx(tensor)])),
    };
  }

  async release(): Promise<void> {
    this.reference?.dispose();
    await this.session?.release();
  }
}
