import { type Bytes, type ModelFile, readRange } from '../files.js';

export type ArchiveKind = 'gzip' | 'zip' | 'tar';

export const HEAD_SIZE = 512;
const TAR_MAGIC_OFFSET = 257;

export function archiveKind(head: Uint8Array): ArchiveKind | undefined {
  const text = String.fromCharCode(...head.subarray(0, HEAD_SIZE));
  if (text.startsWith('\x1f\x8b\x08')) return 'gzip';
  if (text.startsWith('PK\x03\x04') || text.startsWith('PK\x05\x06')) return 'zip';
  return ['ustar\0', 'ustar  \0'].some((magic) => text.startsWith(magic, TAR_MAGIC_OFFSET)) ? 'tar' : undefined;
}

/** An archive is opened where it comes alone. Among a folder's files it is just another file. */
export function loneArchiveKind(files: ModelFile<Bytes>[]): ArchiveKind | undefined {
  return files.length === 1 ? archiveKind(readRange(files[0]!.data, 0, HEAD_SIZE)) : undefined;
}
