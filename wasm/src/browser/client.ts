// The page's side of the worker. One is kept warm between tasks; tasks at the same time get one each.
import { readsModel } from '../actions.js';
import { ConversionError } from '../errors.js';
import type { ModelFile, Watcher } from '../files.js';
import { cannotStart, fetchAsset } from './assets.js';
import type { Answer, FromWorker, Result, Task, ToWorker } from './protocol.js';

interface Converter {
  worker: Worker;
  /** Rejects when the worker cannot start or has died. */
  failure: Promise<never>;
  started: Promise<void>;
}

let wasm: Promise<ArrayBuffer> | undefined;
let idle: Converter | undefined;

// A tar or gzip archive is unpacked once, however often it is converted.
const unpacked = new WeakMap<Blob, ModelFile<Blob>[]>();

// A worker's script must have the page's origin, but it may import one that has another.
function startWorker(): Worker {
  const script = new URL('./pb2onnx-worker.js', import.meta.url);
  if (script.protocol === 'blob:' || script.origin === self.origin) return new Worker(script);
  const loader = new Blob([`importScripts(${JSON.stringify(script.href)})`], { type: 'text/javascript' });
  return new Worker(URL.createObjectURL(loader));
}

function startConverter(): Converter {
  const worker = startWorker();
  // Bundlers find the assets by this form.
  wasm ??= fetchAsset(new URL('./pb2onnx.wasm', import.meta.url));
  const allFormats = new URL('./pb2onnx-all-formats.wasm', import.meta.url).href;
  const hdf5 = new URL('./pb2onnx-hdf5.js', import.meta.url).href;
  const started = wasm.then((bytes) => worker.postMessage({ wasm: bytes, allFormats, hdf5 } satisfies ToWorker));
  const failure = new Promise<never>((_, reject) => {
    const fail = (cause: unknown): void => {
      wasm = undefined;
      if (idle?.worker === worker) idle = undefined;
      worker.terminate();
      reject(cannotStart(cause));
    };
    started.catch(fail);
    worker.addEventListener('error', (event) => fail(event.message || 'its worker did not load'));
  });
  failure.catch(() => {}); // an idle worker's failure has nobody to tell
  return { worker, failure, started: started.catch(() => failure) };
}

function takeConverter(): Converter {
  try {
    return idle ?? startConverter();
  } catch (error) {
    throw cannotStart(error);
  } finally {
    idle = undefined;
  }
}

export async function warmUp(): Promise<void> {
  idle = takeConverter();
  await idle.started;
}

function answerTo(worker: Worker, task: Task, { onProgress, signal }: Watcher, done: AbortSignal): Promise<Answer> {
  const archive = readsModel(task.action) && task.files.length === 1 ? task.files[0]!.data : undefined;
  return new Promise((resolve) => {
    const receive = ({ data }: MessageEvent<FromWorker>): void => {
      if ('unpacked' in data) unpacked.set(archive!, data.unpacked);
      else if (!('progress' in data)) resolve(data);
      else if (!signal?.aborted) onProgress?.(data.progress);
    };
    worker.addEventListener('message', receive, { signal: done });
    worker.postMessage({
      task: { ...task, files: (archive && unpacked.get(archive)) ?? task.files },
    } satisfies ToWorker);
  });
}

/** The core cannot be interrupted, so cancelling ends the worker. */
export async function runInWorker(task: Task, watcher: Watcher): Promise<Result> {
  watcher.signal?.throwIfAborted();
  const converter = takeConverter();
  const done = new AbortController();
  const cancelled = new Promise<undefined>((resolve) => {
    watcher.signal?.addEventListener('abort', () => resolve(undefined), { signal: done.signal });
  });
  let answer: Answer | undefined;
  try {
    const answered = converter.started.then(() => answerTo(converter.worker, task, watcher, done.signal));
    answer = await Promise.race([answered, cancelled, converter.failure]);
  } finally {
    done.abort();
    // Ending a worker is the surest way to free its memory.
    const exhausted = answer && 'problems' in answer && /^out-of-|^internal-/.test(answer.problems[0]!.code);
    if (answer && !exhausted && !idle) idle = converter;
    else converter.worker.terminate();
  }
  if (!answer) throw watcher.signal?.reason;
  if ('problems' in answer) throw new ConversionError(answer.problems);
  return answer.result;
}
