// Conversion in Node, on the calling thread: a worker would take longer to start than most models take to convert.
import fs from 'node:fs';
import path from 'node:path';

import { BlobBuilder } from '../blob-builder.js';
import { BufferedSink } from '../buffered-sink.js';
import { Engine, type Job, type OutputKind } from '../engine.js';
import { type Bytes, streamOf } from '../files.js';
import { optionsForCore } from '../options.js';
import { outputFields } from '../outputs.js';
import type { Conversion, ConvertOptions, Inspection, ReadOptions, Report, Source } from '../types.js';
import { Disk } from './disk.js';
import { openSource } from './input.js';
import { PendingFile } from './output.js';

let loaded: Engine | undefined;

export function loadEngine(): Engine {
  return (loaded ??= new Engine(
    new WebAssembly.Module(fs.readFileSync(new URL('./pb2onnx.wasm', import.meta.url))),
    async () => (await import('../hdf5/start.js')).startHdf5(),
  ));
}

async function withJob<Result>(
  source: Source,
  options: ConvertOptions,
  work: (job: Job<Bytes>, disk: Disk) => Promise<Result>,
): Promise<Result> {
  const { onProgress, signal, output } = options;
  const forCore = optionsForCore(options);
  const disk = new Disk();
  try {
    const files = await openSource(source, disk, options, typeof output === 'string' ? output : undefined);
    return await work({ files, options: forCore, onProgress, signal }, disk);
  } finally {
    disk.close();
  }
}

async function runCore(
  job: Job<Bytes>,
  open: (kind: OutputKind, name: string) => (piece: Uint8Array) => void,
): Promise<Report> {
  const sinks: BufferedSink[] = [];
  const json = await loadEngine().convert({
    ...job,
    open: (kind, name) => sinks[sinks.push(new BufferedSink(open(kind, name))) - 1]!,
  });
  for (const sink of sinks) sink.flush();
  return JSON.parse(json) as Report;
}

/** Gives the files to write beside the model, by their paths. They are committed with it, or not at all. */
export type Attachments = (report: Report) => Record<string, string>;

export function convertToFile(
  source: Source,
  options: ConvertOptions,
  output: string,
  attachments?: Attachments,
): Promise<Report> {
  const externalDataName = options.externalDataName ?? `${path.basename(output)}.data`;
  return withJob(source, { ...options, externalDataName, output }, async (job) => {
    const files: PendingFile[] = [];
    const create = (name: string): ((piece: Uint8Array) => void) => {
      const file = new PendingFile(name);
      files.push(file);
      return (piece) => file.write(piece);
    };
    try {
      const report = await runCore(job, (kind, name) =>
        create(kind === 'model' ? output : path.join(path.dirname(output), path.basename(name))),
      );
      for (const [name, text] of Object.entries(attachments?.(report) ?? {})) create(name)(Buffer.from(text));
      for (const file of files) file.close();
      // An abort that came while the core held the thread is only heard now.
      if (job.signal) await new Promise(setImmediate).then(() => new Promise(setImmediate));
      job.signal?.throwIfAborted();
      for (const file of files) file.commit();
      return report;
    } finally {
      for (const file of files) file.discard();
    }
  });
}

export async function convert(source: Source, options: ConvertOptions = {}): Promise<Conversion> {
  const { output, signal } = options;
  if (typeof output === 'string') return { report: await convertToFile(source, options, output) };
  return withJob(source, options, async (job, disk) => {
    // The core cannot wait for a stream, so a model that is bound for one goes to disk first.
    const spooled = disk.mark();
    const blobs: { kind: OutputKind; name: string; builder: BlobBuilder }[] = [];
    const report = await runCore(job, (kind, name) => {
      if (output && kind === 'model') return (piece) => disk.append(piece);
      const builder = new BlobBuilder();
      blobs.push({ kind, name, builder });
      return (piece) => builder.add(piece.slice());
    });
    if (output) await streamOf(spooled()).pipeTo(output, { signal });
    const outputs = blobs.map(async ({ kind, name, builder }) => ({ kind, name, data: await builder.finish() }));
    return { ...outputFields(await Promise.all(outputs)), report };
  });
}

export function inspect(source: Source, options: ReadOptions = {}): Promise<Inspection> {
  return withJob(source, options, async (job) => JSON.parse(await loadEngine().inspect(job)) as Inspection);
}

/** TensorFlow's own graph, for the check. */
export function reference(source: Source, options: ConvertOptions): Promise<{ json: string; weights: Blob }> {
  return withJob(source, options, async (job) => {
    const builder = new BlobBuilder();
    const sink = new BufferedSink((piece) => builder.add(piece.slice()));
    const json = await loadEngine().reference({ ...job, open: () => sink });
    sink.flush();
    return { json, weights: await builder.finish() };
  });
}
