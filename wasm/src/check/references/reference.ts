// What a format brings to the check: a runtime of its own, which shares nothing with the reader that it checks.
import type { Report } from '../../types.js';
import type { Values } from '../types.js';

export interface Feed extends Values {
  /** The type of the converted model's input. */
  type: string;
}

/** How one output is judged. */
export interface Standard {
  /** Why the reference cannot be trusted with it, as a clause: "TensorFlow.js lacks this layer". */
  obstacle?: string;
  /** The share of its value by which an element may be off. Default: 0.001 for floats, and 0 for the rest. */
  tolerance?: number;
  /** How much further any element may be off, such as one level of a quantised output. */
  slack?: number;
  /** The share of the elements that may lie beyond both. */
  outliers?: number;
  /** Dropout that keeps all takes the floor of 1 plus noise, which once in millions of draws rounds to 2. */
  hasDropout?: boolean;
}

export interface Reference {
  /** For each of the report's outputs. */
  standards: Standard[];
  /** `feeds` are in the order of the report's inputs, channels last. `wanted` are positions among its outputs. */
  run(feeds: Feed[], wanted: number[], onNodes: (done: number, total: number) => void): Values[] | Promise<Values[]>;
  dispose(): void;
}

export interface OwnFile {
  path: string;
  data: Uint8Array<ArrayBuffer>;
}

export interface OwnModel {
  /** The user's files, out of their archive. The main file is first. */
  files: OwnFile[];
  /** The user may have cut the model: find each end by its `tensor`, and give an obstacle where there is none. */
  report: Report;
}

/** In a browser, the addresses of the runtimes' WebAssembly, by file name. worker.ts lists them. Empty in Node. */
export type RuntimeFiles = Readonly<Record<string, string>>;

/**
 * Runs in the check's worker, or in Node. What it or `run` throws makes the verdict `unchecked`; with `insist`, the
 * user is told why. TensorFlow.js's backend is ready by then, where ../formats.ts lists its package.
 */
export type OpenReference<Model = OwnModel> = (model: Model, runtimeFiles: RuntimeFiles) => Promise<Reference>;
