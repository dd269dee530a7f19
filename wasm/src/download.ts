// Downloading in a browser.
import { storeInBlob } from './blob-builder.js';
import { runInWorker, warmUp } from './browser/client.js';
import { downloadTo } from './fetching.js';
import type { Ask } from './gather.js';
import type { NamedFile, ReadOptions } from './types.js';

/** Downloads a model once, with the files that belong to it, for several calls of `convert` and `inspect`. */
export function download(
  url: string | URL,
  options: Pick<ReadOptions, 'onProgress' | 'signal'> = {},
): Promise<NamedFile[]> {
  // Starts the worker during the download. The first question to it reports any failure.
  warmUp().catch(() => {});
  const ask: Ask<Blob> = async (files, forCore) =>
    (await runInWorker({ action: 'wanted', files, options: forCore }, { signal: options.signal })).json;
  return downloadTo(storeInBlob, ask, url, options);
}
