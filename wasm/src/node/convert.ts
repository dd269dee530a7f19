// The API in Node. The core runs on a worker thread, so the caller's stays free and can cancel at any time.
import type { Action } from '../actions.js';
import { BlobBuilder, storeInBlob } from '../blob-builder.js';
import type { OutputKind } from '../engine.js';
import { refusal } from '../errors.js';
import { namedFiles, piecesOf, streamOf, type Watcher } from '../files.js';
import { foundModels } from '../found.js';
import { optionsForCore } from '../options.js';
import { remember } from '../origins.js';
import { type Output, outputFields } from '../outputs.js';
import type { Conversion, ConvertOptions, FoundModels, Inspection, NamedFile, Report, Source } from '../types.js';
import { extentBytes, Scratch } from './disk.js';
import { downloadFiles, openSource } from './input.js';
import { writeToStream } from './streams.js';
import type { TaskEvent } from './task.js';
import { convertToFile } from './to-file.js';
import { runInWorker } from './workers.js';

type Stream = Exclude<ConvertOptions['output'], string | undefined>;

async function perform(
  action: Action,
  source: Source,
  options: ConvertOptions,
  stream?: Stream,
): Promise<{ json: string; outputs: Output[] }> {
  const { onProgress, signal } = options;
  const forCore = optionsForCore(options);
  const scratch = new Scratch();
  const made = new Map<string, { kind: OutputKind; name: string; builder: BlobBuilder }>();
  const onEvent = (event: TaskEvent): void => {
    if ('progress' in event && !signal?.aborted) onProgress?.(event.progress);
    if (!('piece' in event)) return;
    const { kind, name, piece } = event;
    if (!made.has(kind + name)) made.set(kind + name, { kind, name, builder: new BlobBuilder() });
    made.get(kind + name)!.builder.add(piece);
  };
  try {
    const opened = await openSource(source, scratch, options, runInWorker);
    // The core cannot wait for a stream, so a model that is bound for one goes to disk first.
    const spooled = stream && scratch.mark();
    const output = stream && { descriptor: scratch.descriptor, isAlone: false };
    const { json } = await runInWorker({ action, source: opened, options: forCore, output }, onEvent, signal);
    if (stream) await writeToStream(stream, extentBytes(spooled!()), signal);
    const outputs = [];
    for (const { kind, name, builder } of made.values()) outputs.push({ kind, name, data: await builder.finish() });
    signal?.throwIfAborted();
    return { json, outputs };
  } finally {
    scratch.close();
  }
}

export async function convert(source: Source, options: ConvertOptions = {}): Promise<Conversion> {
  const { output } = options;
  if (typeof output === 'string' && output !== '')
    return { report: (await convertToFile(source, options, { model: output }, runInWorker)).report };
  const stream = output ?? undefined;
  if (stream !== undefined && (typeof stream !== 'object' || !('getWriter' in stream || 'write' in stream)))
    throw refusal('invalid-option', 'The option "output" must be a path or a writable stream.');
  // A file's stream may fail to open while the core runs. Writing to it tells of that.
  if (stream && 'write' in stream) stream.once('error', () => {});
  const { json, outputs } = await perform('convert', source, options, stream);
  return { ...outputFields(outputs), report: remember(JSON.parse(json) as Report, options) };
}

export async function inspect(source: Source, options: ConvertOptions = {}): Promise<Inspection> {
  return JSON.parse((await perform('inspect', source, options)).json) as Inspection;
}

export async function findModels(files: Iterable<File | NamedFile>, { signal }: Watcher = {}): Promise<FoundModels> {
  const named = namedFiles(files);
  return foundModels((await perform('findModels', named, { signal })).json, named);
}

export async function download(url: string | URL, watcher: Watcher = {}): Promise<NamedFile[]> {
  const scratch = new Scratch();
  try {
    const files = [];
    for (const { path, data } of await downloadFiles(url, scratch, watcher, runInWorker))
      files.push({ path, data: await storeInBlob(streamOf(piecesOf(extentBytes(data)))) });
    return files;
  } finally {
    scratch.close();
  }
}

export async function preload(): Promise<void> {
  await perform('findModels', [], {});
}

/** TensorFlow's own graph, for the check. */
export async function reference(source: Source, options: ConvertOptions): Promise<{ json: string; weights: Blob }> {
  const { json, outputs } = await perform('reference', source, options);
  return { json, weights: outputs[0]?.data ?? new Blob() };
}
