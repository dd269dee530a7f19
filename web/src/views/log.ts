// The log of rewrites. Only what is open is rendered, a page at a time, so its length hardly matters.
import { html, nothing, type PropertyValues, type TemplateResult } from 'lit';
import { guard } from 'lit/directives/guard.js';
import { repeat } from 'lit/directives/repeat.js';
import { until } from 'lit/directives/until.js';
import { reportToText } from 'pb2onnx';
import type { LogEntry, Report, TensorInfo } from 'pb2onnx';
import { formatCount, plural } from '../format.js';
import type { Job } from '../job.js';
import { listOf } from '../settings.js';
import { inPageTerms } from '../wording.js';
import { saveText } from './controls.js';
import { icon } from './icons.js';
import { Part, type Actions } from './view.js';

const FIRST_PAGE = 12;
const NEXT_PAGE = 200;
const SHOWN_ORIGINS = 12;
/** A search that leaves no more groups than this opens them. */
const OPENED_MATCHES = 6;
const KIND_ORDER = ['warning', 'declined', 'applied', 'kept'];
/** Rules that tidy almost every graph. They come after those that tell of this model. */
const ROUTINE_RULES = new Set([
  'find_ends',
  'prune',
  'inline_call',
  'bind_variable',
  'constant_folding',
  'no_ops',
  'chains',
  'shape_arithmetic',
  'duplicates',
]);
const KIND_LABELS = { warning: 'Warning', declined: 'Declined', kept: 'Kept' };

interface Group {
  key: string;
  rule: string;
  title: string;
  kind: LogEntry['kind'] | 'kept';
  entries: LogEntry[];
}

/** What these leave is a cheap node, and asks for no attention: a Transpose stays at an end of most image models. */
const LEAVE_LITTLE = new Set(['layout', 'fold_pad', 'fold_scale_and_bias']);

const kindOf = ({ kind, rule }: LogEntry): Group['kind'] =>
  kind === 'declined' && LEAVE_LITTLE.has(rule) ? 'kept' : kind;

/** An image whose channels are not first already: they are its shortest axis but the batch. */
function hasChannelsLast({ shape }: TensorInfo): boolean {
  if (!shape || shape.length < 4) return false;
  const [second, last] = [shape[1], shape.at(-1)];
  return typeof second !== 'number' || (typeof last === 'number' && (second > 4 || last <= second));
}

function groupsOf({ warnings, rewrites }: Report): Group[] {
  const groups = new Map<string, Group>();
  for (const entry of warnings.concat(rewrites)) {
    const key = `${entry.kind} ${entry.rule}`;
    const group = groups.get(key) ?? { key, rule: entry.rule, title: entry.title, kind: kindOf(entry), entries: [] };
    group.entries.push(entry);
    groups.set(key, group);
  }
  const rank = ({ kind, rule }: Group): number => 2 * KIND_ORDER.indexOf(kind) + Number(ROUTINE_RULES.has(rule));
  return [...groups.values()].sort((a, b) => rank(a) - rank(b));
}

/**
 * Matches the text itself, in any case; `split` keeps the matches. The log names nodes, so a tensor or an end of the model
 * stands for its node too.
 */
function patternOf(query: string, { inputs, outputs }: Report): RegExp {
  const tensors = [...inputs, ...outputs].filter(({ name }) => name === query).map(({ tensor }) => tensor);
  const texts = new Set([query, ...[query, ...tensors].map((name) => name.replace(/(?<=.):\d*$/, ''))]);
  return new RegExp(`(${[...texts].map((text) => text.replace(/[^\w\s]/g, '\\$&')).join('|')})`, 'i');
}

function matching(groups: Group[], pattern: RegExp): Group[] {
  const matches = ({ message, origins, removed, added }: LogEntry): boolean =>
    pattern.test(message) ||
    origins.some((origin) => pattern.test(origin)) ||
    [removed, added].some((nodes) => nodes.some(({ name, op }) => pattern.test(name) || pattern.test(op)));
  return groups
    .map((group) => (pattern.test(group.title) ? group : { ...group, entries: group.entries.filter(matches) }))
    .filter(({ entries }) => entries.length);
}

const drawing = (entry: LogEntry): Promise<TemplateResult> =>
  import('./graph.js').then(
    ({ beforeAndAfter }) => beforeAndAfter(entry),
    () => html`<p class="muted">The drawing could not be loaded. Reload the page to try again.</p>`,
  );

class LogView extends Part {
  static override properties = { report: { attribute: false }, query: { state: true } };
  declare report: Report;
  declare job: Job;
  declare actions: Actions;
  declare private query: string | undefined;

  #all: Group[] = [];
  #found: Group[] = [];
  #pattern?: RegExp;
  /** How many entries each open group shows. */
  #openGroups = new Map<string, number>();
  readonly #openEntries = new WeakSet<LogEntry>();

  protected override willUpdate(changed: PropertyValues): void {
    if (changed.has('report')) this.#all = groupsOf(this.report);
    if (!changed.has('report') && !changed.has('query')) return;
    this.#pattern = this.query ? patternOf(this.query, this.report) : undefined;
    this.#found = this.#pattern ? matching(this.#all, this.#pattern) : this.#all;
    const opened = this.#pattern ? this.#found.slice(0, OPENED_MATCHES) : [];
    if (changed.has('query')) this.#openGroups = new Map(opened.map(({ key }) => [key, FIRST_PAGE]));
  }

