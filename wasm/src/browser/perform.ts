// From any kind of source to a task for the worker.
import { download } from '../download.js';
import { namedFiles } from '../files.js';
import { optionsForCore } from '../options.js';
import type { ConvertOptions, Source } from '../types.js';
import { runInWorker } from './client.js';
import type { Result, Task } from './protocol.js';

export async function perform(action: Task['action'], source: Source, options: ConvertOptions): Promise<Result> {
  const forCore = optionsForCore(options);
  const isAddress = typeof source === 'string' || source instanceof URL;
  const files = (isAddress ? await download(source, options) : namedFiles(source)).map(({ path, data }) => ({
    path,
    data: data instanceof Blob ? data : new Blob([data as BlobPart]),
  }));
  return runInWorker({ action, files, options: forCore }, options);
}
