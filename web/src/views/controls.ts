// Small controls that several views use.
import { html, nothing, type TemplateResult } from 'lit';
import type { Progress, Stage } from 'pb2onnx';
import { formatBytes } from '../format.js';
import { STALL_SECONDS, type Download } from '../job.js';
import { icon } from './icons.js';
import { Part } from './view.js';

export function saveAs(name: string, address: string): void {
  Object.assign(document.createElement('a'), { download: name, href: address }).click();
}

export function saveBlob(name: string, data: Blob): void {
  const address = URL.createObjectURL(data);
  saveAs(name, address);
  setTimeout(() => URL.revokeObjectURL(address), 60_000);
}

export const saveText = (name: string, text: string, type: string): void => saveBlob(name, new Blob([text], { type }));

/** The second click of a double click may meet what the first has brought about. */
function onlyOnce(event: MouseEvent): void {
  if (event.detail > 1) event.preventDefault();
}

export const downloadLink = ({ name, address }: Download): TemplateResult =>
  html`<a class="button primary large" part="button" href=${address} download=${name} @click=${onlyOnce}>
    ${icon('download')}Download ONNX
  </a>`;

export function companionLinks(companions: Download[]): TemplateResult | typeof nothing {
  if (!companions.length) return nothing;
  const link = ({ name, address, data }: Download): TemplateResult =>
    html`<a class="button" href=${address} download=${name}>
      ${icon('download')}<span class="mono">${name}</span><span class="muted">${formatBytes(data.size)}</span>
    </a>`;
  return html`<div class="companions">
    <p>The model needs ${companions.length > 1 ? 'these files' : 'this file'} too, in the same folder.</p>
    ${companions.map(link)}
  </div>`;
}

const STAGES: Record<Stage, string> = {
  download: 'Downloading',
  unpack: 'Unpacking',
  read: 'Reading the graph',
  translate: 'Translating ops',
  rewrite: 'Rewriting',
  check: 'Checking the model',
  write: 'Writing',
};

export const stageText = (progress: Progress | 'waiting'): string =>
  progress === 'waiting' ? 'Waiting its turn' : STAGES[progress.stage];

export function progressText(progress: Progress | 'waiting'): string {
  if (progress === 'waiting' || !progress.done) return `${stageText(progress)}…`;
  const total = progress.total ? ` of ${formatBytes(progress.total)}` : '';
  return `${stageText(progress)}: ${formatBytes(progress.done)}${total}`;
}

export const STALLED_TEXT = `Nothing has come for ${STALL_SECONDS} seconds.`;

export const progressBar = (progress: Progress | 'waiting'): TemplateResult =>
  html`<progress
    aria-label=${stageText(progress)}
    value=${progress !== 'waiting' && progress.total ? progress.done / progress.total : nothing}
  ></progress>`;

/** Copies a text, which may still be in the making, and says whether that worked. */
class CopyButton extends Part {
  static override properties = { label: {}, result: { state: true } };
  declare label: string;
  declare text: () => string | Promise<string>;
  declare private result?: 'Copied' | 'Select the text to copy it';

  async #copy(): Promise<void> {
    // The write must begin during the click, so the clipboard is handed a promise.
    const blob = Promise.resolve(this.text()).then((text) => new Blob([text], { type: 'text/plain' }));
    try {
      await navigator.clipboard.write([new ClipboardItem({ 'text/plain': blob })]);
      this.result = 'Copied';
    } catch {
      this.result = 'Select the text to copy it';
    }
    setTimeout(() => (this.result = undefined), 2500);
  }

  protected override render(): TemplateResult {
    return html`<button type="button" class="button" aria-live="polite" @click=${() => this.#copy()}>
      ${icon(this.result === 'Copied' ? 'check' : 'copy')}${this.result ?? this.label}
    </button>`;
  }
}
customElements.define('pb2onnx-copy', CopyButton);

export const copyButton = (label: string, text: CopyButton['text']): TemplateResult =>
  html`<pb2onnx-copy .label=${label} .text=${text}></pb2onnx-copy>`;

export const codeBlock = (title: string, text: string): TemplateResult =>
  html`<figure class="code">
    <figcaption><span>${title}</span>${copyButton('Copy', () => text)}</figcaption>
    <pre tabindex="0" role="group" aria-label=${title}>${text}</pre>
  </figure>`;

export const commandBlock = (title: string, command: string): TemplateResult =>
  html`${codeBlock(title, command)}
  ${SINGLE_FILE ? html`<p class="muted">It needs pb2onnx.tgz, from the site that this page was saved from.</p>` : nothing}`;
