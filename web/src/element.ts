// <pb2onnx-converter>: takes models, converts them in turn, and shows each one's outcome.
import { html, LitElement, nothing, render, unsafeCSS, type PropertyValues, type TemplateResult } from 'lit';
import { preload } from 'pb2onnx';
import type { Conversion, ConvertOptions, NamedFile, Source, Target } from 'pb2onnx';
import { carriesFiles, droppedFiles, pickedFiles } from './intake.js';
import { ignore, type Job } from './job.js';
import { modelOf, type Model } from './models.js';
import { parseSettings, settingsFrom, type Settings } from './settings.js';
import { Shelf } from './shelf.js';
import base from './styles/base.css';
import check from './styles/check.css';
import log from './styles/log.css';
import panels from './styles/panels.css';
import result from './styles/result.css';
import start from './styles/start.css';
import { compactView } from './views/compact.js';
import { saveAs } from './views/controls.js';
import { announcement, jobView } from './views/job.js';
import './views/queue.js';
import { startView } from './views/start.js';
import type { Actions } from './views/view.js';

export class ConverterElement extends LitElement {
  static override styles = [base, start, result, panels, check, log].map(unsafeCSS);
  static override properties = {
    src: { reflect: true },
    name: { reflect: true },
    options: { reflect: true },
    target: { reflect: true },
    compact: { type: Boolean, reflect: true },
  };

  /** A model's address. */
  declare src: string | null | undefined;
  /** The name of the download of `src`, or of what `convert` is given. */
  declare name: string | null | undefined;
  /** The options that each model starts with, as JSON. */
  declare options: string | null | undefined;
  /** The runtime that each model is written for, unless `options` names one. */
  declare target: Target | null | undefined;
  declare compact: boolean | undefined;

  readonly #shelf = new Shelf(
    () => ({ ...(this.target && { target: this.target }), ...parseSettings(this.options ?? null) }),
    (job) => this.#onChange(job),
  );
  /** The job of `src`, and the attributes that it stands for. */
  #own: { job?: Job; key?: string } = {};
  /** The jobs of `convert`. They replace each other, or a program's results would fill the memory. */
  readonly #called = new WeakSet<Job>();
  /** A job's view outlives a look at another, and so keeps what was typed and opened in it. */
  readonly #views = new WeakMap<Job, HTMLElement>();
  /** Cancelling brings back an earlier outcome, which is no news. */
  readonly #announced = new WeakSet<object>();
  #isDraggedOver = false;

  readonly #actions: Actions = {
    pick: (kind) => this.renderRoot.querySelector<HTMLInputElement>(`#${kind}`)?.click(),
    show: (job) => this.#shelf.show(job),
    remove: (job) => this.#shelf.remove(job),
    add: (model) => void this.#shelf.start(this.#shelf.add(model)).catch(ignore),
    rerun: (job, settings) => {
      this.#shelf.run(job, settings).catch(ignore);
      this.#revealHead();
    },
    start: () => (this.src ? this.#startOwn(this.src) : this.#actions.pick('files')),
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
    return this.convertWatched(source, options);
  }

  /** @internal For the page in a frame. `watcher` also hears of what the user then does with the model. */
  convertWatched(source: Source, options: Settings | undefined, watcher?: Job['watcher']): Promise<Conversion> {
    this.#followAttributes();
    const mayBeMended = (job: Job): boolean => Boolean(job.watcher) && job.outcome?.kind === 'refused';
    const isSpent = (job: Job): boolean => (this.#called.has(job) || job === this.#own.job) && !mayBeMended(job);
    for (const job of this.#shelf.jobs.filter((old) => !old.progress && isSpent(old))) this.#shelf.remove(job);
    const job = this.#shelf.add(this.#named(modelOf(source)));
    job.watcher = watcher;
    this.#called.add(job);
    return this.#shelf.start(job, () => settingsFrom(options ?? {}));
  }

  /** Takes files as a drop does: their models join the list. */
  async add(files: NamedFile[] | Promise<NamedFile[]>): Promise<void> {
    if (this.compact) for (const job of [...this.#shelf.jobs]) this.#shelf.remove(job);
    await this.#shelf.take(files);
  }

  override connectedCallback(): void {
    super.connectedCallback();
    // A page of compact buttons costs nothing until one is pressed. A failure shows when a model comes.
    if (!this.compact) preload().catch(ignore);
  }

  override disconnectedCallback(): void {
    super.disconnectedCallback();
    // An element that is only being moved keeps its work.
    queueMicrotask(() => this.isConnected || this.#shelf.jobs.forEach((job) => job.cancel()));
  }

  protected override willUpdate(): void {
    this.#followAttributes();
  }

  #followAttributes(): void {
    const key = this.src ? JSON.stringify([this.src, this.options, this.target]) : undefined;
    if (key === this.#own.key) return;
    if (this.#own.job) this.#shelf.remove(this.#own.job);
    this.#own = { key };
    if (this.src && !this.compact) this.#startOwn(this.src);
  }

  #startOwn(src: string): void {
    if (this.#own.job) this.#shelf.remove(this.#own.job);
    this.#own.job = this.#shelf.add(this.#named(modelOf(src)));
    this.#shelf.start(this.#own.job).catch(ignore);
  }

  protected override render(): TemplateResult {
    const take = (event: Event): void => void this.add(pickedFiles(event.target as HTMLInputElement));
    return html`
      <input id="files" type="file" multiple hidden @change=${take} />
      <input id="folder" type="file" webkitdirectory hidden @change=${take} />
      <p class="unseen" role="status">${announcement(this.#shelf.shown)}</p>
      <div class="frame ${this.#isDraggedOver ? 'dragged-over' : ''}" tabindex="-1">${this.#view()}</div>
    `;
  }

  #view(): unknown {
    const { jobs, shown } = this.#shelf;
    if (this.compact) return compactView(shown, Boolean(this.src), this.#actions);
    const queue = html`<pb2onnx-queue .jobs=${[...jobs]} .shown=${shown} .actions=${this.#actions}></pb2onnx-queue>`;
    return html`${jobs.length > (shown ? 1 : 0) ? queue : nothing}${shown ? this.#viewOf(shown) : startView(this.#actions)}`;
  }

  #viewOf(job: Job): HTMLElement {
    const view = this.#views.get(job) ?? Object.assign(document.createElement('div'), { className: 'stack' });
    this.#views.set(job, view);
    render(jobView(job, this.#actions), view);
    return view;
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
    return this.name ? { ...model, stem: this.name.replace(/\.onnx$/, ''), isNamed: true } : model;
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
    void this.add(droppedFiles(event.dataTransfer));
  }

  #onChange(job?: Job): void {
    this.requestUpdate();
    if (!job || job.isStalled) return;
    const { progress, outcome, fileName: name } = job;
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
