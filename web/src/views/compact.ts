// The converter as one button, for a list of models. It is a guest in another's page, and says little.
import { html, nothing, type TemplateResult } from 'lit';
import type { Problem } from 'pb2onnx';
import { plural } from '../format.js';
import type { Job } from '../job.js';
import { isAddress } from '../models.js';
import { pageFor } from '../site.js';
import { inPageTerms } from '../wording.js';
import { companionLinks, downloadLink, progressText, STALLED_TEXT } from './controls.js';
import { icon } from './icons.js';
import type { Actions } from './view.js';

function warningsView(messages: string[]): TemplateResult | typeof nothing {
  if (!messages.length) return nothing;
  return html`<details class="note">
    <summary>${plural(messages.length, 'warning')}</summary>
    <ul tabindex="0">
      ${messages.map((message) => html`<li>${inPageTerms(message)}</li>`)}
    </ul>
  </details>`;
}

/** The button has no options and takes no drop, so its next step is the whole page, which has both. */
function refusalView({ model, source, settings }: Job, [first, ...others]: readonly Problem[]): TemplateResult {
  const page = pageFor(isAddress(model.source) ? model.path : undefined, settings);
  return html`<p class="note refused" role="alert">
    ${inPageTerms(first!.message)} ${others.length ? `And ${plural(others.length, 'more problem')}.` : nothing}
    ${isAddress(source) ? 'Press the button to try again, or open it' : 'Open it'}
    <a class="link" href=${page} target="_blank" rel="noreferrer">in the full converter</a>.
  </p>`;
}

export function compactView(job: Job | undefined, hasSource: boolean, actions: Actions): TemplateResult {
  if (job?.progress) {
    // Cancelling has a button of its own, or an impatient second click would do it.
    const cancel = (event: MouseEvent): void => void (event.detail > 1 || job.cancel());
    return html`<div class="row">
        <span class="button large" part="button">${icon('spinner')}${progressText(job.progress)}</span>
        <button class="button quiet" aria-label="Cancel" title="Cancel" @click=${cancel}>${icon('close')}</button>
      </div>
      ${job.isStalled ? html`<p class="note">${STALLED_TEXT}</p>` : nothing}`;
  }
  const outcome = job?.outcome;
  const start = (event: MouseEvent): void => void (event.detail > 1 || actions.start());
  const startButton = html`<button class="button primary large" part="button" @click=${start}>
    ${hasSource ? html`${icon('download')}Download ONNX` : html`${icon('file')}Convert to ONNX`}
  </button>`;
  if (outcome?.kind === 'converted') {
    const warnings = warningsView(outcome.conversion.report.warnings.map(({ message }) => message));
    return html`${hasSource ? downloadLink(outcome.onnx) : startButton}${companionLinks(outcome.companions)}${warnings}`;
  }
  return html`${startButton}${outcome?.kind === 'refused' ? refusalView(job!, outcome.problems) : nothing}`;
}
