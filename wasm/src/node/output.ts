// Where the core's output goes in Node: a file, or anything that takes pieces of bytes.
import fs from 'node:fs';
import path from 'node:path';

import type { Sink } from '../engine.js';
import type { Bytes } from '../files.js';
import { uniqueSuffix, writeAll } from './disk.js';
import { cannotWrite } from './errors.js';

// Small enough to stay in the processor's cache between the read and the write.
const BUFFER_SIZE = 1024 * 1024;

/** Gathers small writes and copies. `emit` must not keep the piece that it is given. */
export class BufferedSink implements Sink<Bytes> {
  private readonly buffer = new Uint8Array(BUFFER_SIZE);
  private filled = 0;

  constructor(private readonly emit: (piece: Uint8Array) => void) {}

  write(bytes: Uint8Array): void {
    const isLarge = bytes.length >= BUFFER_SIZE / 8;
    if (isLarge || this.filled + bytes.length > BUFFER_SIZE) this.flush();
    if (isLarge) return this.emit(bytes);
    this.buffer.set(bytes, this.filled);
    this.filled += bytes.length;
  }

  copy(from: Bytes, offset: number, size: number): void {
    for (let done = 0; done < size;) {
      if (this.filled === BUFFER_SIZE) this.flush();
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

/** A file that takes its name only on `commit`, so that a failure leaves an existing one whole. */
export class PendingFile {
  private descriptor: number | undefined;
  private readonly target: string;
  private readonly temporary: string | undefined;

  constructor(private readonly name: string) {
    try {
      const existing = fs.statSync(name, { throwIfNoEntry: false });
      if (!existing) fs.mkdirSync(path.dirname(name), { recursive: true });
      // A link keeps pointing at the file. A device, such as /dev/null, is written to and not replaced.
      this.target = existing?.isFile() ? fs.realpathSync(name) : name;
      if (!existing || existing.isFile())
        this.temporary = path.join(path.dirname(this.target), `.pb2onnx-${uniqueSuffix()}.part`);
      this.descriptor = this.temporary ? fs.openSync(this.temporary, 'wx', existing?.mode) : fs.openSync(name, 'w');
    } catch (error) {
      throw cannotWrite(name, error);
    }
  }

  write(bytes: Uint8Array): void {
    this.attempt(() => writeAll(this.descriptor!, bytes));
  }

  close(): void {
    const descriptor = this.descriptor;
    this.descriptor = undefined;
    if (descriptor !== undefined) this.attempt(() => fs.closeSync(descriptor));
  }

  commit(): void {
    this.close();
    this.attempt(() => this.temporary && fs.renameSync(this.temporary, this.target));
  }

  /** Does nothing after `commit`. */
  discard(): void {
    try {
      this.close();
    } finally {
      if (this.temporary && fs.existsSync(this.temporary)) fs.unlinkSync(this.temporary);
    }
  }

  private attempt(action: () => void): void {
    try {
      action();
    } catch (error) {
      throw cannotWrite(this.name, error);
    }
  }
}
