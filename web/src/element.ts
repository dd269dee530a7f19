// <pb2onnx-converter>: takes models, converts them in turn, and shows each one's outcome.
import { html, LitElement, nothing, unsafeCSS, type PropertyValues, type TemplateResult } from 'lit';
import { keyed } from 'lit/directives/keyed.js';
import { preload } from 'pb2onnx';
import type { Conversion, ConvertOptions, NamedFile, Source } from 'pb2onnx';
import { carriesFiles, droppedFiles, pickedFiles } from './intake.js';
import { Job } from './job.js';
import { modelOf, modelsAmong, withWeights, type Model } from './models.js';
import { parseSettings, settingsFrom, type Settings } from './settings.js';
import base from './styles/base.css';
import check from './styles/check.css';
import log from './styles/log.css';
import panels from './styles/panels.css';
import result from './styles/result.css';
import start from './styles/start.css';
import { compactView } from './views/compact.js';
import { saveAs } from './views/controls.js';
import { announcement, jobView, queueView } from './views/job.js';
import { startView } from './views/start.js';
import type { Actions } from './views/view.js';

/** The outcome is shown in the element, so its own calls have no use for the rejection. */
const ignore = (): void => {};

export class ConverterElement extends LitElement {
  static override styles = [base, start, result, panels, check, log].map(unsafeCSS);
  static override properties = {
    src: { reflect: true },
    name: { reflect: true },
    options: { reflect: true },
    compact: { type: Boolean, reflect: true },
  };

  /** A model's address. */
  declare src: string | null | undefined;
  /** The name of the download of `src`, or of what `convert` is given. */
  declare name: string | null | undefined;
  /** The options that each model starts with, as JSON. */
  declare options: string | null | undefined;
  declare compact: boolean | undefined;

  #jobs: Job[] = [];
  #shown?: Job;
  #lastTurn: Promise<unknown> = Promise.resolve();
  #isDraggedOver = false;
  /** Cancelling brings back an earlier outcome, which is no news. */
  readonly #announced = new WeakSet<object>();

  readonly #actions: Actions = {
    pick: (kind) => this.renderRoot.querySelector<HTMLInputElement>(`#${kind}`)?.click(),
    show: (job) => this.#show(job),
    rerun: (job, settings) => {
      this.#run(job, settings).catch(ignore);
      this.#revealHead();
    },
    reset: () => this.#reset(),
    start: () => (this.src ? this.#begin(this.#named(modelOf(this.src))) : this.#actions.pick('files')),
  };

  constructor() {
    super();
    this.addEventListener('dragover', (event) => this.#onDrag(event, true));
    this.addEventListener('dragleave', (event) => this.#onDrag(event, false));
    this.addEventListener('drop', (event) => this.#onDrop(event));
  }

  /** Shows the conversion of one model, and settles as the package's `convert` does. */
  async convert(
    source: Source,
    options?: Omit<ConvertOptions, 'onProgress' | 'signal' | 'output'>,
  ): Promise<Conversion> {
    const model = this.#named(modelOf(source));
    this.#makeRoom();
    return this.#start(model, options);
  }

  override connectedCallback(): void {
    super.connectedCallback();
    // A page of compact buttons costs nothing until one is pressed. A failure shows when a model comes.
    if (!this.compact) preload().catch(ignore);
  }

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    // An element that is only being moved keeps its work.
    queueMicrotask(() => this.isConnected || this.#jobs.forEach((job) => job.cancel()));
  }

  protected override willUpdate(changed: PropertyValues<this>): void {
    const isOtherModel = this.src ? changed.has('src') || changed.has('options') : changed.get('src');
    if (!isOtherModel) return;
    this.#reset();
    if (this.src && !this.compact) this.#actions.start();
  }

  protected override render(): TemplateResult {
    const take = (event: Event): void => this.#take(pickedFiles(event.target as HTMLInputElement));
    return html`
      <input id="files" type="file" multiple hidden @change=${take} />
      <input id="folder" type="file" webkitdirectory hidden @change=${take} />
      <p class="unseen" role="status">${announcement(this.#shown)}</p>
      <div class="frame ${this.#isDraggedOver ? 'dragged-over' : ''}" tabindex="-1">${this.#view()}</div>
    `;
  }

  #view(): unknown {
    const job = this.#shown;
    if (this.compact) return compactView(job, Boolean(this.src), this.#actions);
    if (!job) return startView(this.#actions);
    const queue = this.#jobs.length > 1 ? queueView(this.#jobs, job, this.#actions) : nothing;
    return html`<div class="stack">${queue}${keyed(job, jobView(job, this.#actions))}</div>`;
  }

  /** The control that had the focus may have gone with its view: don't leave a keyboard user at the page's top. */
  protected override update(changed: PropertyValues): void {
    const hadFocus = this.matches(':focus-within');
    super.update(changed);
    const isLost = !this.matches(':focus-within') || !document.activeElement?.checkVisibility();
    if (!hadFocus || !isLost) return;
    this.renderRoot.querySelector<HTMLElement>('.frame')?.focus({ preventScroll: true });
    this.#revealHead();
  }

  /** The progress and the download are there, which on a phone may be far from what was pressed. */
  #revealHead(): void {
    this.renderRoot.querySelector('.job-head')?.scrollIntoView({ block: 'nearest' });
  }

  #named(model: Model): Model {
    return this.name ? { ...model, stem: this.name.replace(/\.onnx$/, '') } : model;
  }

  #onDrag(event: DragEvent, isOver: boolean): void {
    if (this.compact || !carriesFiles(event)) return;
    event.preventDefault();
    this.#isDraggedOver = isOver;
    this.requestUpdate();
  }

  #onDrop(event: DragEvent): void {
    if (this.compact || !event.dataTransfer || !carriesFiles(event)) return;
    this.#onDrag(event, false);
    droppedFiles(event.dataTransfer).then(
      (files) => this.#take(files),
      (error) => this.#add({ path: 'The dropped folder', stem: 'model', source: [] }).refuse(error),
    );
  }

