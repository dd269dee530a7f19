// Unpacks gzip, tar and zip into the host's store, a piece at a time. An entry's name never reaches a file system.
import { configure, Reader, ZipReader } from '@zip.js/zip.js/lib/zip-core-custom.js';
import { createTarDecoder } from 'modern-tar';

import { ConversionError, messageOf, refusal } from '../errors.js';
import {
  type Bytes,
  cleanPath,
  counted,
  isLitter,
  type ModelFile,
  readRange,
  type Store,
  streamOf,
  type Watcher,
} from '../files.js';
import { archiveKind, type ArchiveKind, HEAD_SIZE, loneArchiveKind } from './sniff.js';

// docs/api.md states these. Weights shrink by a tenth or so, and text graphs to a tenth.
const FREE_EXPANSION = 128 * 1024 * 1024;
const MOST_EXPANSION = 100;
const MOST_ENTRIES = 20_000;
const MOST_NESTING = 4;

/** Node's DecompressionStream accepts thousands of pieces at once, which would pull a whole archive into memory. */
class PacedDecompressionStream {
  readonly readable: ReadableStream<Uint8Array>;
  readonly writable: WritableStream<Uint8Array<ArrayBuffer>>;

  constructor(format: CompressionFormat) {
    const { readable, writable } = new DecompressionStream(format);
    const writer = writable.getWriter();
    this.readable = readable;
    this.writable = new WritableStream({
      write: (piece) => writer.write(piece),
      close: () => writer.close(),
      abort: (reason) => writer.abort(reason),
    });
  }
}

configure({ useWebWorkers: false, DecompressionStream: PacedDecompressionStream });

class ZipSource extends Reader<Bytes> {
  constructor(
    private readonly data: Bytes,
    private readonly onRead: (size: number) => void,
  ) {
    super(data);
    this.size = data.size;
  }

  override readUint8Array(offset: number, size: number): Promise<Uint8Array> {
    const piece = readRange(this.data, offset, size);
    this.onRead(piece.length);
    return Promise.resolve(piece);
  }
}

async function inflatedHead(data: Bytes): Promise<Uint8Array> {
  const reader = streamOf(data).pipeThrough(new PacedDecompressionStream('gzip')).getReader();
  const head: number[] = [];
  while (head.length < HEAD_SIZE) {
    const { value } = await reader.read();
    if (!value) break;
    head.push(...value.subarray(0, HEAD_SIZE));
  }
  await reader.cancel();
  return Uint8Array.from(head);
}

class Unpacker<Data extends Bytes> {
  private read = 0;
  private written = 0;
  private entries = 0;

  constructor(
    private readonly outermost: ModelFile<Data>,
    private readonly store: Store<Data>,
    private readonly watcher: Watcher,
  ) {}

  async all(): Promise<ModelFile<Data>[]> {
    let files = [this.outermost];
    for (let depth = 0, kind; (kind = loneArchiveKind(files)); depth++) {
      if (depth === MOST_NESTING) throw this.pastLimit(`holds archives nested more than ${MOST_NESTING} deep`);
      files = await this.open(kind, files[0]!);
    }
    if (files.length === 0) throw refusal('empty-archive', `${this.outermost.path} is an empty archive.`);
    return files;
  }

  private async open(kind: ArchiveKind, file: ModelFile<Data>): Promise<ModelFile<Data>[]> {
    try {
      if (kind === 'zip') return await this.zip(file);
      return await (kind === 'tar' ? this.tar(streamOf(file.data, this.onRead)) : this.gzip(file));
    } catch (error) {
      this.watcher.signal?.throwIfAborted();
      if (error instanceof ConversionError) throw error;
      const cause = messageOf(error instanceof Error && error.cause ? error.cause : error);
      const message = `${file.path} is a ${kind} archive that is damaged or cut short${cause && ` (${cause})`}.`;
      throw refusal('damaged-archive', message, 'Download or pack it again.', error);
    }
  }

