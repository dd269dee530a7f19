// "Check this model". Loaded on demand, and with it nothing heavy: the runtimes come only with the first check.
import { html, nothing, type TemplateResult } from 'lit';
import type { TensorInfo } from 'pb2onnx';
import { check, type CheckOptions, type CheckResult, type CheckStage } from 'pb2onnx/check';
import runtimeWasm from 'asset:onnxruntime-web/dist/ort-wasm-simd-threaded.wasm';
import { problemsOf, type Converted, type Job } from '../job.js';
import { icon } from '../views/icons.js';
import { Part } from '../views/view.js';
import { isImage, PIXEL_RANGES, pictureValues } from './picture.js';
import { resultView } from './result.js';

const STAGES: Record<CheckStage, string> = {
  load: 'Loading the two runtimes…',
  onnx: 'Running the ONNX model…',
  reference: 'Running the original…',
  locate: 'Looking for the first tensor that differs…',
};

class CheckPanel extends Part {
  static override properties = {
    outcome: { attribute: false },
    stage: { state: true },
    share: { state: true },
    result: { state: true },
  };
  declare job: Job;
  declare outcome: Converted;
  declare private stage?: CheckStage;
  /** Of the original's run. */
  declare private share?: number;
  /** Or why there is none. */
  declare private result?: CheckResult | string;
  #controller?: AbortController;

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    this.#cancel();
  }

  protected override updated(changed: Map<string, unknown>): void {
    if (changed.has('outcome')) void this.#start();
  }

  #cancel(): void {
    this.#controller?.abort();
    this.stage = undefined;
  }

  get #inputs(): TensorInfo[] {
    const { inputs, state } = this.outcome.conversion.report;
    return inputs.filter(({ name }) => !state.some(({ input }) => input === name));
  }

  get #sizeNames(): string[] {
    return [...new Set(this.#inputs.flatMap(({ shape }) => (shape ?? []).filter((size) => typeof size === 'string')))];
  }

  async #choices(): Promise<Pick<CheckOptions, 'sizes' | 'values'>> {
    const form = new FormData(this.querySelector('form')!);
    const sizes = this.#sizeNames.map(
      (name, i) => [name, (form.get(`size${i}`) as string).match(/\d+/g)?.map(Number) ?? []] as const,
    );
    const values = this.#inputs.flatMap((input, i) => {
      const file = form.get(`file${i}`) as File;
      const read = file.type.startsWith('image/')
        ? pictureValues(file, input, Number(form.get('range')))
        : Promise.resolve(file);
      return file.name ? [read.then((given) => [input.name, given] as const)] : [];
    });
    return {
      sizes: { ...Object.fromEntries(sizes), ...this.job.settings.sizes },
      values: Object.fromEntries(await Promise.all(values)),
    };
  }

  async #start(): Promise<void> {
    this.#cancel();
    const { signal } = (this.#controller = new AbortController());
    const onStage = (stage: CheckStage): void => {
      if (!signal.aborted) [this.stage, this.share] = [stage, undefined];
    };
    const onNodes = (done: number, total: number): void => void (signal.aborted || (this.share = done / total));
    this.result = undefined;
    onStage('load');
    const options = {
      ...this.job.settings,
      runtimeWasm: new URL(runtimeWasm, import.meta.url),
      onStage,
      onNodes,
      signal,
    };
    const result = await this.#choices()
      .then((choices) => check(this.job.source, this.outcome.conversion, { ...options, ...choices }))
      .catch((error: unknown) =>
        problemsOf(error)
          .flatMap(({ message, hint }) => [message, hint ?? []].flat())
          .join(' '),
      );
    if (!signal.aborted) [this.result, this.stage] = [result, undefined];
  }

  protected override render(): TemplateResult {
    const { stage, result } = this;
    const submit = (event: Event): void => {
      event.preventDefault();
      if (stage) this.#cancel();
      else void this.#start();
    };
    return html`<div class="check">
      <p class="muted">
        The original and the converted model each run on their own runtime, with the same inputs, on this machine.
      </p>
      ${stage ? html`<progress aria-label=${STAGES[stage]} value=${this.share ?? nothing}></progress>` : nothing}
      <div role="status">
        ${stage ? html`<p class="verdict">${icon('spinner')}${STAGES[stage]}</p>` : nothing}
        ${typeof result === 'string' ? html`<p class="verdict unchecked">${icon('warning')}${result}</p>` : result && resultView(result)}
      </div>
      <form @submit=${submit}>
        ${this.#fields()}<button class="button">${stage ? 'Cancel' : 'Check again'}</button>
      </form>
    </div>`;
  }

  #fields(): unknown[] {
    const runs = typeof this.result === 'object' ? this.result.runs : [];
    const size = (name: string, i: number): TemplateResult =>
      html`<label class="field">
        <span>Size <span class="mono">${name}</span></span>
        <input
          type="text"
          name="size${i}"
          pattern="[\\d, ]*"
          placeholder=${runs.map(({ sizes }) => sizes[name]).join(', ')}
        />
      </label>`;
    const file = (input: TensorInfo, i: number): TemplateResult =>
      html`<label class="field wide">
        <span
          >Your own <span class="mono">${input.name}</span>: a .npy file${isImage(input) ? ' or a picture' : ''}</span
        >
        <input type="file" name="file${i}" accept=${isImage(input) ? '.npy,image/*' : '.npy'} />
      </label>`;
    const range = html`<label class="field">
      <span>A picture's values</span>
      <select name="range">
        ${PIXEL_RANGES.map(([low, high], i) => html`<option value=${i}>${low} to ${high}</option>`)}
      </select>
    </label>`;
    return [this.#sizeNames.map(size), this.#inputs.map(file), this.#inputs.some(isImage) ? range : nothing];
  }
}
customElements.define('pb2onnx-check', CheckPanel);

export const checkPanel = (job: Job, outcome: Converted): TemplateResult =>
  html`<pb2onnx-check .job=${job} .outcome=${outcome}></pb2onnx-check>`;
