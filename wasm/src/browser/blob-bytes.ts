// Blobs as the core's input, in a worker. A read is a round trip to the browser's process that takes as long as moving
// a megabyte, and the core passes over a model twice. So a file is read in large blocks, and the latest are kept.
import { refusal } from '../errors.js';
import type { Bytes } from '../files.js';

declare class FileReaderSync {
  readAsArrayBuffer(blob: Blob): ArrayBuffer;
}

const MB = 1024 * 1024;
const BLOCK_SIZE = 4 * MB;
const BLOCKS_AHEAD = 4;
const CACHE_SIZE = 256 * MB;
// For a file that it cannot hold in any case.
const SMALL_CACHE_SIZE = 64 * MB;
const SHORTEST_JUMP = MB;
const FEWEST_READS_IN_A_ROW = 4;
const BALLAST_SIZE = 128 * MB;
const READ_BETWEEN_BALLASTS = 16 * MB;

let readSinceBallast = 0;

/**
 * A read leaves a buffer that only the garbage collector can free, and that hardly runs while the core has the thread.
 * It does when buffers grow by much. This one is never touched, so it takes no memory.
 */
function hastenCollection(size: number): void {
  readSinceBallast += size;
  if (readSinceBallast < READ_BETWEEN_BALLASTS) return;
  readSinceBallast = 0;
  new ArrayBuffer(BALLAST_SIZE);
}

/** Also waits until the browser has taken over a Blob that was just made. */
export function readNow(blob: Blob): Uint8Array {
  hastenCollection(blob.size);
  return new Uint8Array(new FileReaderSync().readAsArrayBuffer(blob));
}

interface Block {
  /** Those of its file. */
  siblings: Map<number, Block>;
  index: number;
  bytes: Uint8Array;
}

/** One limit for all the files of a task. */
export class BlockCache {
  // A Set keeps the order of insertion, so its first block is the one that was used longest ago.
  private readonly blocks = new Set<Block>();
  private size = 0;

  use(block: Block, limit: number): void {
    if (!this.blocks.delete(block)) this.size += block.bytes.length;
    this.blocks.add(block);
    block.siblings.set(block.index, block);
    for (const oldest of this.blocks) {
      if (this.size <= limit) break;
      this.blocks.delete(oldest);
      oldest.siblings.delete(oldest.index);
      this.size -= oldest.bytes.length;
    }
  }
}

export class BlobBytes implements Bytes {
  readonly size: number;
  private readonly blocks = new Map<number, Block>();
  private readonly fitsCache: boolean;
  private lastEnd = -Infinity;
  private readsInARow = 0;

  constructor(
    readonly blob: Blob,
    private readonly cache: BlockCache,
  ) {
    this.size = blob.size;
    this.fitsCache = blob.size <= CACHE_SIZE;
  }

  read(offset: number, out: Uint8Array): void {
    // After a jump in a file that the cache cannot hold, what lies ahead would likely go unused.
    this.readsInARow = Math.abs(offset - this.lastEnd) < SHORTEST_JUMP ? this.readsInARow + 1 : 1;
    const readsAhead = this.fitsCache || this.readsInARow >= FEWEST_READS_IN_A_ROW;
    this.lastEnd = offset + out.length;
    for (let done = 0; done < out.length;) {
      const at = offset + done;
      const [index, start] = [Math.floor(at / BLOCK_SIZE), at % BLOCK_SIZE];
      const size = Math.min(out.length - done, BLOCK_SIZE - start);
      if (readsAhead && !this.blocks.has(index)) this.load(index);
      const block = this.blocks.get(index);
      if (block) this.use(block);
      const piece = block ? block.bytes.subarray(start, start + size) : this.fetch(at, size);
      if (piece.length < size) throw unreadable();
      out.set(piece, done);
      done += size;
    }
  }

  /** Reads a file that the cache can hold, several blocks at a time, which the core's own reads cannot do. */
  async preload(onRead: (size: number) => void): Promise<void> {
    if (!this.fitsCache) return;
    let next = 0;
    const readOn = async (): Promise<void> => {
      for (let index; (index = next++) * BLOCK_SIZE < this.size;) {
        const part = this.blob.slice(index * BLOCK_SIZE, (index + 1) * BLOCK_SIZE);
        const bytes = await part.arrayBuffer().catch((error: unknown) => Promise.reject(unreadable(error)));
        this.keep(index, new Uint8Array(bytes));
        onRead(part.size);
      }
    };
    await Promise.all(Array.from({ length: BLOCKS_AHEAD }, readOn));
  }

  private load(first: number): void {
    let count = 1;
    while (count < BLOCKS_AHEAD && !this.blocks.has(first + count)) count++;
    this.keep(first, this.fetch(first * BLOCK_SIZE, count * BLOCK_SIZE));
  }

  private keep(first: number, all: Uint8Array): void {
    for (let i = 0; i * BLOCK_SIZE < all.length; i++) {
      this.use({
        siblings: this.blocks,
        index: first + i,
        bytes: all.subarray(i * BLOCK_SIZE, (i + 1) * BLOCK_SIZE),
      });
    }
  }

  private use(block: Block): void {
    this.cache.use(block, this.fitsCache ? CACHE_SIZE : SMALL_CACHE_SIZE);
  }

  private fetch(offset: number, size: number): Uint8Array {
    try {
      return readNow(this.blob.slice(offset, offset + size));
    } catch (error) {
      throw unreadable(error);
    }
  }
}

function unreadable(cause?: unknown): Error {
  const message = 'The browser cannot read the file. It may have been changed or moved since it was chosen.';
  return refusal('read-failed', message, 'Choose it again.', cause);
}