  private async gzip({ path, data }: ModelFile<Data>): Promise<ModelFile<Data>[]> {
    const holdsTar = archiveKind(await inflatedHead(data)) === 'tar';
    const inflated = streamOf(data, this.onRead).pipeThrough(new PacedDecompressionStream('gzip'));
    const stream = counted(inflated, this.onWritten);
    return holdsTar ? this.tar(stream) : [{ path: path.replace(/\.gz$/i, ''), data: await this.store(stream) }];
  }

  private async tar(stream: ReadableStream<Uint8Array>): Promise<ModelFile<Data>[]> {
    // A later entry replaces an earlier one of its name.
    const files = new Map<string, Data>();
    const entries = stream.pipeThrough(createTarDecoder({ strict: true })).getReader();
    try {
      for (let entry; (entry = (await entries.read()).value);) {
        this.countEntry();
        const { name, type, linkname } = entry.header;
        const path = cleanPath(name);
        const linked = type === 'link' ? files.get(cleanPath(linkname ?? '')) : undefined;
        if (linked) files.set(path, linked);
        if (type === 'file' && !isLitter(path)) files.set(path, await this.store(entry.body));
        else await entry.body.cancel();
      }
    } finally {
      entries.cancel().catch(() => {});
    }
    return Array.from(files, ([path, data]) => ({ path, data }));
  }

  private async zip(file: ModelFile<Data>): Promise<ModelFile<Data>[]> {
    const wanted = [];
    const reader = new ZipReader(new ZipSource(file.data, this.onRead), { filenameValidation: 'tolerant' });
    for await (const entry of reader.getEntriesGenerator()) {
      this.countEntry();
      if (!entry.directory && !entry.filename.endsWith('\\') && !isLitter(cleanPath(entry.filename)))
        wanted.push(entry);
    }
    const declaredSize = wanted.reduce((sum, entry) => sum + entry.uncompressedSize, 0);
    this.checkExpansion(declaredSize, this.outermost.data.size);
    if (wanted.some((entry) => entry.encrypted)) {
      throw refusal(
        'encrypted-archive',
        `${file.path} is protected by a password.`,
        'Unpack it, and convert its folder.',
      );
    }
    const unknown = wanted.find((entry) => entry.compressionMethod !== 0 && entry.compressionMethod !== 8);
    if (unknown) {
      const message = `${file.path} is a zip archive compressed by method ${unknown.compressionMethod}, not by Deflate.`;
      throw refusal('unsupported-archive', message, 'Unpack it, and convert its folder.');
    }

    const files = new Map<string, Data>();
    for (const entry of wanted) {
      const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>();
      const stored = this.store(counted(readable, this.onWritten));
      const [data] = await Promise.all([stored, entry.getData(writable, { checkCrc32: true })]);
      files.set(cleanPath(entry.filename), data);
    }
    return Array.from(files, ([path, data]) => ({ path, data }));
  }

  // Only the outermost archive's bytes earn expansion, however often they or inner ones are read.
  private readonly onRead = (size: number): void => {
    const total = this.outermost.data.size;
    this.read = Math.min(this.read + size, total);
    this.watcher.onProgress?.({ stage: 'unpack', done: this.read, total });
    this.watcher.signal?.throwIfAborted();
  };

  private readonly onWritten = (size: number): void => {
    this.written += size;
    this.checkExpansion(this.written, this.read);
  };

  private checkExpansion(unpacked: number, packed: number): void {
    if (unpacked <= FREE_EXPANSION + MOST_EXPANSION * packed) return;
    throw this.pastLimit(`expands to more than ${MOST_EXPANSION} times its size`);
  }

  private countEntry(): void {
    if (++this.entries > MOST_ENTRIES) throw this.pastLimit(`has more than ${MOST_ENTRIES} entries`);
  }

  private pastLimit(what: string): ConversionError {
    const hint = 'If it really holds a model, unpack it yourself and convert that.';
    return refusal(
      'archive-too-large',
      `${this.outermost.path} ${what}, which is past the limit for an archive.`,
      hint,
    );
  }
}

export function unpack<Data extends Bytes>(
  archive: ModelFile<Data>,
  store: Store<Data>,
  watcher: Watcher,
): Promise<ModelFile<Data>[]> {
  return new Unpacker(archive, store, watcher).all();
}
