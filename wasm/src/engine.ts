// Runs the WebAssembly core on the calling thread, and is the host that binding.cpp calls back.
import createCore, { type Core } from 'pb2onnx-core';

import { ConversionError, outOfMemory, refusal, unexpected } from './errors.js';
import type { Bytes, ModelFile, Watcher } from './files.js';
import type { Hdf5, StartHdf5 } from './hdf5/types.js';
import type { Problem, Stage } from './types.js';

const OUTPUT_KINDS = ['model', 'externalData', 'state'] as const;
const STATUSES = [
  'done',
  'refused',
  'hostFailed',
  'outOfMemory',
  'internalError',
  'needsAllFormats',
  'hasMore',
] as const;
const OPTIONS_TEXT = -1;
const HDF5_TEXT = -2;
const LARGEST_SPARE_HEAP = 64 * 1024 * 1024;
const LARGE_READ = 256 * 1024;

export type OutputKind = (typeof OUTPUT_KINDS)[number];

export interface Sink<Data> {
  /** `bytes` is a view of the core's memory, valid only during the call. */
  write(bytes: Uint8Array): void;
  copy(from: Data, offset: number, size: number): void;
}

export interface Job<Data> extends Watcher {
  files: ModelFile<Data>[];
  /** From `optionsForCore`. */
  options: string;
  open?: (kind: OutputKind, name: string) => Sink<Data>;
  /** Is awaited now and then while a large model is written. */
  pause?: () => Promise<unknown>;
}

/** The core cannot wait for the HDF5 library, so its first question about such a file ends the run. */
class NeedsHdf5 extends Error {
  constructor(readonly file: Bytes) {
    super();
  }
}

class Host<Data extends Bytes> {
  failure: unknown;
  answerText = '';
  private readonly sinks: Sink<Data>[] = [];
  private stage?: Stage;
  private bytesRead = 0;
  private hdf5Text = '';

  constructor(
    private readonly job: Job<Data>,
    private readonly hdf5?: Hdf5,
  ) {}

  fileCount(): number {
    return this.job.files.length;
  }

  fileSize(file: number): number {
    return this.data(file).size;
  }

  text(index: number): Uint8Array {
    if (index === HDF5_TEXT) return new TextEncoder().encode(this.hdf5Text);
    return new TextEncoder().encode(index === OPTIONS_TEXT ? this.job.options : this.job.files[index]!.path);
  }

  read(file: number, offset: number, out: Uint8Array): boolean {
    const isRead = this.attempt(() => this.data(file).read(offset, out));
    // Verifying a large checkpoint takes seconds, and only the host sees how far it has come.
    if (isRead && this.stage === 'read' && out.length >= LARGE_READ)
      return this.progress('read', (this.bytesRead += out.length), 0);
    return isRead;
  }

  askHdf5(file: number, question: 'describe' | 'attributes', path: string): boolean {
    return this.attempt(() => {
      if (!this.hdf5) throw new NeedsHdf5(this.data(file));
      this.hdf5Text = this.hdf5[question](this.data(file), path);
    });
  }

  readHdf5(file: number, path: string, offset: number, out: Uint8Array): boolean {
    return this.attempt(() => {
      if (this.hdf5!.read(this.data(file), path, offset, out)) return;
      const message = `The weight ${path} of ${this.job.files[file]!.path} is damaged, or packed by an unknown filter.`;
      throw refusal('damaged-file', message, 'Download or save it again.');
    });
  }

  open(kind: number, name: string): boolean {
    return this.attempt(() => this.sinks.push(this.job.open!(OUTPUT_KINDS[kind]!, name)));
  }

  write(sink: number, bytes: Uint8Array): boolean {
    return this.attempt(() => this.sinks[sink]!.write(bytes));
  }

  copy(sink: number, file: number, offset: number, size: number): boolean {
    return this.attempt(() => this.sinks[sink]!.copy(this.data(file), offset, size));
  }

