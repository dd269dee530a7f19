// A task's source as files that the core can read, on this thread.
import { needsUnpacking } from '../archive/sniff.js';
import { ConversionError } from '../errors.js';
import { memoryBytes, type ModelFile, type Watcher } from '../files.js';
import { type Extent, extentBytes, OpenFiles, Scratch } from './disk.js';
import { loadEngine } from './engine.js';
import { Paths } from './paths.js';

/** A path, or files that any thread can read. */
export type HeldSource = string | ModelFile<Uint8Array | Extent>[];

export class Reading {
  private readonly opened = new OpenFiles();
  private readonly scratch = new Scratch();
  private readonly paths = new Paths(this.opened);

  async filesOf(source: HeldSource): Promise<ModelFile[]> {
    if (typeof source === 'string')
      return this.paths.filesAt(source, (files, options) => loadEngine(source).wanted({ files, options }));
    return source.map(({ path, data }) => ({
      path,
      data: 'descriptor' in data ? extentBytes(data) : memoryBytes(data),
    }));
  }

  async unpacked(files: ModelFile[], watcher: Watcher): Promise<ModelFile[]> {
    if (!needsUnpacking(files)) return files;
    const [{ unpack }, { crc32 }] = await Promise.all([import('../archive/unpack.js'), import('node:zlib')]);
    return unpack(
      files,
      {
        store: async (stream) => extentBytes(await this.scratch.store(stream)),
        storeNow: (pieces) => extentBytes(this.scratch.storeNow(pieces)),
        crc32,
      },
      watcher,
    );
  }

  /** What is missing may lie in a file or folder that could not be read. */
  explain(error: unknown): unknown {
    const [unread] = this.paths.unread;
    const isMissing = error instanceof ConversionError && /^(missing|not)-/.test(error.problems[0]!.code);
    return unread && isMissing ? new ConversionError([...unread.problems, ...error.problems]) : error;
  }

  close(): void {
    this.opened.close();
    this.scratch.close();
  }
}
