// The converter as one button, for a list of models.
import { html, nothing, type TemplateResult } from 'lit';
import type { Job } from '../job.js';
import { companionLinks, downloadLink, progressText } from './controls.js';
import { icon } from './icons.js';
import type { Actions } from './view.js';

export function compactView(job: Job | undefined, hasSource: boolean, actions: Actions): TemplateResult {
  if (job?.progress) {
    return html`<button class="button large" part="button" title="Cancel" @click=${() => job.cancel()}>
      ${icon('spinner')}${progressText(job.progress)}${icon('close')}<span class="unseen">Cancel</span>
    </button>`;
  }
  const outcome = job?.outcome;
  const startButton = html`<button class="button primary large" part="button" @click=${actions.start}>
    ${hasSource ? html`${icon('download')}Download ONNX` : html`${icon('file')}Convert to ONNX`}
  </button>`;
  if (outcome?.kind === 'converted') {
    const warnings = outcome.conversion.report.warnings.map(({ message }) => html`<p class="note">${message}</p>`);
    return html`${hasSource ? downloadLink(outcome.onnx) : startButton}${companionLinks(outcome.companions)}${warnings}`;
  }
  return html`${startButton}
  ${
    outcome?.kind === 'refused'
      ? outcome.problems.map(({ message, hint }) => html`<p class="note refused" role="alert">${message} ${hint}</p>`)
      : nothing
  }`;
}
