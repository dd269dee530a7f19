// Blobs as the core's input and output, in a worker.
import { BlobBuilder } from '../blob-builder.js';
import type { Sink } from '../engine.js';
import { refusal } from '../errors.js';
import { type Bytes, readRange } from '../files.js';

declare class FileReaderSync {
  readAsArrayBuffer(blob: Blob): ArrayBuffer;
}

// Each read is a round trip to the browser's process, which takes as long as moving a megabyte.
const BLOCK_SIZE = 1024 * 1024;
const CACHED_BLOCKS = 32;
const LARGEST_READ = 16 * BLOCK_SIZE;
const SMALLEST_SLICE = 64 * 1024;

export class BlobBytes implements Bytes {
  readonly size: number;
  private readonly blocks = new Map<number, Uint8Array>();

  constructor(readonly blob: Blob) {
    this.size = blob.size;
  }

  read(offset: number, out: Uint8Array): void {
    for (let done = 0; done < out.length;) {
      const at = offset + done;
      const left = out.length - done;
      const piece =
        left >= 2 * BLOCK_SIZE
          ? this.fetch(at, Math.min(left, LARGEST_READ))
          : this.block(Math.floor(at / BLOCK_SIZE)).subarray(at % BLOCK_SIZE, (at % BLOCK_SIZE) + left);
      if (piece.length === 0) throw unreadable();
      out.set(piece, done);
      done += piece.length;
    }
  }

  private block(index: number): Uint8Array {
    const block = this.blocks.get(index) ?? this.fetch(index * BLOCK_SIZE, BLOCK_SIZE);
    // A Map keeps the order of insertion, so its first key is the one that was used longest ago.
    this.blocks.delete(index);
    this.blocks.set(index, block);
    if (this.blocks.size > CACHED_BLOCKS) this.blocks.delete(this.blocks.keys().next().value!);
    return block;
  }

  private fetch(offset: number, size: number): Uint8Array {
    try {
      return new Uint8Array(new FileReaderSync().readAsArrayBuffer(this.blob.slice(offset, offset + size)));
    } catch (error) {
      throw unreadable(error);
    }
  }
}

function unreadable(cause?: unknown): Error {
  const message = 'The browser cannot read the file. It may have been changed or moved since it was chosen.';
  return refusal('read-failed', message, 'Choose it again.', cause);
}

export class BlobSink extends BlobBuilder implements Sink<BlobBytes> {
  write(bytes: Uint8Array): void {
    this.add(bytes.slice());
  }

  copy(from: BlobBytes, offset: number, size: number): void {
    this.add(size < SMALLEST_SLICE ? readRange(from, offset, size) : from.blob.slice(offset, offset + size));
  }
}
