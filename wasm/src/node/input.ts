// From any kind of source to one that a task can read on any thread. All that may keep a reader waiting happens here.
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

import { ConversionError } from '../errors.js';
import { type ModelFile, namedFiles, type Watcher } from '../files.js';
import type { NamedFile, Source } from '../types.js';
import type { Extent, Scratch } from './disk.js';
import { cannotRead } from './errors.js';
import type { HeldSource } from './reading.js';
import { untilAborted } from './streams.js';
import type { Runner } from './task.js';

const LARGEST_BLOB_IN_MEMORY = 32 * 1024 * 1024;

// A pipe can be read only once.
async function openPath(given: string, scratch: Scratch, signal?: AbortSignal): Promise<HeldSource> {
  if (!fs.existsSync(given) || !fs.statSync(given).isFIFO()) return given;
  try {
    const data = await untilAborted(scratch.store(fs.createReadStream(given, { signal })), signal);
    return [{ path: path.basename(given), data }];
  } catch (error) {
    signal?.throwIfAborted();
    throw error instanceof ConversionError ? error : cannotRead(given, error);
  }
}

/** Bytes are copied, since the task takes them to its thread. Node cannot read a Blob synchronously. */
async function openData(data: NamedFile['data'], scratch: Scratch): Promise<Uint8Array | Extent> {
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength).slice();
  if (data instanceof ArrayBuffer) return new Uint8Array(data.slice(0));
  return data.size > LARGEST_BLOB_IN_MEMORY ? scratch.store(data.stream()) : new Uint8Array(await data.arrayBuffer());
}

export async function downloadFiles(
  address: string | URL,
  scratch: Scratch,
  watcher: Watcher,
  run: Runner,
): Promise<ModelFile<Extent>[]> {
  const { downloadTo } = await import('../fetching.js');
  const ask = async (source: ModelFile<Extent>[], options: string): Promise<string> =>
    (await run({ action: 'wanted', source, options }, () => {}, watcher.signal)).json;
  return downloadTo(scratch.store, ask, address, watcher);
}

export async function openSource(source: Source, scratch: Scratch, watcher: Watcher, run: Runner): Promise<HeldSource> {
  const { signal } = watcher;
  signal?.throwIfAborted();
  if (typeof source === 'string' && !/^https?:\/\//i.test(source)) return openPath(source, scratch, signal);
  if (source instanceof URL && source.protocol === 'file:') return openPath(fileURLToPath(source), scratch, signal);
  if (typeof source === 'string' || source instanceof URL) return downloadFiles(source, scratch, watcher, run);
  const files = [];
  for (const { path, data } of namedFiles(source)) files.push({ path, data: await openData(data, scratch) });
  return files;
}
