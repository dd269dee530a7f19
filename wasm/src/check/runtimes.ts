// The two runtimes behind one face, which a worker can carry.
import { Float16Array } from '@petamoriken/float16';
import * as ort from 'onnxruntime-web';

import type { NamedBlob } from '../types.js';
import { insist, missingRuntimes } from './failures.js';
import { type ReferenceName, RUNTIMES } from './formats.js';
import { REFERENCES } from './references/by-format.js';
import type { Feed, Reference, RuntimeFiles, Standard } from './references/reference.js';
import type { Values } from './types.js';

export interface Timed<Outputs> {
  outputs: Outputs;
  milliseconds: number;
}

/** A model whose output is its input. ONNX Runtime fetches its WebAssembly only for a model. */
const PROBE = Uint8Array.from(atob('CAg6HRIBZ1oLCgF4EgYKBAgBEgBiCwoBeBIGCgQIARIAQgIQDQ=='), (character) =>
  character.charCodeAt(0),
);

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
  insist(ARRAYS[type], `it cannot be fed ${type}`);
  return new ort.Tensor(type as ort.Tensor.Type, ARRAYS[type].from(data as ArrayLike<number>), shape);
}

function fromOnnx({ type, dims, data }: ort.Tensor): Values {
  if (type === 'string') return { shape: [...dims], data: data as string[] };
  const { buffer, byteOffset, length } = data as Uint16Array;
  const numbers =
    type === 'float16' ? new Float16Array(buffer, byteOffset, length) : (data as ArrayLike<number | bigint>);
  return { shape: [...dims], data: data instanceof Float32Array ? data : Float64Array.from(numbers, Number) };
}

export class Runtimes {
  private reference?: Reference;
  private session?: ort.InferenceSession;

  constructor(
    private readonly files: RuntimeFiles,
    private readonly onNodes: (done: number, total: number) => void,
  ) {}

  /** Loads all that the runs will need, so that a broken connection is never taken for a model's failure. */
  async load(name: ReferenceName, runtimeWasm?: string): Promise<void> {
    ort.env.wasm.numThreads = 1;
    ort.env.logLevel = 'fatal';
    if (runtimeWasm) ort.env.wasm.wasmPaths = { wasm: runtimeWasm };
    const backend = RUNTIMES[name].packages.includes('@tensorflow/tfjs-backend-wasm')
      ? import('./references/backend.js').then(({ useBackend }) => useBackend(this.files))
      : undefined;
    const reference = REFERENCES[name]().then(({ prepare }) => prepare?.(this.files));
    await Promise.all([this.loadOnnx(new Blob([PROBE])), reference, backend]).catch((error: unknown) => {
      throw missingRuntimes(name, error);
    });
  }

  async openReference(name: ReferenceName, model: object): Promise<Standard[]> {
    const { open } = await REFERENCES[name]();
    this.reference = await open(model as never, this.files);
    return this.reference.standards;
  }

  async runReference(feeds: Feed[], wanted: number[]): Promise<Timed<Values[]>> {
    const start = performance.now();
    const outputs = await this.reference!.run(feeds, wanted, this.onNodes);
    return { outputs, milliseconds: performance.now() - start };
  }

  async loadOnnx(model: Blob, weights?: NamedBlob): Promise<void> {
    await this.session?.release();
    this.session = undefined;
    const externalData = weights && [{ path: weights.name, data: await weights.data.arrayBuffer() }];
    this.session = await ort.InferenceSession.create(await model.arrayBuffer(), { externalData, logSeverityLevel: 4 });
  }

  async runOnnx(feeds: Record<string, Feed>): Promise<Timed<Record<string, Values>>> {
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
