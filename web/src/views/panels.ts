// The row of panels at the foot of a model's card. A panel is rendered only once it has been opened.
import { html, nothing, type TemplateResult } from 'lit';
import { guard } from 'lit/directives/guard.js';
import { until } from 'lit/directives/until.js';
import { commandLine } from '../command-line.js';
import type { Job, Outcome } from '../job.js';
import { isAddress } from '../models.js';
import { snippetsFor } from '../snippets/snippets.js';
import { codeBlock, commandBlock } from './controls.js';
import { icon, type IconName } from './icons.js';
import './options.js';
import { mayBeMended } from './refusal.js';
import { Part, type Actions } from './view.js';

interface Panel {
  label: string;
  icon: IconName;
  /** The panel's content, or nothing where it does not apply. To load it on demand, return `until(import(…))`. */
  content: (job: Job, outcome: Outcome, actions: Actions) => (() => unknown) | undefined;
}

const hasOptions = (job: Job, outcome: Outcome): boolean =>
  outcome.kind === 'converted' ||
  (outcome.kind === 'refused' &&
    !isAddress(job.source) &&
    (Object.values(job.settings).some((value) => value !== undefined) || outcome.problems.some(mayBeMended)));

const PANELS: Panel[] = [
  {
    label: 'Options',
    icon: 'options',
    content: (job, outcome, actions) =>
      hasOptions(job, outcome)
        ? () => html`<pb2onnx-options .job=${job} .outcome=${outcome} .actions=${actions}></pb2onnx-options>`
        : undefined,
  },
  {
    label: 'Use in code',
    icon: 'code',
    content: ({ model, fileName, settings }, outcome) =>
      outcome.kind === 'converted'
        ? () => [
            commandBlock('The same conversion on the command line', commandLine(model.path, fileName, settings)),
            ...snippetsFor(fileName, outcome.conversion).map(({ title, text }) => codeBlock(title, text)),
          ]
        : undefined,
  },
  {
    label: 'Check this model',
    icon: 'check',
    // The runtimes would make the single file many times larger.
    content: (job, outcome) => {
      if (SINGLE_FILE) return undefined;
      if (outcome.kind !== 'converted') return undefined;
      const load = () =>
        import('../check/panel.js').then(
          ({ checkPanel }) => checkPanel(job, outcome),
          () => 'The check needs a connection the first time. Reload the page to try again.',
        );
      return () => guard([outcome], () => until(load()));
    },
  },
];

class PanelsView extends Part {
  static override properties = { outcome: { attribute: false }, open: { state: true } };
  declare job: Job;
  declare outcome: Outcome | undefined;
  declare actions: Actions;
  declare private open?: Panel;
  /** These stay in the page when closed, and so keep what was typed. */
  readonly #opened = new Set<Panel>();

  protected override render(): TemplateResult | typeof nothing {
    const { job, outcome, actions } = this;
    const panels = PANELS.map((panel) => ({ panel, content: outcome && panel.content(job, outcome, actions) }));
    if (!panels.some(({ content }) => content)) return nothing;
    const body = (panel: Panel, content: () => unknown): TemplateResult =>
      html`<div class="panel" role="group" aria-label=${panel.label} ?hidden=${panel !== this.open}>${content()}</div>`;
    return html`
      <div class="panel-tabs">${panels.map(({ panel, content }) => (content ? this.#tab(panel) : nothing))}</div>
      ${panels.map(({ panel, content }) => (content && this.#opened.has(panel) ? body(panel, content) : nothing))}
    `;
  }

  #tab(panel: Panel): TemplateResult {
    const toggle = (): void => {
      this.#opened.add(panel);
      this.open = panel === this.open ? undefined : panel;
    };
    return html`<button aria-expanded=${panel === this.open} @click=${toggle}>
      ${icon(panel.icon)}${panel.label}${icon('chevron')}
    </button>`;
  }
}
customElements.define('pb2onnx-panels', PanelsView);
