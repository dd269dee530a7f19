// A zip's entries as files that are inflated when they are read. The core glances at the start of every file, and
// reads on only in those of the model, so thousands of others cost little.
import { type FileEntry, type Reader, ZipReader } from '@zip.js/zip.js/lib/zip-core-reader.js';

import { refusal } from '../errors.js';
import { type Bytes, type ModelFile, piecesOf, rangeOf, readRange } from '../files.js';
import { gunzip } from './gunzip.js';
import type { Pieces, Storage } from './storage.js';

const [STORED, DEFLATED] = [0, 8];
const LOCAL_HEADER = { size: 30, magic: 0x04034b50, nameLengthAt: 26, extraLengthAt: 28 };
const GZIP_HEADER = Uint8Array.of(0x1f, 0x8b, DEFLATED, 0, 0, 0, 0, 0, 0, 0);
const LARGEST_PACKED_PIECE = 64 * 1024;
const LENT_PIECE = 256 * 1024;
const SMALLEST_GLANCE = 4096;
const LARGEST_GLANCE = 64 * 1024;

/** What an entry needs of whoever unpacks. */
export interface Keeper {
  /** Passes on a whole entry of this size, which counts towards the limits and the progress. */
  meter(pieces: Pieces, size: number): Pieces;
  storage: Storage;
  /** The refusal for an error in the archive. */
  damaged(error: unknown): unknown;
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
    const { keeper, size } = this;
    this.kept ??= this.isStored ? this.verified() : keeper.storage.storeNow(keeper.meter(this.inflated(), size), size);
    return this.kept;
  }

  private get isStored(): boolean {
    return this.entry.compressionMethod === STORED;
  }

  private start(wanted: number): Uint8Array {
    const size = Math.max(wanted, SMALLEST_GLANCE);
    if (this.isStored) return readRange(size >= this.size ? this.whole() : this.packed(), 0, size);
    // A read that reaches the end gets one piece with room to spare, which comes only once it is verified.
    const pieceSize = size >= this.size ? this.size + 1 : size;
    const [piece = new Uint8Array()] = this.inflated(pieceSize);
    return piece;
  }

  /** The entry's data, as it lies in the archive. */
  private packed(): Bytes {
    const { offset, compressedSize } = this.entry;
    const header = new DataView(readRange(this.archive, offset, LOCAL_HEADER.size).buffer);
    if (header.byteLength < LOCAL_HEADER.size || header.getUint32(0, true) !== LOCAL_HEADER.magic)
      throw this.keeper.damaged('an entry has no header');
    const lengths =
      header.getUint16(LOCAL_HEADER.nameLengthAt, true) + header.getUint16(LOCAL_HEADER.extraLengthAt, true);
    return rangeOf(this.archive, offset + LOCAL_HEADER.size + lengths, compressedSize);
  }

  /** What is not compressed, as a Keras file's weights are not, needs no copy. */
  private verified(): Bytes {
    const data = this.packed();
    let checksum = 0;
    for (const piece of this.keeper.meter(lentPieces(data), data.size))
      checksum = this.keeper.storage.crc32(piece, checksum);
    if (data.size !== this.size || checksum >>> 0 !== this.entry.signature)
      throw this.keeper.damaged('incorrect data check');
    return data;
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
    yield GZIP_HEADER;
    yield* piecesOf(this.packed(), Math.min(pieceSize + 64, LARGEST_PACKED_PIECE));
    yield new Uint8Array(Uint32Array.of(this.entry.signature ?? 0, this.size).buffer);
  }
}

/** Each is valid until the next is asked for. Fresh memory would cost more than reading does. */
function* lentPieces(data: Bytes): Pieces {
  const buffer = new Uint8Array(Math.min(data.size, LENT_PIECE));
  for (let at = 0; at < data.size; at += buffer.length) {
    const piece = buffer.subarray(0, data.size - at);
    data.read(at, piece);
    yield piece;
  }
}

export async function* zipEntries({ data }: ModelFile): AsyncGenerator<FileEntry> {
  // Listing needs no more of a Reader than this. The class itself comes only with the library's writer.
  const source = { size: data.size, readUint8Array: (offset, size) => readRange(data, offset, size) } as Reader<Bytes>;
  const reader = new ZipReader(source, { filenameValidation: 'tolerant' });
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