  progress(stage: Stage, done: number, total: number): boolean {
    this.stage = stage;
    return this.attempt(() => {
      this.job.onProgress?.({ stage, done, total });
      this.job.signal?.throwIfAborted();
    });
  }

  answer(json: Uint8Array): void {
    this.answerText = new TextDecoder().decode(json);
  }

  private data(file: number): Data {
    return this.job.files[file]!.data;
  }

  private attempt(action: () => void): boolean {
    try {
      action();
      return true;
    } catch (error) {
      this.failure = error;
      return false;
    }
  }
}

/** Each job gets a fresh instance, so a failed one spoils nothing and its memory is given back. */
export class Engine {
  /** One that has only said which files a model wants, and so is as good as fresh for converting it. */
  private spare?: Core;
  /** An instance of the HDF5 library serves all runs on the same files, and goes with them. */
  private readonly hdf5For = new WeakMap<Bytes, Hdf5>();

  constructor(
    /** At first the small one, which reads only TensorFlow's own formats. */
    private module: WebAssembly.Module,
    private readonly compileAllFormats: () => Promise<WebAssembly.Module>,
    private readonly startHdf5: StartHdf5,
  ) {}

  /** Resolves to the report as JSON text, which is quicker than objects to pass between threads. */
  convert<Data extends Bytes>(job: Job<Data>): Promise<string> {
    return this.run(job, (core) => core._pb2onnx_convert());
  }

  inspect<Data extends Bytes>(job: Job<Data>): Promise<string> {
    return this.run(job, (core) => core._pb2onnx_inspect());
  }

  /** TensorFlow's graph as JSON, with its weights as the model file. */
  reference<Data extends Bytes>(job: Job<Data>): Promise<string> {
    return this.run(job, (core) => core._pb2onnx_reference());
  }

  /** What else belongs to the model that the option `model` names: see gather.ts. */
  wanted<Data extends Bytes>(job: Job<Data>): Promise<string> {
    return this.run(job, (core) => {
      const status = core._pb2onnx_wanted();
      if (STATUSES[status] === 'done' && core.HEAPU8.length <= LARGEST_SPARE_HEAP) this.spare = core;
      return status;
    });
  }

  findModels<Data extends Bytes>(job: Job<Data>): Promise<string> {
    return this.run(job, (core) => core._pb2onnx_find_models());
  }

  /** The table of rules as JSON. */
  rules(): Promise<string> {
    return this.run({ files: [], options: '' }, (core) => core._pb2onnx_rules());
  }

  private instantiate(): Promise<Core> {
    const { spare } = this;
    this.spare = undefined;
    if (spare) return Promise.resolve(spare);
    return new Promise((resolve, reject) => {
      createCore({
        instantiateWasm: (imports, receive) => {
          WebAssembly.instantiate(this.module, imports).then(receive).catch(reject);
          return {};
        },
        printErr: () => {},
      }).then(resolve, reject);
    });
  }

  private async run<Data extends Bytes>(job: Job<Data>, entry: (core: Core) => number): Promise<string> {
    const host = new Host(job, job.files.map(({ data }) => this.hdf5For.get(data)).find(Boolean));
    let status;
    try {
      const core = await this.instantiate();
      core.host = host;
      while ((status = STATUSES[entry(core)]) === 'hasMore') await job.pause?.();
    } catch (error) {
      throw unexpected(error);
    }
    if (status === 'done') return host.answerText;
    if (status === 'refused') throw new ConversionError(JSON.parse(host.answerText) as Problem[]);
    if (status === 'needsAllFormats') {
      this.module = await this.compileAllFormats();
      this.spare = undefined;
      return this.run(job, entry);
    }
    if (host.failure instanceof NeedsHdf5) {
      this.hdf5For.set(host.failure.file, await this.startHdf5());
      return this.run(job, entry);
    }
    if (status === 'hostFailed') throw host.failure;
    throw status === 'outOfMemory' ? outOfMemory() : unexpected(host.answerText);
  }
}
