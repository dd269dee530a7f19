// A model's card, whatever its state, and the list of models that came together.
import { html, nothing, type TemplateResult } from 'lit';
import type { ModelFormat } from 'pb2onnx';
import { formatDuration, plural } from '../format.js';
import type { Job } from '../job.js';
import { opChart } from './chart.js';
import { companionLinks, downloadLink, progressBar, progressText, stageText } from './controls.js';
import { icon, type IconName } from './icons.js';
import './log.js';
import './panels.js';
import './refusal.js';
import { summaryView } from './summary.js';
import type { Actions } from './view.js';

const FORMATS: Record<ModelFormat, string> = {
  graphdef: 'Frozen graph',
  'text-graphdef': 'Text graph',
  'saved-model': 'SavedModel',
  checkpoint: 'Checkpoint',
};

const STATE_ICONS = {
  waiting: 'wait',
  working: 'spinner',
  converted: 'check',
  refused: 'stop',
  cancelled: 'close',
} satisfies Record<string, IconName>;

function stateOf({ progress, outcome }: Job): keyof typeof STATE_ICONS {
  if (progress) return progress === 'waiting' ? 'waiting' : 'working';
  return outcome?.kind ?? 'waiting';
}

const badge = (job: Job): TemplateResult =>
  html`<span class="badge ${stateOf(job)}">${icon(STATE_ICONS[stateOf(job)])}</span>`;

function statusText({ progress, outcome }: Job): string {
  if (progress) return progressText(progress);
  if (outcome?.kind === 'refused') return `Not converted: ${plural(outcome.problems.length, 'problem')}`;
  if (outcome?.kind !== 'converted') return 'Cancelled';
  const { format, opset } = outcome.conversion.report;
  return `${FORMATS[format]} converted to opset ${opset} in ${formatDuration(outcome.milliseconds)}`;
}

/** For screen readers: stages and outcomes, but not every byte. */
export const announcement = (job: Job | undefined): string =>
  job ? `${job.model.stem}: ${job.progress ? stageText(job.progress) : statusText(job)}` : '';

function mainAction(job: Job, actions: Actions): TemplateResult | typeof nothing {
  if (job.progress) return html`<button class="button large" @click=${() => job.cancel()}>Cancel</button>`;
  if (job.outcome?.kind === 'converted') return downloadLink(job.outcome.onnx);
  if (job.outcome?.kind === 'refused') return nothing;
  return html`<button class="button primary large" @click=${() => actions.rerun(job, job.settings)}>Convert</button>`;
}

export function jobView(job: Job, actions: Actions): TemplateResult {
  const { outcome, progress } = job;
  const converted = outcome?.kind === 'converted' ? outcome : undefined;
  const report = converted?.conversion.report;
  const refusal = html`<pb2onnx-refusal .job=${job} .outcome=${outcome} .actions=${actions}></pb2onnx-refusal>`;
  return html`
    <section class="card ${progress ? 'stale' : ''}" part="card" aria-label="Conversion">
      <header class="job-head">
        ${badge(job)}
        <div class="job-title">
          <h2>${converted ? job.fileName : job.model.path}</h2>
          <p class="muted">${statusText(job)}</p>
        </div>
        <div class="row job-actions">
          <button class="button large quiet" @click=${actions.reset}>${icon('back')}Another model</button>
          ${mainAction(job, actions)}
        </div>
        ${progress ? progressBar(progress) : nothing}
      </header>
      ${converted && !progress ? companionLinks(converted.companions) : nothing}
      ${report ? summaryView(report) : nothing} ${outcome?.kind === 'refused' ? refusal : nothing}
      <pb2onnx-panels .job=${job} .outcome=${outcome} .actions=${actions}></pb2onnx-panels>
    </section>
    ${
      report
        ? html`<div class="columns">
            <pb2onnx-log .report=${report} .stem=${job.model.stem}></pb2onnx-log>
            ${opChart(report)}
          </div>`
        : nothing
    }
  `;
}

export function queueView(jobs: readonly Job[], shown: Job, actions: Actions): TemplateResult {
  const item = (job: Job): TemplateResult =>
    html`<button class="button" aria-current=${job === shown} @click=${() => actions.show(job)}>
      ${badge(job)}${job.model.stem}<span class="unseen">, ${stateOf(job)}</span>
    </button>`;
  return html`<nav class="row queue" aria-label="Models">${jobs.map(item)}</nav>`;
}
