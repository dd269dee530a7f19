// `pb2onnx/check` in a browser. node.ts is the same in Node, and this file's types describe both.
import { perform } from '../browser/perform.js';
import { download } from '../download.js';
import { ConversionError, refusal } from '../errors.js';
import { convert } from '../index.js';
import type { Conversion, Source } from '../types.js';
import { checkOn, type Platform } from './check.js';
import { missingRuntimes } from './failures.js';
import type { ReferenceName } from './formats.js';
import { openedInMemory, takenFiles } from './own-files.js';
import type { Runtimes } from './runtimes.js';
import type { CheckOptions, CheckResult } from './types.js';
import type { Call, Reply } from './worker.js';

export type * from './types.js';

// Bundlers find a worker by this very form. A script from another origin may only be imported by one.
function startWorker(): Worker {
  if (new URL(import.meta.url).origin === self.origin) {
    return new Worker(new URL('./pb2onnx-check-worker.js', import.meta.url), { type: 'module' });
  }
  const script = new URL('./pb2onnx-check-worker.js', import.meta.url);
  const loader = new Blob([`import ${JSON.stringify(script.href)};`], { type: 'text/javascript' });
  return new Worker(URL.createObjectURL(loader), { type: 'module' });
}

/** The runtimes cannot be interrupted, so cancelling ends their worker. */
async function runtimesIn(worker: Worker, name: ReferenceName, options: CheckOptions): Promise<Runtimes> {
  const { signal, runtimeWasm, onNodes } = options;
  const ended = new Promise<never>((_, reject) => {
    signal?.addEventListener('abort', () => reject(signal.reason as Error));
    worker.addEventListener('error', ({ message }) => {
      reject(
        message
          ? refusal('too-large', `The runtimes stopped: ${message}.`)
          : missingRuntimes(name, 'their script is not there'),
      );
    });
  });
  ended.catch(() => {}); // each call reports it
  const call = (message: Call): Promise<unknown> =>
    new Promise((resolve, reject) => {
      worker.onmessage = ({ data }: MessageEvent<Reply>) => {
        if ('nodes' in data) onNodes?.(...data.nodes);
        else if ('result' in data) resolve(data.result);
        else reject('problems' in data ? new ConversionError(data.problems) : new Error(data.failure));
      };
      worker.postMessage(message);
    });
  const methods = ['load', 'openReference', 'runReference', 'loadOnnx', 'runOnnx'] as const;
  const calls = methods.map((method) => [
    method,
    (...parameters: unknown[]) => Promise.race([ended, call({ method, parameters })]),
  ]);
  const runtimes = Object.fromEntries(calls) as Runtimes;
  await runtimes.load(name, runtimeWasm && String(runtimeWasm));
  return runtimes;
}

/**
 * Runs the original model on its format's reference, such as TensorFlow.js, and its conversion on ONNX Runtime Web, with the same inputs, and compares.
 * Only a conversion that was stored or copied needs its options again.
 */
export async function check(source: Source, conversion: Conversion, options: CheckOptions = {}): Promise<CheckResult> {
  options.signal?.throwIfAborted();
  const files = typeof source === 'string' || source instanceof URL ? await download(source, options) : source;
  let worker: Worker | undefined;
  const platform: Platform = {
    convert: (chosen) => convert(files, chosen),
    reference: async (chosen) => {
      const { json, outputs } = await perform('reference', files, chosen);
      return { json, weights: outputs[0]!.data };
    },
    files: async () => takenFiles(await openedInMemory(files, options), conversion.report),
    runtimes: (name) => runtimesIn((worker = startWorker()), name, options),
  };
  try {
    return await checkOn(platform, conversion, options);
  } finally {
    worker?.terminate();
  }
}
