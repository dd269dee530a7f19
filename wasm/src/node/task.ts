// One run of the core in Node, on whichever thread calls it. It touches only regular files, so it never waits for
// another process, and it gives no file its final name.
import path from 'node:path';

import { type Action, readsModel } from '../actions.js';
import { BufferedSink } from '../buffered-sink.js';
import type { OutputKind } from '../engine.js';
import { refusal } from '../errors.js';
import type { Progress } from '../types.js';
import { appendToScratch } from './disk.js';
import { loadEngine } from './engine.js';
import { type Draft, DraftFile } from './output.js';
import { type HeldSource, Reading } from './reading.js';

export interface Task {
  action: Action;
  source: HeldSource;
  /** From `optionsForCore`. */
  options: string;
  /**
   * The model's path, and the other files go beside it; or a scratch file for the model, and the others come in pieces
   * unless it must be alone. Without it everything comes in pieces.
   */
  output?: { path: string } | { descriptor: number; isAlone: boolean };
}

export type TaskEvent =
  | { progress: Progress }
  /** Comes before the file is made, so that it can be removed however the task ends. */
  | { temporary: string }
  | { kind: OutputKind; name: string; piece: Uint8Array<ArrayBuffer> };

export interface TaskResult {
  json: string;
  drafts: (Draft & { kind: OutputKind; name: string })[];
}

export type Runner = (task: Task, onEvent: (event: TaskEvent) => void, signal?: AbortSignal) => Promise<TaskResult>;

class Outputs {
  readonly files: { kind: OutputKind; name: string; file: DraftFile }[] = [];
  private readonly sinks: BufferedSink[] = [];

  constructor(
    private readonly output: Task['output'],
    private readonly onEvent: (event: TaskEvent) => void,
  ) {}

  open(kind: OutputKind, name: string): BufferedSink {
    const sink = new BufferedSink(this.writerFor(kind, name));
    this.sinks.push(sink);
    return sink;
  }

  finish(): TaskResult['drafts'] {
    for (const sink of this.sinks) sink.flush();
    return this.files.map(({ kind, name, file }) => ({ ...file.finish(), kind, name }));
  }

  private writerFor(kind: OutputKind, name: string): (piece: Uint8Array) => void {
    const { output, onEvent } = this;
    if (output && 'path' in output) {
      // Two models in one folder have state inputs of the same names.
      const beside = kind === 'state' ? `${output.path}.${name}` : path.join(path.dirname(output.path), name);
      const file = new DraftFile(kind === 'model' ? output.path : beside, (temporary) => onEvent({ temporary }));
      this.files.push({ kind, name, file });
      return (piece) => file.write(piece);
    }
    if (output && kind === 'model') return (piece) => appendToScratch(output.descriptor, piece);
    if (output?.isAlone) {
      const message = `The model's ${kind === 'state' ? 'state' : 'weights'} must be written beside it, but the output is no file.`;
      throw refusal('invalid-option', message, 'Name a file as the output.');
    }
    onEvent({ kind, name, piece: new Uint8Array() });
    return (piece) => onEvent({ kind, name, piece: piece.slice() });
  }
}

/** While it writes, the thread takes turns of its loop, in which `signal` may be given. */
export const runTask: Runner = async ({ action, source, options, output }, onEvent, signal) => {
  const watcher = { onProgress: (progress: Progress): void => onEvent({ progress }), signal };
  const reading = new Reading();
  const outputs = new Outputs(output, onEvent);
  try {
    const given = await reading.filesOf(source);
    const json = await loadEngine()[action]({
      ...watcher,
      files: readsModel(action) ? await reading.unpacked(given, watcher) : given,
      options,
      open: (kind, name) => outputs.open(kind, name),
      pause: () => new Promise(setImmediate),
    });
    return { json, drafts: outputs.finish() };
  } catch (error) {
    for (const { file } of outputs.files) file.abandon();
    throw reading.explain(error);
  } finally {
    reading.close();
  }
};
