// From any kind of source to files that the core can read.
import fs from 'node:fs';
import { fileURLToPath } from 'node:url';

import { loneArchiveKind } from '../archive/sniff.js';
import { downloadTo } from '../download.js';
import { ConversionError, refusal } from '../errors.js';
import { type Bytes, memoryBytes, type ModelFile, namedFiles, type Watcher } from '../files.js';
import type { NamedFile, Source } from '../types.js';
import type { Disk } from './disk.js';
import { cannotRead } from './errors.js';
import { filesAt, type FoundFile } from './paths.js';

const LARGEST_BLOB_IN_MEMORY = 32 * 1024 * 1024;

function refuseToOverwrite(files: FoundFile[], output: string): void {
  if (!fs.existsSync(output)) return;
  const { dev, ino } = fs.statSync(output);
  // A folder may well hold the result of an earlier run.
  const isSame = ({ name, stats }: FoundFile): boolean =>
    stats.dev === dev && stats.ino === ino && !name.endsWith('.onnx');
  if (files.some(isSame))
    throw refusal('output-is-input', `${output} is a file of the model itself.`, 'Name another output.');
}

async function openPath(path: string, disk: Disk, output?: string): Promise<ModelFile[]> {
  try {
    const found = filesAt(path);
    if (output !== undefined) refuseToOverwrite(found, output);
    const files = [];
    for (const { name, location, stats } of found) {
      // A pipe can be read only once.
      const data = stats.isFIFO() ? await disk.store(fs.createReadStream(location)) : disk.file(location, stats.size);
      files.push({ path: name, data });
    }
    return files;
  } catch (error) {
    throw error instanceof ConversionError ? error : cannotRead((error as NodeJS.ErrnoException).path ?? path, error);
  }
}

// Node cannot read a Blob synchronously.
async function openData(data: NamedFile['data'], disk: Disk): Promise<Bytes> {
  if (ArrayBuffer.isView(data)) return memoryBytes(new Uint8Array(data.buffer, data.byteOffset, data.byteLength));
  if (data instanceof ArrayBuffer) return memoryBytes(new Uint8Array(data));
  return data.size > LARGEST_BLOB_IN_MEMORY ? disk.store(data.stream()) : openData(await data.arrayBuffer(), disk);
}

async function openFiles(source: Source, disk: Disk, watcher: Watcher, output?: string): Promise<ModelFile[]> {
  if (typeof source === 'string' && !/^https?:\/\//i.test(source)) return openPath(source, disk, output);
  if (source instanceof URL && source.protocol === 'file:') return openPath(fileURLToPath(source), disk, output);
  if (typeof source === 'string' || source instanceof URL) return downloadTo(disk.store, source, watcher);
  const files = [];
  for (const { path, data } of namedFiles(source)) files.push({ path, data: await openData(data, disk) });
  return files;
}

/** `output` is the path that will be written, if any. */
export async function openSource(source: Source, disk: Disk, watcher: Watcher, output?: string): Promise<ModelFile[]> {
  watcher.signal?.throwIfAborted();
  const files = await openFiles(source, disk, watcher, output);
  if (!loneArchiveKind(files)) return files;
  const { unpack } = await import('../archive/unpack.js');
  return unpack(files[0]!, disk.store, watcher);
}
