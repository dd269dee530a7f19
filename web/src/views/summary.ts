// A converted model at a glance: its size before and after, its ends, and its warnings.
import { html, nothing, type TemplateResult } from 'lit';
import type { Report, Suggestion, TargetVerdict, TensorInfo } from 'pb2onnx';
import { formatBytes, formatCount, formatShape, plural } from '../format.js';
import type { Job } from '../job.js';
import type { Model } from '../models.js';
import { withPatch } from '../settings.js';
import { inPageTerms } from '../wording.js';
import { icon } from './icons.js';
import type { Actions } from './view.js';

const SHOWN_WARNINGS = 3;
const SHOWN_MODELS = 4;

function change(title: string, before: number, after: number, format: (value: number) => string): TemplateResult {
  return html`<div class="figure">
    <h3>${title}</h3>
    <p>
      <span class="muted">${format(before)}</span>${icon('arrow')}<span class="unseen">became</span>
      <strong>${format(after)}</strong>
    </p>
  </div>`;
}

function ends(title: string, tensors: TensorInfo[]): TemplateResult {
  const row = ({ name, type, shape, tensor }: TensorInfo): TemplateResult =>
    html`<li>
      <span class="mono end-name" title="In TensorFlow: ${tensor}">${name}</span>
      <span class="mono muted"><span class="tag">${type}</span> ${formatShape(shape)}</span>
    </li>`;
  return html`<div class="ends">
    <h3>${title}</h3>
    <ul aria-label=${title} tabindex=${tensors.length > 3 ? 0 : nothing}>
      ${tensors.length ? tensors.map(row) : html`<li class="muted">None</li>`}
    </ul>
  </div>`;
}

export const suggestionButtons = (suggestions: Suggestion[], job: Job, actions: Actions): TemplateResult[] =>
  suggestions.map(
    ({ message, options }) =>
      html`<button class="button" @click=${() => actions.rerun(job, withPatch(job.wanted, options))}>
        ${message}
      </button>`,
  );

function warnings(
  { warnings: all, suggestions = [] }: Report,
  job: Job,
  actions: Actions,
): TemplateResult | typeof nothing {
  if (!all.length && !suggestions.length) return nothing;
  const more = all.length - SHOWN_WARNINGS;
  return html`<ul class="warnings" aria-label="Warnings">
    ${all.slice(0, SHOWN_WARNINGS).map(({ message }) => html`<li>${icon('warning')}<span>${inPageTerms(message)}</span></li>`)}
    ${more > 0 ? html`<li>${icon('add')}<span>${plural(more, 'more warning')} in the log</span></li>` : nothing}
    ${suggestions.length ? html`<li class="row suggestions">${suggestionButtons(suggestions, job, actions)}</li>` : nothing}
  </ul>`;
}

const IN_WORDS = new Intl.ListFormat('en-GB');

/** One line, which opens to the reasons. */
function otherTargets({ otherTargets: all = [] }: Report, job: Job, actions: Actions): TemplateResult | typeof nothing {
  if (!all.length) return nothing;
  const [running, failing] = [all.filter(({ runs }) => runs), all.filter(({ runs }) => !runs)];
  const link = ({ target, title, reasons }: TargetVerdict, at: number): TemplateResult =>
    html`${at ? ', ' : ''}<button
        class="link"
        aria-label="Convert for ${title}"
        title=${inPageTerms(reasons.join('\n'))}
        @click=${() => actions.rerun(job, { ...job.wanted, target })}
      >
        ${title}
      </button>`;
  const why = html`<details>
    <summary>Why</summary>
    <ul>
      ${failing.map(({ title, reasons }) => html`<li>${title}: ${inPageTerms(reasons.join(' '))}</li>`)}
    </ul>
  </details>`;
  return html`<div class="aside targets muted">
    <p>
      ${running.length ? `Should also run on ${IN_WORDS.format(running.map(({ title }) => title))}.` : nothing}
      ${failing.length ? html`Convert it for ${failing.map(link)}` : nothing}
    </p>
    ${failing.length ? why : nothing}
  </div>`;
}

export function takenView({ taken }: Report): TemplateResult | typeof nothing {
  if (!taken?.files.length) return nothing;
  const {
    files: [main, ...others],
    step,
    version,
  } = taken;
  const text = [`From ${main}`, step && `step ${step}`, version && `version ${version}`].filter(Boolean).join(', ');
  if (!others.length) return html`<p class="taken muted">${text}</p>`;
  return html`<details class="taken muted">
    <summary>${text}, with ${plural(others.length, 'more file')}</summary>
    <ul class="mono">
      ${others.map((path) => html`<li>${path}</li>`)}
    </ul>
  </details>`;
}

export function besideView(models: Model[], actions: Actions): TemplateResult | typeof nothing {
  if (!models.length) return nothing;
  const link = (model: Model, at: number): TemplateResult =>
    html`${at ? ', ' : ''}<button class="link" @click=${() => actions.add(model)}>${model.path}</button>`;
  return html`<div class="aside muted">
    The folder also holds
    ${models.slice(0, SHOWN_MODELS).map(link)}${
      models.length > SHOWN_MODELS
        ? html`<details>
            <summary>and ${formatCount(models.length - SHOWN_MODELS)} more</summary>
            ${models.slice(SHOWN_MODELS).map(link)}
          </details>`
        : '.'
    }
  </div>`;
}

export const summaryView = (report: Report, job: Job, actions: Actions): TemplateResult => html`
  ${warnings(report, job, actions)}
  <div class="summary">
    ${change('Nodes', report.before.nodes, report.after.nodes, formatCount)}
    ${change('Size', report.before.bytes, report.after.bytes, formatBytes)} ${ends('Inputs', report.inputs)}
    ${ends('Outputs', report.outputs)}
  </div>
  ${otherTargets(report, job, actions)}
`;
