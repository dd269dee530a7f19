// The check's worker. A module, which the bundler of the page builds with the two runtimes in it.
import { messageOf } from '../errors.js';
import { Runtimes } from './runtimes.js';

export interface Call {
  method: keyof Runtimes;
  parameters: unknown[];
}

export type Reply = { result: unknown } | { failure: string };

const runtimes = new Runtimes();

addEventListener('message', ({ data: { method, parameters } }: MessageEvent<Call>) => {
  (runtimes[method] as (...all: unknown[]) => Promise<unknown>).apply(runtimes, parameters).then(
    (result) => postMessage({ result } satisfies Reply),
    (error) => postMessage({ failure: messageOf(error) } satisfies Reply),
  );
});
