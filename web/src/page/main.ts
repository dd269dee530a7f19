// The page: the converter element, and what only a whole page can do.
import { version } from 'pb2onnx';
import '../element.js';
import type { ConverterElement } from '../element.js';
import { carriesFiles } from '../intake.js';
import { serveParent } from './frame.js';
import { offerSingleFile, workOffline } from './offline.js';
import { offerSamples } from './samples.js';

function part<T extends HTMLElement>(selector: string): T {
  const element = document.querySelector<T>(selector);
  if (!element) throw new Error(`The page has no ${selector}.`);
  return element;
}

/** From here on the browser itself refuses any request to another site. A policy can be narrowed, never widened. */
function forbidOtherSites(): void {
  const policy = { httpEquiv: 'Content-Security-Policy', content: "connect-src 'self' blob: data:" };
  document.head.append(Object.assign(document.createElement('meta'), policy));
}

/** A file dropped beside the converter would otherwise replace the page. */
function takeDropsAnywhere(converter: ConverterElement): void {
  for (const type of ['dragover', 'dragleave', 'drop'] as const) {
    document.addEventListener(type, (event) => {
      if (event.composedPath().includes(converter) || !carriesFiles(event)) return;
      event.preventDefault();
      converter.dispatchEvent(new DragEvent(type, { dataTransfer: event.dataTransfer }));
    });
  }
}

/** A link is converted by a page of its own, which may reach other sites. */
function takeLinks(form: HTMLFormElement, options: string | null): void {
  if (options)
    form.append(Object.assign(document.createElement('input'), { type: 'hidden', name: 'options', value: options }));
  // Leaving this one would lose its results.
  document.addEventListener('pb2onnx-converted', () => (form.target = '_blank'));
}

const converter = part<ConverterElement>('pb2onnx-converter');
const parameters = new URLSearchParams(location.search);
const address = SINGLE_FILE ? null : parameters.get('url');

if (!address) forbidOtherSites();
converter.options = parameters.get('options');
converter.src = address;
part('#version').textContent = version;
offerSamples(part('#samples'), converter);
takeDropsAnywhere(converter);
takeLinks(part('#address'), converter.options);
if (window.parent !== window) {
  document.documentElement.classList.add('framed');
  serveParent(converter);
}
if (SINGLE_FILE) {
  for (const element of document.querySelectorAll('[data-hosted]')) element.remove();
  part<HTMLAnchorElement>('#licences').download = 'licences.txt';
} else {
  offerSingleFile(part('#single-file'), part('#unsaved'));
  // Without a service worker, as on plain http, the page works all the same while it is online.
  workOffline(part('#offline'), part('#update')).catch(() => {});
}
