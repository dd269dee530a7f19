// The user's files, for a reference that reads them itself.
import CRC32 from 'crc-32';

import { needsUnpacking } from '../archive/sniff.js';
import { type Bytes, memoryBytes, type ModelFile, namedFiles, readRange, type Watcher } from '../files.js';
import type { Report, Source } from '../types.js';
import type { OwnFile } from './references/reference.js';

function joined(pieces: Iterable<Uint8Array>, size: number): Bytes {
  const bytes = new Uint8Array(size);
  let at = 0;
  for (const piece of pieces) bytes.set(piece, (at += piece.length) - piece.length);
  return memoryBytes(bytes);
}

/** For a browser, where only a worker can read a Blob in pieces. A model that can be checked fits in memory. */
export async function openedInMemory(source: Exclude<Source, string | URL>, watcher: Watcher): Promise<ModelFile[]> {
  const store = async (data: BodyInit) => memoryBytes(new Uint8Array(await new Response(data).arrayBuffer()));
  const files = [];
  for (const { path, data } of namedFiles(source)) files.push({ path, data: await store(data as BodyInit) });
  if (!needsUnpacking(files)) return files;
  const { unpack } = await import('../archive/unpack.js');
  return unpack(files, { store, storeNow: joined, crc32: CRC32.buf }, { signal: watcher.signal });
}

/** Those that the conversion was read from, in the report's order. */
export function takenFiles(files: ModelFile[], { taken }: Report): OwnFile[] {
  const named = (path: string): ModelFile[] => files.filter((file) => file.path === path);
  return (taken?.files.flatMap(named) ?? files).map(({ path, data }) => ({
    path,
    data: readRange(data, 0, data.size),
  }));
}
