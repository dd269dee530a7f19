// Unpacks gzip, tar and zip into the host's store, a piece at a time. An entry's name never reaches a file system.
import { createTarDecoder } from 'modern-tar';

import { ConversionError, messageOf, refusal } from '../errors.js';
import {
  type Bytes,
  cleanPath,
  isLitter,
  type ModelFile,
  piecesOf,
  readRange,
  streamOf,
  type Watcher,
} from '../files.js';
import { gunzip } from './gunzip.js';
import { followLinks } from './links.js';
import { archiveKind, type ArchiveKind, hasPackedFiles, HEAD_SIZE, isBundle, loneArchiveKind } from './sniff.js';
import type { Pieces, Storage } from './storage.js';
import { type Keeper, requireReadable, ZipEntry, zipEntries } from './zip.js';

// docs/api.md states these. Weights shrink by a tenth or so, and text graphs to a tenth.
const FREE_EXPANSION = 128 * 1024 * 1024;
const MOST_EXPANSION = 100;
const MOST_ENTRIES = 20_000;
const MOST_NESTING = 4;
const LONGEST_PACKED_TEXT = 16 * 1024 * 1024;
const LONGEST_LINK = 4096;

class Unpacker {
  private read = 0;
  private written = 0;
  private entries = 0;
  private readonly size: number;

  constructor(
    private readonly outermost: ModelFile[],
    private readonly storage: Storage,
    private readonly watcher: Watcher,
  ) {
    this.size = outermost.reduce((sum, { data }) => sum + data.size, 0);
  }

  async all(): Promise<ModelFile[]> {
    let files = this.outermost;
    for (let depth = 0, kind; (kind = loneArchiveKind(files)) || files.some(isBundle); depth++) {
      if (depth === MOST_NESTING) throw this.pastLimit(`holds archives nested more than ${MOST_NESTING} deep`);
      files = await (kind ? this.open(kind, files[0]!) : this.withBundlesOpen(files));
    }
    if (files.length === 0) throw refusal('empty-archive', `${this.name} is an empty archive.`);
    return this.withPackedTexts(files);
  }

  private get name(): string {
    return this.outermost.length === 1 ? this.outermost[0]!.path : 'The folder';
  }

  /** Each becomes a folder of its name. */
  private async withBundlesOpen(files: ModelFile[]): Promise<ModelFile[]> {
    const opened = [];
    for (const file of files) {
      const inner = isBundle(file) ? await this.open('zip', file) : undefined;
      opened.push(inner?.map(({ path, data }) => ({ path: `${file.path}/${path}`, data })) ?? [file]);
    }
    return opened.flat();
  }

  /** The labels and words after a TensorFlow Lite model, as UTF-8, in a folder of its name. */
  private async withPackedTexts(files: ModelFile[]): Promise<ModelFile[]> {
    const texts = [];
    for (const model of files.filter(hasPackedFiles)) {
      for (const { path, data } of await this.open('zip', model)) {
        if (!/\.(txt|csv)$/i.test(path) || data.size > LONGEST_PACKED_TEXT) continue;
        const text = new TextEncoder().encode(new TextDecoder().decode(readRange(data, 0, data.size)));
        texts.push({ path: `${model.path}/${path}`, data: await this.storage.store(streamOf([text])) });
      }
    }
    return [...files, ...texts];
  }

  private async open(kind: ArchiveKind, { path, data: given }: ModelFile): Promise<ModelFile[]> {
    const damaged = (error: unknown): unknown => {
      if (this.watcher.signal?.aborted) return this.watcher.signal.reason;
      if (error instanceof ConversionError) return error;
      const cause = messageOf(error instanceof Error && error.cause ? error.cause : error);
      const message = `${path} is a ${kind} archive that is damaged or cut short${cause && ` (${cause})`}.`;
      return refusal('damaged-archive', message, 'Download or pack it again.', error);
    };
    // The store takes one file at a time.
    const data = given instanceof ZipEntry ? given.whole() : given;
    try {
      if (kind === 'zip') return await this.zip({ path, data }, { meter: this.meter, storage: this.storage, damaged });
      return await (kind === 'tar' ? this.tar(this.reading(data)) : this.gzip({ path, data }));
    } catch (error) {
      throw damaged(error);
    }
  }

