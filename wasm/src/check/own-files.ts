// The user's files, for a reference that reads them itself.
import { loneArchiveKind } from '../archive/sniff.js';
import { memoryBytes, type ModelFile, namedFiles, readRange, type Watcher } from '../files.js';
import type { Report, Source } from '../types.js';
import type { OwnFile } from './references/reference.js';

/** For a browser, where only a worker can read a Blob in pieces. A model that can be checked fits in memory. */
export async function openedInMemory(source: Exclude<Source, string | URL>, watcher: Watcher): Promise<ModelFile[]> {
  const store = async (data: BodyInit) => memoryBytes(new Uint8Array(await new Response(data).arrayBuffer()));
  const files = [];
  for (const { path, data } of namedFiles(source)) files.push({ path, data: await store(data as BodyInit) });
  if (!loneArchiveKind(files)) return files;
  const { unpack } = await import('../archive/unpack.js');
  return unpack(files[0]!, store, { signal: watcher.signal });
}

/** Those that the conversion was read from, in the report's order. */
export function takenFiles(files: ModelFile[], { taken }: Report): OwnFile[] {
  const named = (path: string): ModelFile[] => files.filter((file) => file.path === path);
  return (taken?.files.flatMap(named) ?? files).map(({ path, data }) => ({
    path,
    data: readRange(data, 0, data.size),
  }));
}
