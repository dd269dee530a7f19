// In an iframe: takes a model from the parent by postMessage, and answers the origin that asked and no other.
import type { NamedFile, Source } from 'pb2onnx';
import type { ConverterElement } from '../element.js';
import { problemsOf, type Job, type Outcome } from '../job.js';
import { invalidOption, settingsFrom } from '../settings.js';

interface Request {
  type?: unknown;
  id?: unknown;
  source?: unknown;
  options?: unknown;
}

const isBytes = (value: unknown): value is Blob | ArrayBuffer | Uint8Array =>
  value instanceof Blob || value instanceof ArrayBuffer || value instanceof Uint8Array;

const isFile = (value: Partial<NamedFile> | null): boolean =>
  value instanceof File || (typeof value?.path === 'string' && isBytes(value.data));

/** Never an address: any site could then read, through this frame, the models that only this origin may. */
function sourceFrom(value: unknown): Source {
  if (isBytes(value)) return value;
  if (Array.isArray(value) && value.every(isFile)) return value as NamedFile[];
  throw invalidOption('The source must be a File, a Blob, bytes, or a list of files.');
}

export function serveParent(converter: ConverterElement): void {
  let lastTurn = Promise.resolve();

  async function answer({ id, source, options = {} }: Request, origin: string): Promise<void> {
    const reply = (kind: string, content: object): void =>
      window.parent.postMessage({ type: `pb2onnx-${kind}`, id, ...content }, origin);
    let told: Outcome | undefined;
    // The user may mend a refused model, or choose other options, long after the first answer.
    const watcher = ({ progress, outcome, isStalled }: Job): void => {
      if (typeof progress === 'object' && !isStalled) reply('progress', progress);
      if (progress || outcome === told || outcome?.kind === 'cancelled') return;
      told = outcome;
      if (outcome?.kind === 'converted') reply('converted', outcome.conversion);
      else reply('refused', { problems: outcome?.problems });
    };
    try {
      await converter.convertWatched(sourceFrom(source), settingsFrom(options), watcher);
    } catch (error) {
      if (!told) reply('refused', { problems: problemsOf(error) });
    }
  }

  window.addEventListener('message', ({ data, origin, source }: MessageEvent<Request | null>) => {
    // An opaque origin cannot be named as the only receiver.
    if (source !== window.parent || origin === 'null' || data?.type !== 'pb2onnx-convert') return;
    lastTurn = lastTurn.then(() => answer(data, origin));
  });
}
