// The fields of the options form, but for the ends. Each writes to the draft, and the form then draws itself again.
import { html, nothing, type TemplateResult } from 'lit';
import { guard } from 'lit/directives/guard.js';
import { live } from 'lit/directives/live.js';
import type { Inspection, Report, Target, WeightType } from 'pb2onnx';
import type { Job } from '../job.js';
import { listOf, recordOf, unlessEmpty, withSignature, type Settings } from '../settings.js';
import { DEFAULT_TARGET, TARGETS } from '../targets.js';
import type { Actions } from './view.js';

export interface Form {
  draft: Settings;
  about: Inspection;
  /** Of the last conversion, if it succeeded. */
  report?: Report;
  job: Job;
  actions: Actions;
}

const OPSETS = Array.from({ length: 16 }, (_, at) => String(23 - at));
const WEIGHTS: Record<WeightType, string> = {
  float32: 'As they are',
  float16: 'float16: half the size',
  int8: 'int8: a quarter',
};
const CONV_AS_2D = 'conv_as_2d';

export const fieldOf = (event: Event): HTMLInputElement => event.target as HTMLInputElement;

/** `choices` are values with their labels. */
export function select(
  label: string,
  choices: [string, string][],
  chosen: string,
  choose: (value: string) => void,
): TemplateResult {
  const option = ([value, text]: [string, string]): TemplateResult =>
    html`<option value=${value} .selected=${live(value === chosen)}>${text}</option>`;
  return html`<label class="field">
    <span>${label}</span>
    <select @input=${(event: Event) => choose(fieldOf(event).value)}>
      ${choices.map(option)}
    </select>
  </label>`;
}

const toggle = (label: string, isOn: boolean | undefined, set: (isOn: true | undefined) => void): TemplateResult =>
  html`<label class="switch">
    <input
      type="checkbox"
      .checked=${live(isOn ?? false)}
      @input=${(event: Event) => set(fieldOf(event).checked || undefined)}
    />
    ${label}
  </label>`;

function opset({ draft, report, job }: Form): TemplateResult {
  const isCurrent = report && job.settings.opset === undefined && draft.target === job.settings.target;
  const choices = OPSETS.map((number): [string, string] => [number, number]);
  const automatic = isCurrent ? `Automatic (${report.opset})` : 'Automatic';
  return select('Opset', [['', automatic], ...choices], String(draft.opset ?? ''), (value) => {
    draft.opset = value ? Number(value) : undefined;
  });
}

/** Converts at once, because the rest of the form depends on it. */
function signature({ draft, about, report, job, actions }: Form): TemplateResult | typeof nothing {
  if (about.signatures.length < 2) return nothing;
  const choices = about.signatures.map(({ name }): [string, string] => [name, name]);
  const chosen = draft.signature ?? report?.signature ?? 'serving_default';
  return select('Signature', choices, chosen, (name) => {
    draft.signature = name;
    actions.rerun(job, withSignature(draft, name));
  });
}

function switches({ draft, about, report, job }: Form): unknown[] {
  const skips = listOf(draft.skipRewrites);
  const otherSkips = skips.filter((rule) => rule !== CONV_AS_2D);
  const isLarge1d =
    listOf(job.settings.skipRewrites).includes(CONV_AS_2D) || report?.rewrites.some(({ rule }) => rule === CONV_AS_2D);
  return [
    toggle('Weights in a separate file', draft.largeModel, (isOn) => (draft.largeModel = isOn)),
    toggle('Keep unsupported ops as custom ops', draft.continueOnError, (isOn) => (draft.continueOnError = isOn)),
    about.format === 'tflite'
      ? toggle('Compute in floats', draft.dequantize, (isOn) => (draft.dequantize = isOn))
      : nothing,
    report?.state.length
      ? toggle(
          'State as required inputs',
          draft.stateInputs === 'required',
          (isOn) => (draft.stateInputs = isOn && 'required'),
        )
      : nothing,
    isLarge1d
      ? toggle('Keep convolutions 1-D', skips.includes(CONV_AS_2D), (isOn) => {
          draft.skipRewrites = unlessEmpty(isOn ? [...otherSkips, CONV_AS_2D] : otherSkips);
        })
      : nothing,
  ];
}

export function generalFields(form: Form): unknown[] {
  const { draft } = form;
  const target = select('Runs on', Object.entries(TARGETS), draft.target ?? DEFAULT_TARGET, (value) => {
    draft.target = value === DEFAULT_TARGET ? undefined : (value as Target);
  });
  const weights = select('Weights', Object.entries(WEIGHTS), draft.weights ?? 'float32', (value) => {
    draft.weights = value === 'float32' ? undefined : (value as WeightType);
  });
  return [target, opset(form), weights, signature(form), html`<div class="row switches">${switches(form)}</div>`];
}

export function sizeFields({ draft, about, report, job }: Form): TemplateResult | typeof nothing {
  const open = (report ?? about).inputs.flatMap(({ shape }) =>
    (shape ?? []).filter((size) => typeof size === 'string'),
  );
  const names = [...new Set([...Object.keys(job.settings.sizes ?? {}), ...open])];
  if (!names.length) return nothing;
  const field = (name: string): TemplateResult => {
    const note = (event: Event): void => {
      const { valueAsNumber } = fieldOf(event);
      const others = Object.entries(draft.sizes ?? {}).filter(([other]) => other !== name);
      draft.sizes = recordOf(Number.isInteger(valueAsNumber) ? [...others, [name, valueAsNumber]] : others);
    };
    return html`<label class="field">
      <span class="mono">${name}</span>
      <input
        type="number"
        min="1"
        placeholder="any"
        .value=${guard([draft, name], () => live(String(draft.sizes?.[name] ?? '')))}
        @input=${note}
      />
    </label>`;
  };
  return html`<fieldset>
    <legend>Fix sizes</legend>
    <div class="row sizes">${names.map(field)}</div>
  </fieldset>`;
}

export function metadataField({ draft }: Form): TemplateResult {
  const note = (event: Event): void => {
    const lines = [...fieldOf(event).value.matchAll(/^[ \t]*([^=\s][^=\n]*)(?:=(.*))?$/gm)];
    draft.metadata = recordOf(lines.map(([, key, value = '']) => [key!.trim(), value.trim()]));
  };
  const text = (): string =>
    Object.entries(draft.metadata ?? {})
      .map((entry) => entry.join('='))
      .join('\n');
  return html`<label class="field">
    <span>Metadata, a KEY=VALUE on each line</span>
    <textarea
      class="mono"
      spellcheck="false"
      placeholder="license=MIT"
      .value=${guard([draft], () => live(text()))}
      @input=${note}
    ></textarea>
  </label>`;
}