  #take(files: NamedFile[]): void {
    const waiting = this.#shown;
    const lacksWeights =
      waiting?.outcome?.kind === 'refused' && waiting.outcome.problems.some(({ code }) => code === 'missing-variables');
    const completed = lacksWeights && withWeights(waiting.model, files);
    if (completed) {
      this.#jobs = this.#jobs.filter((job) => job !== waiting);
      this.#shown = undefined;
      this.#start(completed, waiting.settings).catch(ignore);
    } else if (files.length) {
      this.#begin(...modelsAmong(files));
    }
  }

  #begin(...models: Model[]): void {
    this.#makeRoom();
    for (const model of models) this.#start(model).catch(ignore);
  }

  /** New models replace finished ones, and wait behind those still at work. */
  #makeRoom(): void {
    if (!this.#jobs.some((job) => job.progress)) this.#reset();
  }

  #add(model: Model): Job {
    const job = new Job(model, (changed) => this.#onChange(changed));
    this.#jobs.push(job);
    this.#show(this.#shown ?? job);
    return job;
  }

  async #start(model: Model, options?: unknown): Promise<Conversion> {
    const job = this.#add(model);
    let settings: Settings;
    try {
      settings = { ...parseSettings(this.options ?? null), ...settingsFrom(options ?? {}) };
    } catch (error) {
      job.refuse(error);
      throw error;
    }
    return this.#run(job, settings);
  }

  #run(job: Job, settings: Settings): Promise<Conversion> {
    const conversion = job.run(settings, this.#lastTurn);
    this.#lastTurn = conversion.catch(ignore);
    return conversion;
  }

  #show(job: Job | undefined): void {
    this.#shown = job;
    this.requestUpdate();
  }

  #reset(): void {
    for (const job of this.#jobs.splice(0)) job.dispose();
    this.#show(undefined);
  }

  #onChange({ progress, outcome, fileName: name }: Job): void {
    this.requestUpdate();
    if (typeof progress === 'object') this.#emit('progress', { name, ...progress });
    if (progress || !outcome || this.#announced.has(outcome)) return;
    this.#announced.add(outcome);
    if (outcome.kind === 'refused') this.#emit('refused', { name, problems: outcome.problems });
    if (outcome.kind !== 'converted') return;
    const maySave = this.#emit('converted', { name, ...outcome.conversion });
    if (maySave && this.compact) saveAs(name, outcome.onnx.address);
  }

  #emit(kind: string, detail: object): boolean {
    const flags = { bubbles: true, composed: true, cancelable: kind === 'converted' };
    return this.dispatchEvent(new CustomEvent(`pb2onnx-${kind}`, { detail, ...flags }));
  }
}

customElements.define('pb2onnx-converter', ConverterElement);

declare global {
  interface HTMLElementTagNameMap {
    'pb2onnx-converter': ConverterElement;
  }
}
