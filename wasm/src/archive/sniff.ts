import { type Bytes, type ModelFile, readRange } from '../files.js';

export type ArchiveKind = 'gzip' | 'zip' | 'tar';

export const HEAD_SIZE = 512;
const ZIP_END_SIZE = 22;
const TAR_MAGIC_OFFSET = 257;
const TAR_CHECKSUM = { start: 148, end: 156 };

// The V7 format has no magic. Its header holds the sum of its own bytes, with blanks in the place of that sum.
function isOldTar(head: Uint8Array, text: string): boolean {
  const { start, end } = TAR_CHECKSUM;
  const sum = head.subarray(0, HEAD_SIZE).reduce((total, byte, i) => total + (i >= start && i < end ? 32 : byte), 0);
  return head.length >= HEAD_SIZE && Number.parseInt(text.slice(start, end), 8) === sum;
}

/** By the start alone, so that a TensorFlow Lite file with a zip of labels after it stays whole. */
export function archiveKind(head: Uint8Array): ArchiveKind | undefined {
  const text = String.fromCharCode(...head.subarray(0, HEAD_SIZE));
  if (text.startsWith('\x1f\x8b\x08')) return 'gzip';
  // MediaPipe puts two bytes before its bundles.
  if (['PK\x03\x04', 'PK\x05\x06', '\0\0PK\x03\x04'].some((magic) => text.startsWith(magic))) return 'zip';
  const hasMagic = ['ustar\0', 'ustar  \0'].some((magic) => text.startsWith(magic, TAR_MAGIC_OFFSET));
  return hasMagic || isOldTar(head, text) ? 'tar' : undefined;
}

const kindOf = (data: Bytes): ArchiveKind | undefined => archiveKind(readRange(data, 0, HEAD_SIZE));

/** An archive is opened where it comes alone. Among a folder's files it is just another file. */
export function loneArchiveKind(files: ModelFile[]): ArchiveKind | undefined {
  return files.length === 1 ? kindOf(files[0]!.data) : undefined;
}

/** A zip that is a model's own format, and so is opened wherever it lies. */
export function isBundle({ path, data }: ModelFile): boolean {
  return /\.(keras|task)$/i.test(path) && kindOf(data) === 'zip';
}

/** A TensorFlow Lite file that ends in a zip, whose files are not among these yet. Of many, only so named ones are read. */
export function hasPackedFiles({ path, data }: ModelFile, _: number, files: ModelFile[]): boolean {
  const holds = (offset: number, magic: string): boolean =>
    String.fromCharCode(...readRange(data, offset, magic.length)) === magic;
  if ((files.length > 1 && !/\.(tf)?lite$/i.test(path)) || data.size < ZIP_END_SIZE) return false;
  const isPacked = holds(4, 'TFL3') && holds(data.size - ZIP_END_SIZE, 'PK\x05\x06');
  return isPacked && !files.some((file) => file.path.startsWith(`${path}/`));
}

export function needsUnpacking(files: ModelFile[]): boolean {
  return loneArchiveKind(files) !== undefined || files.some(isBundle) || files.some(hasPackedFiles);
}
