// One model's life in the page: waiting, converting, its outcome, and converting again with other settings.
import { ConversionError, convert, download, inspect } from 'pb2onnx';
import type { Conversion, Inspection, Problem, Progress, Source } from 'pb2onnx';
import type { Model } from './models.js';
import type { Settings } from './settings.js';

export interface Download {
  name: string;
  bytes: number;
  address: string;
}

export interface Converted {
  kind: 'converted';
  conversion: Conversion;
  milliseconds: number;
  onnx: Download;
  /** External data and state, to be saved beside the model. */
  companions: Download[];
}

export type Outcome = Converted | { kind: 'refused'; problems: readonly Problem[] } | { kind: 'cancelled' };

export function problemsOf(error: unknown): readonly Problem[] {
  if (error instanceof ConversionError) return error.problems;
  if (error instanceof DOMException && error.name === 'AbortError') {
    return [{ code: 'cancelled', message: 'The conversion was cancelled.' }];
  }
  const code = error instanceof TypeError || error instanceof RangeError ? 'invalid-option' : 'internal-error';
  return [{ code, message: error instanceof Error ? error.message : String(error) }];
}

const offer = (name: string, data: Blob): Download => ({
  name,
  bytes: data.size,
  // Without a type some browsers add an extension of their own.
  address: URL.createObjectURL(data.slice(0, data.size, 'application/octet-stream')),
});

export class Job {
  /** Those that led to `outcome`. */
  settings: Settings = {};
  outcome?: Outcome;
  /** Set while there is work to do. */
  progress?: Progress | 'waiting';
  /** The model's source, or its files once an address has been downloaded. */
  source: Source;
  #controller?: AbortController;
  #inspection?: { key: string; result: Promise<Inspection> };

  constructor(
    readonly model: Model,
    private readonly onChange: (job: Job) => void,
  ) {
    this.source = model.source;
  }

  get fileName(): string {
    return `${this.model.stem}.onnx`;
  }

  /** Converts once `turn` has come. Rejects as `convert` does. */
  async run(settings: Settings, turn: Promise<unknown>): Promise<Conversion> {
    this.#controller?.abort();
    const { signal } = (this.#controller = new AbortController());
    const onProgress = (progress: Progress | 'waiting'): void => {
      if (signal.aborted) return;
      this.progress = progress;
      this.onChange(this);
    };
    if (!this.outcome) this.settings = settings;
    try {
      onProgress('waiting');
      await turn;
      signal.throwIfAborted();
      if (typeof this.source === 'string' || this.source instanceof URL) {
        this.source = await download(this.source, { onProgress, signal });
      }
      onProgress({ stage: 'read', done: 0, total: 0 });
      const start = performance.now();
      const options = { externalDataName: `${this.fileName}.data`, ...settings, onProgress, signal };
      const conversion = await convert(this.source, options);
      signal.throwIfAborted();
      this.#finish(settings, this.#converted(conversion, performance.now() - start));
      return conversion;
    } catch (error) {
      if (!signal.aborted) this.refuse(error, settings);
      throw error;
    }
  }

  refuse(error: unknown, settings: Settings = {}): void {
    this.#finish(settings, { kind: 'refused', problems: problemsOf(error) });
  }

  /** An earlier outcome stays. */
  cancel(): void {
    if (!this.progress) return;
    this.#controller?.abort();
    this.progress = undefined;
    this.outcome ??= { kind: 'cancelled' };
    this.onChange(this);
  }

  dispose(): void {
    this.#controller?.abort();
    this.#release();
  }

  /** The chosen graph as it is before any of its ends are named. */
  inspect(): Promise<Inspection> {
    const { model, tags, signature, useGraphNames } = this.settings;
    const choice = { model, tags, signature, useGraphNames };
    const key = JSON.stringify(choice);
    if (this.#inspection?.key !== key) this.#inspection = { key, result: inspect(this.source, choice) };
    return this.#inspection.result;
  }

  #converted(conversion: Conversion, milliseconds: number): Converted {
    const { model, externalData, state = [] } = conversion;
    if (!model) throw new Error('The converter returned no model.');
    const companions = [...(externalData ? [externalData] : []), ...state].map(({ name, data }) => offer(name, data));
    return { kind: 'converted', conversion, milliseconds, onnx: offer(this.fileName, model), companions };
  }

  #finish(settings: Settings, outcome: Outcome): void {
    this.#release();
    this.settings = settings;
    this.outcome = outcome;
    this.progress = undefined;
    this.onChange(this);
  }

  #release(): void {
    if (this.outcome?.kind !== 'converted') return;
    for (const { address } of [this.outcome.onnx, ...this.outcome.companions]) URL.revokeObjectURL(address);
  }
}
