// The check's worker. A module, which the bundler of the page builds with the runtimes in it.
import { ConversionError, messageOf } from '../errors.js';
import type { Problem } from '../types.js';
import { LITE_BINARY } from './formats.js';
import { Runtimes } from './runtimes.js';

export interface Call {
  method: keyof Runtimes;
  parameters: unknown[];
}

export type Reply = { result: unknown } | { problems: Problem[] } | { failure: string } | { nodes: [number, number] };

// Bundlers find a package's file by this very form.
const RUNTIME_FILES = {
  'tfjs-backend-wasm-simd.wasm': new URL(
    '@tensorflow/tfjs-backend-wasm/dist/tfjs-backend-wasm-simd.wasm',
    import.meta.url,
  ).href,
  [LITE_BINARY]: new URL('@litertjs/core/wasm/litert_wasm_compat_internal.wasm', import.meta.url).href,
};

const send = (reply: Reply): void => postMessage(reply);
const runtimes = new Runtimes(RUNTIME_FILES, (...nodes) => send({ nodes }));

addEventListener('message', ({ data: { method, parameters } }: MessageEvent<Call>) => {
  (runtimes[method] as (...all: unknown[]) => Promise<unknown>).apply(runtimes, parameters).then(
    (result) => send({ result }),
    (error) => send(error instanceof ConversionError ? { problems: error.problems } : { failure: messageOf(error) }),
  );
});
