// One model's life in the page: waiting, converting, its outcome, and converting again with other settings.
import { ConversionError, convert, download, inspect, modelName } from 'pb2onnx';
import type { Conversion, Inspection, Problem, Progress, Source } from 'pb2onnx';
import { stateFileName } from './format.js';
import { isAddress, type Model } from './models.js';
import type { Settings } from './settings.js';

export interface Download {
  name: string;
  data: Blob;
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
  const hint = 'This is a fault of pb2onnx and not of the model. Please report it.';
  return [{ code: 'internal-error', message: error instanceof Error ? error.message : String(error), hint }];
}

/** For a conversion whose outcome is shown, so that its rejection is of no further use. */
export const ignore = (): void => {};

/** A download that brings nothing for this long is said to have stalled. */
export const STALL_SECONDS = 10;

const offer = (name: string, data: Blob): Download => ({
  name,
  data,
  // Without a type some browsers add an extension of their own.
  address: URL.createObjectURL(data.slice(0, data.size, 'application/octet-stream')),
});

function converted(fileName: string, conversion: Conversion, milliseconds: number): Converted {
  const { model, externalData, state = [] } = conversion;
  const companions = state.map(({ name, data }) => offer(stateFileName(fileName, name), data));
  if (externalData) companions.unshift(offer(externalData.name, externalData.data));
  return { kind: 'converted', conversion, milliseconds, onnx: offer(fileName, model!), companions };
}

export class Job {
  /** Those that led to `outcome`. */
  settings: Settings = {};
  outcome?: Outcome;
  /** Set while there is work to do. */
  progress?: Progress | 'waiting';
  isStalled = false;
  /** What the form holds, where it has been opened since the last conversion. */
  draft?: Settings;
  /** Hears of each change, the user's own conversions included. */
  watcher?: (job: Job) => void;
  #model: Model;
  #downloaded?: Source;
  #stallTimer?: ReturnType<typeof setTimeout>;
  #controller?: AbortController;
  #inspection?: { key: string; result: Promise<Inspection> };

  constructor(
    model: Model,
    private readonly onChange: (job: Job) => void,
  ) {
    this.#model = model;
  }

  get model(): Model {
    return this.#model;
  }

  set model(model: Model) {
    [this.#model, this.#downloaded, this.#inspection] = [model, undefined, undefined];
  }

  /** The model's source, or its files once an address has been downloaded. */
  get source(): Source {
    return this.#downloaded ?? this.#model.source;
  }

  /** What a click builds on, so that nothing typed is lost. */
  get wanted(): Settings {
    return this.draft ?? this.settings;
  }

  get stem(): string {
    return this.#stemWith(this.settings);
  }

  get fileName(): string {
    return `${this.stem}.onnx`;
  }

  /** Downloads at once, so that a slow link holds up no other model, and converts in its turn. Rejects as `convert` does. */
  async run(settings: Settings, inTurn: (work: () => Promise<Conversion>) => Promise<Conversion>): Promise<Conversion> {
    this.#controller?.abort();
    const { signal } = (this.#controller = new AbortController());
    const onProgress = (progress: Progress | 'waiting'): void => {
      if (signal.aborted) return;
      this.#tell(progress);
    };
    if (!this.outcome) this.settings = settings;
    try {
      if (isAddress(this.source)) this.#downloaded = await download(this.source, { onProgress, signal });
      onProgress('waiting');
      return await inTurn(async () => {
        signal.throwIfAborted();
        onProgress({ stage: 'read', done: 0, total: 0 });
        const start = performance.now();
        const fileName = `${this.#stemWith(settings)}.onnx`;
        const options = { externalDataName: `${fileName}.data`, ...settings, onProgress, signal };
        const conversion = await convert(this.source, options);
        signal.throwIfAborted();
        this.#finish(settings, converted(fileName, conversion, performance.now() - start));
        return conversion;
      });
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
    this.outcome ??= { kind: 'cancelled' };
    this.#tell(undefined);
  }

  dispose(): void {
    clearTimeout(this.#stallTimer);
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

  /** One of several in an archive is named after itself. */
  #stemWith({ model }: Settings): string {
    const { stem, isNamed } = this.#model;
    return typeof model === 'string' && !isNamed ? modelName(`${stem}/${model}`) : stem;
  }

  #finish(settings: Settings, outcome: Outcome): void {
    this.#release();
    this.settings = settings;
    this.outcome = outcome;
    this.draft = undefined;
    this.#tell(undefined);
  }

  #tell(progress: Job['progress'], isStalled = false): void {
    clearTimeout(this.#stallTimer);
    [this.progress, this.isStalled] = [progress, isStalled];
    if (typeof progress === 'object' && progress.stage === 'download' && !isStalled) {
      this.#stallTimer = setTimeout(() => this.#tell(progress, true), 1000 * STALL_SECONDS);
    }
    this.onChange(this);
    this.watcher?.(this);
  }

  #release(): void {
    if (this.outcome?.kind !== 'converted') return;
    for (const { address } of [this.outcome.onnx, ...this.outcome.companions]) URL.revokeObjectURL(address);
  }
}
