// The row of panels at the foot of a model's card. A panel is rendered only once it has been opened.
import { html, nothing, type TemplateResult } from 'lit';
import { guard } from 'lit/directives/guard.js';
import { until } from 'lit/directives/until.js';
import { commandLine } from '../command-line.js';
import type { Job, Outcome } from '../job.js';
import { javaScriptSnippet, pythonSnippet } from '../snippets.js';
import { codeBlock } from './controls.js';
import { icon, type IconName } from './icons.js';
import './options.js';
import { Part, type Actions } from './view.js';

interface Panel {
  label: string;
  icon: IconName;
  /** The panel's content, or nothing where it does not apply. To load it on demand, return `until(import(…))`. */
  content: (job: Job, outcome: Outcome, actions: Actions) => (() => unknown) | undefined;
}

/** A problem at a node, or one with the user's own settings, is one that other settings may mend. */
const mayBeMended = (job: Job, outcome: Outcome): boolean =>
  outcome.kind === 'refused' &&
  (Object.values(job.settings).some((value) => value !== undefined) ||
    outcome.problems.some(({ node, op, code }) => node ?? op ?? /input|output|signature|opset/.test(code)));

const PANELS: Panel[] = [
  {
    label: 'Options',
    icon: 'options',
    content: (job, outcome, actions) =>
      outcome.kind === 'converted' || mayBeMended(job, outcome)
        ? () => html`<pb2onnx-options .job=${job} .outcome=${outcome} .actions=${actions}></pb2onnx-options>`
        : undefined,
  },
  {
    label: 'Use in code',
    icon: 'code',
    content: ({ model, fileName, settings }, outcome) =>
      outcome.kind === 'converted'
        ? () => [
            codeBlock('The same conversion on the command line', commandLine(model.path, fileName, settings)),
            codeBlock('Run it in Python', pythonSnippet(fileName, outcome.conversion)),
            codeBlock('Run it in JavaScript', javaScriptSnippet(fileName, outcome.conversion)),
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
      const load = () => import('../check/panel.js').then(({ checkPanel }) => checkPanel(job, outcome));
      return () => guard([outcome], () => until(load().catch(() => 'The check needs a connection the first time.')));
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
