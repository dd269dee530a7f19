// The form that converts the same model again with other settings.
import { html, nothing, type PropertyValues, type TemplateResult } from 'lit';
import { live } from 'lit/directives/live.js';
import { repeat } from 'lit/directives/repeat.js';
import type { Inspection } from 'pb2onnx';
import { commandLine } from '../command-line.js';
import { blankEnd, endsOf, settingsOf, SHAPE_PATTERN, type End, type Ends } from '../ends.js';
import { problemsOf, type Job, type Outcome } from '../job.js';
import type { Settings } from '../settings.js';
import { inPageTerms } from '../wording.js';
import { commandBlock } from './controls.js';
import { fieldOf, generalFields, metadataField, select, sizeFields } from './fields.js';
import { icon } from './icons.js';
import { Part, type Actions } from './view.js';

const MOST_SUGGESTIONS = 50;
const TYPES = ['float32', 'float16', 'int64', 'int32', 'int8', 'uint8', 'bool'];

class OptionsForm extends Part {
  static override properties = { outcome: { attribute: false } };
  declare job: Job;
  declare outcome: Outcome;
  declare actions: Actions;

  #about?: Inspection;
  #failure?: string;
  #loadedFor?: Outcome;
  #ends: Ends = { inputs: [], outputs: [] };
  /** All but the ends. */
  #draft: Settings = {};
  #typedTensor = '';

  protected override willUpdate(changed: PropertyValues): void {
    if (changed.has('outcome')) void this.#load();
  }

  async #load(): Promise<void> {
    const { outcome, job } = this;
    try {
      const about = await job.inspect();
      if (outcome !== this.outcome) return;
      this.#about = about;
      this.#loadedFor = outcome;
      this.#draft = { ...job.settings };
      this.#ends = endsOf(job.settings, about);
    } catch (error) {
      this.#about = undefined;
      this.#failure = inPageTerms(problemsOf(error)[0]?.message ?? '');
    }
    this.requestUpdate();
  }

  protected override render(): TemplateResult {
    const { job, actions } = this;
    const about = this.#about;
    const reset = html`<button
      type="button"
      class="button large quiet"
      @click=${() => actions.rerun(job, { model: job.settings.model, tags: job.settings.tags })}
    >
      Reset
    </button>`;
    if (!about) {
      return html`<p class="muted">${this.#failure ?? 'Reading the graph…'}</p>
        ${this.#failure ? reset : nothing}`;
    }
    const settings = { ...this.#draft, ...settingsOf(this.#ends, about) };
    if (this.#loadedFor === job.outcome) job.draft = settings;
    const report = this.outcome.kind === 'converted' ? this.outcome.conversion.report : undefined;
    const form = { draft: this.#draft, about, report, job, actions };
    const submit = (event: Event): void => {
      event.preventDefault();
      actions.rerun(job, settings);
    };
    const redraw = (): void => this.requestUpdate();
    return html`<form class="options" @submit=${submit} @input=${redraw} @change=${redraw}>
      <div class="row general">${generalFields(form)}</div>
      ${this.#endList('Input', this.#ends.inputs)}${this.#endList('Output', this.#ends.outputs)}
      ${this.#suggestions(about)}${sizeFields(form)}${metadataField(form)}
      ${commandBlock('On the command line', commandLine(job.model.path, job.fileName, settings))}
      <div class="row"><button class="button primary large">Convert again</button>${reset}</div>
    </form>`;
  }

  #endList(kind: 'Input' | 'Output', ends: End[]): TemplateResult {
    const add = async (event: Event): Promise<void> => {
      const list = fieldOf(event).closest('fieldset');
      ends.push(blankEnd());
      this.requestUpdate();
      await this.updateComplete;
      list?.querySelector<HTMLElement>('.end:last-of-type input')?.focus();
    };
    return html`<fieldset>
      <legend>${kind}s</legend>
      ${repeat(
        ends,
        (end) => end,
        (end, at) => this.#endRow(kind, end, at, ends),
      )}
      <button type="button" class="button quiet" @click=${add}>${icon('add')}Add an ${kind.toLowerCase()}</button>
    </fieldset>`;
  }

  #endRow(kind: 'Input' | 'Output', end: End, at: number, ends: End[]): TemplateResult {
    const declared = this.#about?.inputs.find(({ name }) => name === end.tensor)?.shape;
    const isFrozen = end.frozenValue !== '';
    const text = (key: Exclude<keyof End, 'nchw' | 'type'>, label: string, placeholder: string): TemplateResult => {
      const note = (event: Event): void => {
        end[key] = fieldOf(event).value;
        if (key === 'tensor') this.#typedTensor = end.tensor.trim();
        this.requestUpdate();
      };
      return html`<label class="field field-${key}">
        <span>${label}</span>
        <input
          class="mono"
          autocomplete="off"
          spellcheck="false"
          placeholder=${placeholder}
          list=${key === 'tensor' ? 'tensors' : nothing}
          pattern=${key === 'shape' ? SHAPE_PATTERN : nothing}
          title=${key === 'shape' ? "Sizes such as 1, 224, 224, 3, in TensorFlow's order, with ? or a name for one that may vary" : nothing}
          ?disabled=${isFrozen && (key === 'shape' || key === 'newName')}
          .value=${live(end[key])}
          @input=${note}
          @focus=${note}
        />
      </label>`;
    };
    const remove = (): void => {
      ends.splice(at, 1);
      this.requestUpdate();
    };
    const types = [
      ['', 'as found'],
      ...[...new Set([...TYPES, end.type])].filter(Boolean).map((name) => [name, name]),
    ] as [string, string][];
    const type = select('Type', types, end.type, (chosen) => (end.type = chosen));
    // Only the first row's labels show on a wide screen.
    const hasNchw = ends.some(({ nchw }) => nchw);
    const shapeHint = declared?.map((size) => (typeof size === 'number' ? size : '?')).join(', ');
    return html`<div class="end" role="group" aria-label="${kind} ${at + 1}">
      ${text('tensor', 'Tensor', 'Search by name')}
      ${kind === 'Input' ? [text('shape', hasNchw ? 'Shape, channels last' : 'Shape', shapeHint ?? 'as found'), type, text('frozenValue', 'Freeze at', 'no value')] : nothing}
      ${text('newName', 'New name', 'unchanged')}
      <label class="switch">
        <input
          type="checkbox"
          ?disabled=${isFrozen}
          .checked=${live(end.nchw)}
          @input=${(event: Event) => (end.nchw = fieldOf(event).checked)}
        />
        NCHW
      </label>
      <button type="button" class="button quiet" aria-label="Remove" @click=${remove}>${icon('close')}</button>
    </div>`;
  }

  /** A graph may have 100,000 tensors, far more than a browser's list of suggestions can take. */
  #suggestions({ tensors }: Inspection): TemplateResult {
    const typed = this.#typedTensor.toLowerCase();
    const found = tensors.filter((name) => name.toLowerCase().includes(typed)).slice(0, MOST_SUGGESTIONS);
    return html`<datalist id="tensors">${found.map((name) => html`<option value=${name}></option>`)}</datalist>`;
  }
}
customElements.define('pb2onnx-options', OptionsForm);
