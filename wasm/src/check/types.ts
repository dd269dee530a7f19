import type { ConvertOptions } from '../types.js';

/** A tensor's elements in row-major order. A bool is 0 or 1. */
export interface Values {
  shape: number[];
  data: ArrayLike<number> | readonly string[];
}

export type CheckStage = 'load' | 'reference' | 'onnx' | 'locate';

export interface CheckOptions extends Omit<ConvertOptions, 'output' | 'onProgress' | 'sizes'> {
  /** Your own values, or the bytes of a `.npy` file, by the ONNX input's name. Other inputs get seeded values. */
  values?: Readonly<Record<string, Values | Blob | ArrayBuffer | Uint8Array>>;
  /** For the sizes that the report names: one number for each run. A lone number is the conversion's own option. */
  sizes?: Readonly<Record<string, number | readonly number[]>>;
  /** Default: 1. */
  seed?: number;
  /** In a browser, the address of `ort-wasm-simd-threaded.wasm`, where the bundler does not find it. */
  runtimeWasm?: string | URL;
  onStage?: (stage: CheckStage) => void;
  /** How far a run of TensorFlow's graph has come. */
  onNodes?: (done: number, total: number) => void;
}

export type Verdict = 'agrees' | 'differs' | 'unchecked';

export interface OutputCheck {
  name: string;
  verdict: Verdict;
  /** Why it differs or could not be checked. */
  reason?: string;
  /** A runtime's own words, where it failed. */
  detail?: string;
  /** The largest differences over all runs. */
  absolute?: number;
  relative?: number;
  /**
   * With narrowed `weights`, how far it moved: for floats the largest difference as a share of the largest value, and
   * otherwise the share of the elements that changed.
   */
  moved?: number;
  /** A sample of [reference, ONNX Runtime] pairs, with the worst among them. */
  points: [number, number][];
}

export interface CheckRun {
  shapes: Record<string, number[]>;
  /** What the unknown sizes were. */
  sizes: Record<string, number>;
  /** ONNX Runtime Web's time, on one thread. */
  milliseconds: number;
  /** The reference's, where it ran. */
  referenceMilliseconds?: number;
}

export interface CheckResult {
  /** `differs` if any output does; else `agrees` if any does and the others, such as constant ones, are equal too. */
  verdict: Verdict;
  /** One or two sentences for people. */
  summary: string;
  /** The runtime that ran the original, such as "TensorFlow.js". Absent where the format has none. */
  reference?: string;
  outputs: OutputCheck[];
  /** Those that ONNX Runtime finished. */
  runs: CheckRun[];
  /** The first tensor of TensorFlow's graph that is converted to other values. */
  firstDifference?: { tensor: string; op: string };
}
