import type { ConvertOptions } from '../types.js';

/** A tensor's elements in row-major order. A bool is 0 or 1. */
export interface Values {
  shape: number[];
  data: ArrayLike<number> | readonly string[];
}

export type CheckStage = 'load' | 'reference' | 'onnx' | 'locate';

export interface CheckOptions extends Omit<ConvertOptions, 'output' | 'onProgress'> {
  /** Your own values, or the bytes of a `.npy` file, by the ONNX input's name. Other inputs get seeded values. */
  values?: Readonly<Record<string, Values | Blob | ArrayBuffer | Uint8Array>>;
  /** For the sizes that the report names: one number for each run. */
  sizes?: Readonly<Record<string, readonly number[]>>;
  /** Default: 1. */
  seed?: number;
  /** In a browser, the address of `ort-wasm-simd-threaded.wasm`, where the bundler does not find it. */
  runtimeWasm?: string | URL;
  onStage?: (stage: CheckStage) => void;
}

export type Verdict = 'agrees' | 'differs' | 'unchecked';

export interface OutputCheck {
  name: string;
  verdict: Verdict;
  /** Why it differs or could not be checked. */
  reason?: string;
  /** The largest differences over all runs. */
  absolute?: number;
  relative?: number;
  /** A sample of [TensorFlow.js, ONNX Runtime] pairs, with the worst among them. */
  points: [number, number][];
}

export interface CheckRun {
  shapes: Record<string, number[]>;
  /** What the unknown sizes were. */
  sizes: Record<string, number>;
  /** ONNX Runtime Web's time, on one thread. */
  milliseconds: number;
}

export interface CheckResult {
  /** `differs` if any output does; else `agrees` if any does and the others, such as constant ones, are equal too. */
  verdict: Verdict;
  /** One or two sentences for people. */
  summary: string;
  outputs: OutputCheck[];
  /** Those that ONNX Runtime finished. */
  runs: CheckRun[];
  /** The first tensor of TensorFlow's graph that is converted to other values. */
  firstDifference?: { tensor: string; op: string };
}
