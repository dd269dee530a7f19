// A model's card, whatever its state.
import { html, nothing, type TemplateResult } from 'lit';
import type { ModelFormat } from 'pb2onnx';
import { formatDuration, plural } from '../format.js';
import type { Job } from '../job.js';
import { DEFAULT_TARGET, TARGETS } from '../targets.js';
import { opChart } from './chart.js';
import { companionLinks, downloadLink, progressBar, progressText, stageText, STALLED_TEXT } from './controls.js';
import { icon, type IconName } from './icons.js';
import './log.js';
import './panels.js';
import './refusal.js';
import { besideView, summaryView, takenView } from './summary.js';
import type { Actions } from './view.js';

const FORMATS: Record<ModelFormat, string> = {
  graphdef: 'Frozen graph',
  'text-graphdef': 'Text graph',
  'saved-model': 'SavedModel',
  checkpoint: 'Checkpoint',
  tflite: 'TensorFlow Lite model',
  keras: 'Keras model',
  'keras-h5': 'Keras model',
  'tfjs-graph': 'TensorFlow.js graph model',
  'tfjs-layers': 'TensorFlow.js layers model',
};

const STATE_ICONS = {
  waiting: 'wait',
  working: 'spinner',
  converted: 'check',
  refused: 'stop',
  cancelled: 'close',
} satisfies Record<string, IconName>;

export function stateOf({ progress, outcome }: Job): keyof typeof STATE_ICONS {
  if (progress) return progress === 'waiting' ? 'waiting' : 'working';
  return outcome?.kind ?? 'waiting';
}

export const badge = (job: Job): TemplateResult =>
  html`<span class="badge ${stateOf(job)}">${icon(STATE_ICONS[stateOf(job)])}</span>`;

function statusText({ progress, outcome, isStalled }: Job): string {
  if (progress)
    return isStalled ? `${progressText(progress)}. ${STALLED_TEXT}`.replace('….', '.') : progressText(progress);
  if (outcome?.kind === 'refused') return `Not converted: ${plural(outcome.problems.length, 'problem')}`;
  if (outcome?.kind !== 'converted') return 'Cancelled';
  const { format, opset, target = DEFAULT_TARGET } = outcome.conversion.report;
  const runtime = target === DEFAULT_TARGET ? '' : ` for ${TARGETS[target]}`;
  return `${FORMATS[format]} converted to opset ${opset}${runtime} in ${formatDuration(outcome.milliseconds)}`;
}

/** For screen readers: stages and outcomes, but not every byte. */
export const announcement = (job: Job | undefined): string =>
  job ? `${job.stem}: ${job.progress && !job.isStalled ? stageText(job.progress) : statusText(job)}` : '';

function mainAction(job: Job, actions: Actions): TemplateResult | typeof nothing {
  const again = html`<button class="button large" @click=${() => actions.rerun(job, job.wanted)}>
    ${icon('retry')}Try again
  </button>`;
  if (job.progress)
    return html`${job.isStalled ? again : nothing}<button class="button large" @click=${() => job.cancel()}>
        Cancel
      </button>`;
  if (job.outcome?.kind === 'converted') return downloadLink(job.outcome.onnx);
  if (job.outcome?.kind === 'refused') return nothing;
  return html`<button class="button primary large" @click=${() => actions.rerun(job, job.wanted)}>Convert</button>`;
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
          ${report ? takenView(report) : nothing}
        </div>
        <div class="row job-actions">
          <button class="button large quiet" @click=${() => actions.show()}>${icon('back')}Another model</button>
          ${mainAction(job, actions)}
        </div>
        ${progress ? progressBar(progress) : nothing}
      </header>
      ${converted && !progress ? companionLinks(converted.companions) : nothing}
      ${report ? summaryView(report, job, actions) : nothing} ${outcome?.kind === 'refused' ? refusal : nothing}
      ${besideView(job.model.others ?? [], actions)}
      <pb2onnx-panels .job=${job} .outcome=${outcome} .actions=${actions}></pb2onnx-panels>
    </section>
    ${
      report
        ? html`<div class="columns">
            <pb2onnx-log .report=${report} .job=${job} .actions=${actions}></pb2onnx-log>
            ${opChart(report)}
          </div>`
        : nothing
    }
  `;
}
