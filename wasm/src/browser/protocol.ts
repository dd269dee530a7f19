// The messages between the page and its worker.
import type { Action } from '../actions.js';
import type { ModelFile } from '../files.js';
import type { Output } from '../outputs.js';
import type { Problem, Progress } from '../types.js';

export interface Task {
  action: Action;
  files: ModelFile<Blob>[];
  options: string;
}

export interface Result {
  json: string;
  outputs: Output[];
}

/** The WebAssembly and the addresses of what is loaded on demand come first, and then one task at a time. */
export type ToWorker = { wasm: ArrayBuffer; allFormats: string; hdf5: string } | { task: Task };

export type Answer = { result: Result } | { problems: Problem[] };

export type FromWorker = Answer | { progress: Progress } | { unpacked: ModelFile<Blob>[] };
