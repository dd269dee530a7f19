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

/** The model or its result is past the size that `runTask` was given. */
export class TooLong extends Error {}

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

export async function runTask(
  { action, source, options, output }: Task,
  onEvent: (event: TaskEvent) => void,
  mostBytes = Infinity,
): Promise<TaskResult> {
  const onProgress = (progress: Progress): void => onEvent({ progress });
  const reading = new Reading();
  const outputs = new Outputs(output, onEvent);
  try {
    const given = await reading.filesOf(source);
    if (given.reduce((sum, { data }) => sum + data.size, 0) > mostBytes) throw new TooLong();
    const files = readsModel(action) ? await reading.unpacked(given, { onProgress }) : given;
    const open = (kind: OutputKind, name: string, size: number): BufferedSink => {
      if (size > mostBytes) throw new TooLong();
      return outputs.open(kind, name);
    };
    const json = await loadEngine()[action]({ files, options, onProgress, open });
    return { json, drafts: outputs.finish() };
  } catch (error) {
    for (const { file } of outputs.files) file.abandon();
    throw reading.explain(error);
  } finally {
    reading.close();
  }
}
