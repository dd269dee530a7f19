// Every problem of a refused model, each with the way out that a click can take.
import { html, nothing, type PropertyValues, type TemplateResult } from 'lit';
import { until } from 'lit/directives/until.js';
import type { Cut, Problem } from 'pb2onnx';
import { bugReport } from '../bug-report.js';
import { plural } from '../format.js';
import type { Job, Outcome } from '../job.js';
import { isAddress, modelOf } from '../models.js';
import { withCut, withSignature, type Settings } from '../settings.js';
import { inPageTerms } from '../wording.js';
import { copyButton } from './controls.js';
import { icon } from './icons.js';
import { suggestionButtons } from './summary.js';
import { Part, type Actions } from './view.js';

const names = (tensors: string[]): unknown =>
  tensors.map((name, at) => html`${at ? ', ' : ''}<span class="mono">${name}</span>`);

/** What one of a problem's `choices` means, by the problem's code. */
const CHOOSERS: Record<string, (settings: Settings, choice: string) => Settings> = {
  'several-models': (settings, model) => ({ ...settings, model }),
  'unknown-tags': (settings, tags) => ({ ...settings, tags: tags.split(',') }),
  'unknown-signature': withSignature,
};

const PASSING = new Set(['start-failed', 'out-of-memory']);

/** A problem at a node, or one with the ends or the opset, is one that other settings may mend. */
export const mayBeMended = ({ node, op, code }: Problem): boolean =>
  Boolean(node ?? op ?? /input|output|signature|opset|target|rank|size/.test(code));

class RefusalView extends Part {
  static override properties = { outcome: { attribute: false }, report: { state: true } };
  declare job: Job;
  declare outcome: Extract<Outcome, { kind: 'refused' }>;
  declare actions: Actions;
  declare private report?: Promise<string>;

  protected override willUpdate(changed: PropertyValues): void {
    if (changed.has('outcome')) this.report = undefined;
  }

  protected override render(): TemplateResult {
    const { problems } = this.outcome;
    const report = (): Promise<string> => (this.report ??= bugReport(this.job, problems));
    return html`
      <div role="alert">
        <ul class="problems" aria-label="Problems">
          ${problems.map((problem) => this.#problem(problem))}
        </ul>
      </div>
      ${this.#retry()}
      <div class="bug-report">
        <div class="row">
          ${copyButton('Copy a bug report', report)}
          <span class="muted">It holds ops, shapes and versions, and no weights.</span>
        </div>
        ${this.report ? html`<pre tabindex="0" role="group" aria-label="Bug report">${until(this.report, '…')}</pre>` : nothing}
      </div>
    `;
  }

  #problem(problem: Problem): TemplateResult {
    const { message, hint, op, node, count = 1, cut, suggestions = [] } = problem;
    const isNodeNew = node && !message.includes(node);
    return html`<li>
      ${op ? html`<p><span class="tag mono">${op}</span> <span class="muted">${plural(count, 'node')}</span></p>` : nothing}
      <p class="message">${inPageTerms(message)}</p>
      ${isNodeNew ? html`<p class="muted">${count > 1 ? 'For example' : 'At'} ${names([node])}</p>` : nothing}
      ${hint && !cut ? html`<p class="muted">${inPageTerms(hint)}</p>` : nothing}
      ${suggestions.length ? html`<div class="row remedy">${suggestionButtons(suggestions, this.job, this.actions)}</div>` : nothing}
      ${cut ? this.#cut(cut, op) : this.#remedy(problem)}
    </li>`;
  }

  /** For what may go otherwise the next time: a link that brought no model, or a converter that did not load. */
  #retry(): TemplateResult | typeof nothing {
    const { job, actions } = this;
    const { problems } = this.outcome;
    const again = html`<button class="button primary">${icon('retry')}Try again</button>`;
    const isLink = isAddress(job.model.source) && (isAddress(job.source) || !problems.some(mayBeMended));
    if (!isLink && !problems.some(({ code }) => PASSING.has(code))) return nothing;
    const submit = (event: SubmitEvent): void => {
      event.preventDefault();
      const address = this.querySelector<HTMLInputElement>('[name=link]')?.value.trim();
      if (address)
        job.model = { ...modelOf(address), ...(job.model.isNamed && { stem: job.model.stem, isNamed: true }) };
      actions.rerun(job, job.wanted);
    };
    const link = html`<label class="field"
      ><span>Link</span><input name="link" required spellcheck="false" .value=${job.model.path}
    /></label>`;
    const own = html`<button type="button" class="button" @click=${() => actions.pick('files')}>
      ${icon('file')}Choose a downloaded file
    </button>`;
    return html`<form class="row retry" @submit=${submit}>${isLink ? [link, again, own] : again}</form>`;
  }

  #cut(cut: Cut, op = 'it'): TemplateResult {
    const others = this.outcome.problems.length > 1 ? ' and the others' : '';
    const convert = (): void => this.actions.rerun(this.job, withCut(this.job.wanted, cut));
    return html`<div class="row remedy">
      <button class="button primary" @click=${convert}>
        ${icon('cut')}Cut off ${op}${others && `${others},`} and convert the rest
      </button>
      <span class="muted">The model will take ${names(cut.inputs)} and give ${names(cut.outputs)}.</span>
    </div>`;
  }

  #remedy(problem: Problem): TemplateResult | typeof nothing {
    const { code, choices } = problem;
    const { job, actions } = this;
    if (
      job.model.files &&
      problem === this.outcome.problems[0] &&
      (code === 'missing-variables' || job.model.isPart || (job.model.wasJoined && !problem.op))
    ) {
      return html`<div class="row remedy">
        <button class="button primary" @click=${() => actions.pick('folder')}>
          ${icon('folder')}${code === 'missing-variables' ? 'Add the variables folder' : 'Add a folder'}
        </button>
        <button class="button" @click=${() => actions.pick('files')}>${icon('file')}Add files</button>
        <span class="muted">Or drop them here.</span>
      </div>`;
    }
    if (code === 'target' && problem === this.outcome.problems.at(-1)) {
      const back = (): void => actions.rerun(job, { ...job.wanted, target: undefined });
      return html`<div class="row remedy">
        <button class="button" @click=${back}>${icon('back')}Convert for ONNX Runtime instead</button>
      </div>`;
    }
    const withChoice = CHOOSERS[code];
    if (!choices?.length || !withChoice) return nothing;
    const choose = (choice: string): void => actions.rerun(job, withChoice(job.wanted, choice));
    return html`<div class="row remedy" role="group" aria-label="Choose one">
      ${choices.map((choice) => html`<button class="button mono" @click=${() => choose(choice)}>${choice}</button>`)}
    </div>`;
  }
}
customElements.define('pb2onnx-refusal', RefusalView);
