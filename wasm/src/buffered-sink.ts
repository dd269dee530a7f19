import type { Sink } from './engine.js';
import type { Bytes } from './files.js';

/** Gathers small writes and copies. `emit` must not keep the piece that it is given. */
export class BufferedSink implements Sink<Bytes> {
  private readonly buffer: Uint8Array;
  private filled = 0;

  /** By default the buffer stays in the processor's cache between a read and its write. */
  constructor(
    private readonly emit: (piece: Uint8Array) => void,
    size = 1024 * 1024,
    private readonly smallestDirectWrite = size / 8,
  ) {
    this.buffer = new Uint8Array(size);
  }

  write(bytes: Uint8Array): void {
    const isLarge = bytes.length >= this.smallestDirectWrite;
    if (isLarge || this.filled + bytes.length > this.buffer.length) this.flush();
    if (isLarge) return this.emit(bytes);
    this.buffer.set(bytes, this.filled);
    this.filled += bytes.length;
  }

  copy(from: Bytes, offset: number, size: number): void {
    for (let done = 0; done < size;) {
      if (this.filled === this.buffer.length) this.flush();
      const piece = this.buffer.subarray(this.filled, this.filled + size - done);
      from.read(offset + done, piece);
      this.filled += piece.length;
      done += piece.length;
    }
  }

  flush(): void {
    if (this.filled > 0) this.emit(this.buffer.subarray(0, this.filled));
    this.filled = 0;
  }
}