  protected override render(): TemplateResult {
    const count = this.#found.reduce((sum, { entries }) => sum + entries.length, 0);
    const saveJson = (): void => saveText(`${this.job.stem}.log.json`, JSON.stringify(this.report), 'application/json');
    const savePlain = (): void => saveText(`${this.job.stem}.log.txt`, reportToText(this.report), 'text/plain');
    return html`<section class="card log" part="card" aria-label="Log of rewrites">
      <header class="card-head">
        <h2>Log of rewrites</h2>
        <span class="muted" aria-live="polite">
          ${this.query ? plural(count, 'match', 'matches') : plural(count, 'entry', 'entries')}
        </span>
        <div class="row">
          <label class="search">
            ${icon('search')}
            <input
              type="search"
              placeholder="Find a node or op"
              aria-label="Search the log"
              spellcheck="false"
              @input=${(event: Event) => (this.query = (event.target as HTMLInputElement).value.trim())}
            />
          </label>
          <button class="button" aria-label="Save the log as JSON" @click=${saveJson}>${icon('download')}JSON</button>
          <button class="button" aria-label="Save the log as text" @click=${savePlain}>${icon('download')}Text</button>
        </div>
      </header>
      ${repeat(
        this.#found,
        ({ key }) => key,
        (group) => this.#group(group),
      )}
      ${count ? nothing : html`<p class="empty muted">${this.query ? 'No entry matches.' : 'Nothing was rewritten.'}</p>`}
    </section>`;
  }

  #group({ key, rule, title, kind, entries }: Group): TemplateResult {
    const shown = this.#openGroups.get(key) ?? 0;
    const show = (count: number): void => {
      this.#openGroups.set(key, count);
      this.requestUpdate();
    };
    const more = html`<button class="button quiet more" @click=${() => show(shown + NEXT_PAGE)}>
      Show ${formatCount(Math.min(NEXT_PAGE, entries.length - shown))} more
    </button>`;
    return html`<div class="group ${kind}">
      <h3>
        <button class="disclosure" aria-expanded=${shown > 0} @click=${() => show(shown ? 0 : FIRST_PAGE)}>
          ${icon('chevron')}<span class="group-title">${title}</span>
          ${kind === 'applied' ? nothing : html`<span class="tag">${KIND_LABELS[kind]}</span>`}
          <span class="preview" aria-hidden="true">${shown ? nothing : inPageTerms(entries[0]!.message)}</span>
          <span class="count">${formatCount(entries.length)}</span>
        </button>
      </h3>
      ${
        shown
          ? html`<ul>
              ${entries.slice(0, shown).map((entry) => this.#entry(entry))}
            </ul>`
          : nothing
      }
      ${shown && shown < entries.length ? more : nothing}
      ${kind === 'kept' && rule === 'layout' ? this.#channelsFirst() : nothing}
    </div>`;
  }

  #channelsFirst(): TemplateResult {
    const { job, actions, report } = this;
    const offer = (label: string, key: 'inputsAsNchw' | 'outputsAsNchw', ends: TensorInfo[]): unknown => {
      const names = ends.filter(hasChannelsLast).map(({ name }) => name);
      if (!names.length || listOf(job.settings[key]).length) return nothing;
      return html`<button class="button" @click=${() => actions.rerun(job, { ...job.wanted, [key]: names })}>
        ${label}
      </button>`;
    };
    return html`<div class="row offers">
      ${offer('Take inputs as NCHW', 'inputsAsNchw', report.inputs)}${offer('Give outputs as NCHW', 'outputsAsNchw', report.outputs)}
    </div>`;
  }

  #entry(entry: LogEntry): TemplateResult {
    const message = html`<span>${this.#marked(inPageTerms(entry.message))}</span>`;
    const hasNodes = entry.removed.length + entry.added.length > 0;
    if (!hasNodes && !entry.origins.length)
      return html`<li class="entry"><p class="disclosure plain">${message}</p></li>`;
    const isOpen = this.#openEntries.has(entry);
    const toggle = (): void => {
      if (!this.#openEntries.delete(entry)) this.#openEntries.add(entry);
      this.requestUpdate();
    };
    const details = (): TemplateResult =>
      html`<div class="entry-details">
        ${hasNodes ? guard([entry], () => until(drawing(entry), nothing)) : nothing}${this.#origins(entry)}
      </div>`;
    return html`<li class="entry">
      <button class="disclosure" aria-expanded=${isOpen} @click=${toggle}>${icon('chevron')}${message}</button>
      ${isOpen ? details() : nothing}
    </li>`;
  }

  #origins({ origins }: LogEntry): TemplateResult | typeof nothing {
    if (!origins.length) return nothing;
    const isMatch = (origin: string): number => Number(this.#pattern?.test(origin) ?? false);
    const shown = origins.toSorted((a, b) => isMatch(b) - isMatch(a)).slice(0, SHOWN_ORIGINS);
    return html`<p class="origins muted">
      From ${shown.map((origin) => html`<span class="tag mono">${this.#marked(origin)}</span> `)}
      ${origins.length > shown.length ? `and ${formatCount(origins.length - shown.length)} more` : nothing}
    </p>`;
  }

  #marked(text: string): unknown {
    return this.#pattern
      ? text.split(this.#pattern).map((part, at) => (at % 2 ? html`<mark>${part}</mark>` : part))
      : text;
  }
}
customElements.define('pb2onnx-log', LogView);
