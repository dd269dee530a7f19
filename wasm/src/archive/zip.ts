// A zip's entries as files that are inflated when they are read. The core glances at the start of every file, and
// reads on only in those of the model, so thousands of others cost little.
import { type FileEntry, Reader, ZipReader } from '@zip.js/zip.js/lib/zip-core-custom.js';

import { refusal } from '../errors.js';
import { type Bytes, type ModelFile, piecesOf, readRange } from '../files.js';
import { gunzip } from './gunzip.js';

const [STORED, DEFLATED] = [0, 8];
const LOCAL_HEADER = { size: 30, magic: 0x04034b50, nameLengthAt: 26, extraLengthAt: 28 };
const GZIP_HEADER = Uint8Array.of(0x1f, 0x8b, DEFLATED, 0, 0, 0, 0, 0, 0, 0);
const LARGEST_STORED_BLOCK = 0xffff;
const SMALLEST_GLANCE = 4096;
const LARGEST_GLANCE = 64 * 1024;

/** What an entry needs of whoever unpacks. */
export interface Keeper {
  /** Stores a whole entry of this size. */
  keep(pieces: Iterable<Uint8Array<ArrayBuffer>>, size: number): Bytes;
  /** The refusal for an error in the archive. */
  damaged(error: unknown): unknown;
}

class ZipSource extends Reader<Bytes> {
  constructor(private readonly data: Bytes) {
    super(data);
    this.size = data.size;
  }

  override readUint8Array(offset: number, size: number): Promise<Uint8Array> {
    return Promise.resolve(readRange(this.data, offset, size));
  }
}

// The core reads one file's start several times, and then goes on to the next file.
let glance: { entry: WeakRef<ZipEntry>; bytes: Uint8Array } | undefined;

export class ZipEntry implements Bytes {
  readonly size: number;
  private kept?: Bytes;

  constructor(
    private readonly archive: Bytes,
    private readonly entry: FileEntry,
    private readonly keeper: Keeper,
  ) {
    this.size = entry.uncompressedSize;
  }

  get blob(): Blob | undefined {
    return this.whole().blob;
  }

  read(offset: number, out: Uint8Array): void {
    const end = offset + out.length;
    if (this.kept || end > LARGEST_GLANCE) return this.whole().read(offset, out);
    if (glance?.entry.deref() !== this || glance.bytes.length < end)
      glance = { entry: new WeakRef(this), bytes: this.start(end) };
    out.set(glance.bytes.subarray(offset, end));
  }

  whole(): Bytes {
    return (this.kept ??= this.keeper.keep(this.inflated(), this.size));
  }

  private start(wanted: number): Uint8Array {
    const size = Math.max(wanted, SMALLEST_GLANCE);
    // A read that reaches the end gets one piece with room to spare, which comes only once it is verified.
    const pieceSize = size >= this.size ? this.size + 1 : size;
    const [piece = new Uint8Array()] = this.inflated(pieceSize);
    return piece;
  }

  private *inflated(pieceSize?: number): Generator<Uint8Array<ArrayBuffer>> {
    let size = 0;
    try {
      for (const piece of gunzip(this.asGzip(pieceSize), pieceSize)) {
        if ((size += piece.length) > this.size) throw new Error('an entry is larger than it says');
        yield piece;
      }
    } catch (error) {
      throw this.keeper.damaged(error);
    }
  }

  /** A gzip member has the same data and the same checksum, in another frame. */
  private *asGzip(pieceSize = Infinity): Generator<Uint8Array> {
    const { offset, compressedSize, compressionMethod, signature = 0 } = this.entry;
    const header = new DataView(readRange(this.archive, offset, LOCAL_HEADER.size).buffer);
    if (header.getUint32(0, true) !== LOCAL_HEADER.magic) throw new Error('an entry has no header');
    const lengths =
      header.getUint16(LOCAL_HEADER.nameLengthAt, true) + header.getUint16(LOCAL_HEADER.extraLengthAt, true);
    const start = offset + LOCAL_HEADER.size + lengths;
    yield GZIP_HEADER;
    for (const piece of piecesOf(this.archive, start, compressedSize, Math.min(pieceSize + 64, LARGEST_STORED_BLOCK))) {
      if (compressionMethod === STORED) yield storedBlock(piece.length, false);
      yield piece;
    }
    if (compressionMethod === STORED) yield storedBlock(0, true);
    yield new Uint8Array(Uint32Array.of(signature, this.size).buffer);
  }
}

/** The header of a block that Deflate leaves as it is. */
function storedBlock(size: number, isLast: boolean): Uint8Array {
  return Uint8Array.of(Number(isLast), size, size >> 8, ~size, ~size >> 8);
}

export async function* zipEntries({ data }: ModelFile): AsyncGenerator<FileEntry> {
  const reader = new ZipReader(new ZipSource(data), { filenameValidation: 'tolerant' });
  for await (const entry of reader.getEntriesGenerator()) {
    if (!entry.directory && !entry.filename.endsWith('\\')) yield entry;
  }
}

export function requireReadable(archive: string, { encrypted, compressionMethod }: FileEntry): void {
  const hint = 'Unpack it, and convert its folder.';
  if (encrypted) throw refusal('encrypted-archive', `${archive} is protected by a password.`, hint);
  if (compressionMethod === STORED || compressionMethod === DEFLATED) return;
  const message = `${archive} is a zip archive compressed by method ${compressionMethod}, not by Deflate.`;
  throw refusal('unsupported-archive', message, hint);
}
