// In an iframe: takes a model from the parent by postMessage, and answers the origin that asked and no other.
import type { NamedFile, Progress, Source } from 'pb2onnx';
import type { ConverterElement } from '../element.js';
import { problemsOf } from '../job.js';
import { settingsFrom } from '../settings.js';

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
  throw new TypeError('The source must be a File, a Blob, bytes, or a list of files.');
}

export function serveParent(converter: ConverterElement): void {
  let lastTurn = Promise.resolve();

  async function answer({ id, source, options = {} }: Request, origin: string): Promise<void> {
    const reply = (kind: string, content: object): void =>
      window.parent.postMessage({ type: `pb2onnx-${kind}`, id, ...content }, origin);
    const onProgress = (event: Event): void => {
      const { stage, done, total } = (event as CustomEvent<Progress>).detail;
      reply('progress', { stage, done, total });
    };
    converter.addEventListener('pb2onnx-progress', onProgress);
    try {
      reply('converted', await converter.convert(sourceFrom(source), settingsFrom(options)));
    } catch (error) {
      reply('refused', { problems: problemsOf(error) });
    } finally {
      converter.removeEventListener('pb2onnx-progress', onProgress);
    }
  }

  window.addEventListener('message', ({ data, origin, source }: MessageEvent<Request | null>) => {
    // An opaque origin cannot be named as the only receiver.
    if (source !== window.parent || origin === 'null' || data?.type !== 'pb2onnx-convert') return;
    lastTurn = lastTurn.then(() => answer(data, origin));
  });
}
