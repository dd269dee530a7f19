// The list of models, where there is more to reach than the one that is shown.
import { html, nothing, type TemplateResult } from 'lit';
import { repeat } from 'lit/directives/repeat.js';
import type { Download, Job } from '../job.js';
import { saveAs, saveBlob } from './controls.js';
import { icon } from './icons.js';
import { badge, stateOf } from './job.js';
import { Part, type Actions } from './view.js';

const filesOf = ({ outcome }: Job): Download[] =>
  outcome?.kind === 'converted' ? [outcome.onnx, ...outcome.companions] : [];

class QueueView extends Part {
  static override properties = { jobs: { attribute: false }, note: { state: true } };
  declare jobs: Job[];
  declare shown: Job | undefined;
  declare actions: Actions;
  declare private note?: string;

  protected override render(): TemplateResult {
    const results = this.jobs.map(filesOf).filter((files) => files.length);
    const all = html`<button class="button quiet" @click=${() => this.#saveZip('models.zip', results)}>
      ${icon('download')}Download all
    </button>`;
    return html`<nav class="row queue" aria-label="Models">
      ${repeat(
        this.jobs,
        (job) => job,
        (job) => this.#item(job),
      )}
      ${results.length > 1 ? all : nothing}
      <span class="muted" role="status">${this.note}</span>
    </nav>`;
  }

  #item(job: Job): TemplateResult {
    const files = filesOf(job);
    const save = (): unknown =>
      files.length > 1 ? this.#saveZip(`${job.stem}.zip`, [files]) : saveAs(files[0]!.name, files[0]!.address);
    const small = (label: string, name: 'download' | 'close', act: () => unknown): TemplateResult =>
      html`<button class="button quiet" aria-label="${label} ${job.stem}" title=${label} @click=${act}>
        ${icon(name)}
      </button>`;
    return html`<div class="item">
      <button class="button quiet" aria-current=${job === this.shown} @click=${() => this.actions.show(job)}>
        ${badge(job)}${job.stem}<span class="unseen">, ${stateOf(job)}</span>
      </button>
      ${files.length ? small('Download', 'download', save) : nothing}
      ${small('Remove', 'close', () => this.actions.remove(job))}
    </div>`;
  }

  async #saveZip(name: string, results: Download[][]): Promise<void> {
    this.note = 'Packing…';
    try {
      const { zipOf } = await import('../save-all.js');
      saveBlob(name, await zipOf(results));
      this.note = undefined;
    } catch {
      this.note = 'The zip could not be made. Open each model, and download its files there.';
    }
  }
}
customElements.define('pb2onnx-queue', QueueView);