  private async gzip({ path, data }: ModelFile): Promise<ModelFile[]> {
    const [head = new Uint8Array()] = gunzip(piecesOf(data), HEAD_SIZE);
    const inflated = this.expanding(gunzip(this.reading(data)));
    if (archiveKind(head) === 'tar') return this.tar(inflated);
    return [{ path: path.replace(/\.gz$/i, ''), data: await this.storage.store(streamOf(inflated)) }];
  }

  private async tar(pieces: Pieces): Promise<ModelFile[]> {
    // A later entry replaces an earlier one of its name.
    const files = new Map<string, Bytes>();
    const links = new Map<string, string>();
    const entries = streamOf(pieces)
      .pipeThrough(createTarDecoder({ strict: true }))
      .getReader();
    try {
      for (let entry; (entry = (await entries.read()).value);) {
        this.countEntry();
        const { name, type, linkname = '' } = entry.header;
        const path = cleanPath(name);
        const isWanted = !isLitter(path) && !name.endsWith('/');
        const linked = type === 'link' ? files.get(cleanPath(linkname)) : undefined;
        if (linked && isWanted) files.set(path, linked);
        if (type === 'symlink' && isWanted) links.set(path, linkname);
        if (type === 'file' && isWanted) files.set(path, await this.storage.store(entry.body));
        // Cancelling a body would make the decoder drop the next one too.
        else await entry.body.pipeTo(new WritableStream());
      }
    } finally {
      entries.cancel().catch(() => {});
    }
    return this.withLinks(files, links);
  }

  private async zip(file: ModelFile, keeper: Keeper): Promise<ModelFile[]> {
    const files = new Map<string, Bytes>();
    const links = new Map<string, string>();
    for await (const entry of zipEntries(file)) {
      this.countEntry();
      const path = cleanPath(entry.filename);
      if (isLitter(path)) continue;
      requireReadable(file.path, entry);
      const data = new ZipEntry(file.data, entry, keeper);
      if (entry.symlink) links.set(path, new TextDecoder().decode(readRange(data, 0, LONGEST_LINK)));
      else files.set(path, data);
    }
    return this.withLinks(files, links);
  }

  private withLinks(files: Map<string, Bytes>, links: Map<string, string>): ModelFile[] {
    followLinks(files, links, () => this.countEntry());
    return Array.from(files, ([path, data]) => ({ path, data }));
  }

  private readonly meter: Keeper['meter'] = (pieces, size) => {
    this.checkExpansion((this.written += size), this.size);
    return this.reporting(pieces, size);
  };

  private *reporting(pieces: Pieces, total: number): Pieces {
    let done = 0;
    for (const piece of pieces) {
      this.report((done += piece.length), total);
      yield piece;
    }
  }

  // Only the outermost archive's bytes earn expansion, however often they or inner ones are read.
  private *reading(data: Bytes): Pieces {
    for (const piece of piecesOf(data)) {
      this.report((this.read = Math.min(this.read + piece.length, this.size)), this.size);
      yield piece;
    }
  }

  private *expanding(pieces: Pieces): Pieces {
    for (const piece of pieces) {
      this.checkExpansion((this.written += piece.length), this.read);
      yield piece;
    }
  }

  private report(done: number, total: number): void {
    this.watcher.onProgress?.({ stage: 'unpack', done, total });
    this.watcher.signal?.throwIfAborted();
  }

  private checkExpansion(unpacked: number, packed: number): void {
    if (unpacked <= FREE_EXPANSION + MOST_EXPANSION * packed) return;
    throw this.pastLimit(`expands to more than ${MOST_EXPANSION} times its size`);
  }

  private countEntry(): void {
    if (++this.entries > MOST_ENTRIES) throw this.pastLimit(`has more than ${MOST_ENTRIES} entries`);
  }

  private pastLimit(what: string): ConversionError {
    const hint = 'If it really holds a model, unpack it yourself and convert that.';
    return refusal('archive-too-large', `${this.name} ${what}, which is past the limit for an archive.`, hint);
  }
}

/** Opens a lone archive, and the bundles among any files. */
export function unpack(files: ModelFile[], storage: Storage, watcher: Watcher): Promise<ModelFile[]> {
  return new Unpacker(files, storage, watcher).all();
}
