// The form that converts the same model again with other settings.
import { html, nothing, type PropertyValues, type TemplateResult } from 'lit';
import { live } from 'lit/directives/live.js';
import { repeat } from 'lit/directives/repeat.js';
import type { Inspection } from 'pb2onnx';
import { commandLine } from '../command-line.js';
import { blankEnd, endsOf, settingsOf, SHAPE_PATTERN, type End, type Ends } from '../ends.js';
import { problemsOf, type Job, type Outcome } from '../job.js';
import { withSignature, type Settings } from '../settings.js';
import { codeBlock } from './controls.js';
import { icon } from './icons.js';
import { Part, type Actions } from './view.js';

const DEFAULT_OPSET = 18;
const OPSETS = Array.from({ length: 16 }, (_, at) => 23 - at);
const MOST_SUGGESTIONS = 50;

const fieldOf = (event: Event): HTMLInputElement => event.target as HTMLInputElement;

const CONV_AS_2D = 'conv_as_2d';
// An address may have given something other than a list.
const skipsOf = ({ skipRewrites }: Settings): string[] => [skipRewrites ?? []].flat();

class OptionsForm extends Part {
  static override properties = { outcome: { attribute: false } };
  declare job: Job;
  declare outcome: Outcome;
  declare actions: Actions;

  #about?: Inspection;
  #failure?: string;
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
      this.#draft = { ...job.settings };
      this.#ends = endsOf(job.settings, about);
    } catch (error) {
      this.#about = undefined;
      this.#failure = problemsOf(error)[0]?.message;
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
    const submit = (event: Event): void => {
      event.preventDefault();
      actions.rerun(job, settings);
    };
    const redraw = (): void => this.requestUpdate();
    return html`<form class="options" @submit=${submit} @input=${redraw} @change=${redraw}>
      <div class="row general">${this.#opset()}${this.#signature(about)}${this.#switches()}</div>
      ${this.#endList('Input', this.#ends.inputs)}${this.#endList('Output', this.#ends.outputs)}
      ${this.#suggestions(about)}
      ${codeBlock('On the command line', commandLine(job.model.path, job.fileName, settings))}
      <div class="row"><button class="button primary large">Convert again</button>${reset}</div>
    </form>`;
  }

  #opset(): TemplateResult {
    const chosen = this.#draft.opset ?? DEFAULT_OPSET;
    const choose = (event: Event): void => {
      const opset = Number(fieldOf(event).value);
      this.#draft.opset = opset === DEFAULT_OPSET ? undefined : opset;
    };
    const option = (opset: number): TemplateResult =>
      html`<option value=${opset} .selected=${live(opset === chosen)}>
        ${opset}${opset === DEFAULT_OPSET ? ' (default)' : ''}
      </option>`;
    return html`<label class="field"
      ><span>Opset</span
      ><select @input=${choose}>
        ${OPSETS.map(option)}
      </select></label
    >`;
  }

  /** Converts at once, because the rest of the form depends on it. */
  #signature({ signatures }: Inspection): TemplateResult | typeof nothing {
    if (signatures.length < 2) return nothing;
    const chosen = this.outcome.kind === 'converted' ? this.outcome.conversion.report.signature : this.#draft.signature;
    const choose = (event: Event): void =>
      this.actions.rerun(this.job, withSignature(this.#draft, fieldOf(event).value));
    const option = ({ name }: { name: string }): TemplateResult =>
      html`<option value=${name} .selected=${live(name === (chosen ?? 'serving_default'))}>${name}</option>`;
    return html`<label class="field">
      <span>Signature</span
      ><select @change=${choose}>
        ${signatures.map(option)}
      </select>
    </label>`;
  }

  #switches(): unknown {
    const draft = this.#draft;
    const toggle = (label: string, isOn: boolean | undefined, set: (isOn: true | undefined) => void): TemplateResult =>
      html`<label class="switch">
        <input
          type="checkbox"
          .checked=${live(isOn ?? false)}
          @input=${(event: Event) => set(fieldOf(event).checked || undefined)}
        />
        ${label}
      </label>`;
    const report = this.outcome.kind === 'converted' ? this.outcome.conversion.report : undefined;
    const hasState = Boolean(report?.state.length);
    const otherSkips = skipsOf(draft).filter((rule) => rule !== CONV_AS_2D);
    const keeps1d = skipsOf(draft).includes(CONV_AS_2D);
    const isLarge1d =
      skipsOf(this.job.settings).includes(CONV_AS_2D) || report?.rewrites.some(({ rule }) => rule === CONV_AS_2D);
    return [
      toggle('Weights in a separate file', draft.largeModel, (isOn) => (draft.largeModel = isOn)),
      toggle('Keep unsupported ops as custom ops', draft.continueOnError, (isOn) => (draft.continueOnError = isOn)),
      hasState
        ? toggle(
            'State as required inputs',
            draft.stateInputs === 'required',
            (isOn) => (draft.stateInputs = isOn && 'required'),
          )
        : nothing,
      isLarge1d
        ? toggle('Keep convolutions 1-D', keeps1d, (isOn) => {
            draft.skipRewrites = isOn ? [...otherSkips, CONV_AS_2D] : otherSkips;
          })
        : nothing,
    ];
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
    const text = (key: Exclude<keyof End, 'nchw'>, label: string, placeholder: string): TemplateResult => {
      const note = (event: Event): void => {
        end[key] = fieldOf(event).value;
        if (key === 'tensor') this.#typedTensor = end.tensor;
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
          title=${key === 'shape' ? 'Sizes such as 1, 224, 224, 3, with ? for one that may vary' : nothing}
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
    const shapeHint = declared?.map((size) => (typeof size === 'number' ? size : '?')).join(', ');
    return html`<div class="end" role="group" aria-label="${kind} ${at + 1}">
      ${text('tensor', 'Tensor', 'Search by name')}
      ${kind === 'Input' ? [text('shape', 'Shape', shapeHint ?? 'as found'), text('frozenValue', 'Freeze at', 'no value')] : nothing}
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
