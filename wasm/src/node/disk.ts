// Bytes on a disk, read synchronously.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

import type { Bytes } from '../files.js';
import { cannotRead, cannotWrite } from './errors.js';

export function writeAll(descriptor: number, bytes: Uint8Array): void {
  for (let done = 0; done < bytes.length;) done += fs.writeSync(descriptor, bytes, done, bytes.length - done);
}

function readAll(descriptor: number, offset: number, out: Uint8Array): void {
  for (let done = 0; done < out.length;) {
    const size = fs.readSync(descriptor, out, done, out.length - done, offset + done);
    if (size === 0) throw new Error('the file became shorter while it was being read');
    done += size;
  }
}

export function uniqueSuffix(): string {
  return `${process.pid}-${Math.random().toString(36).slice(2, 8)}`;
}

// A folder may hold more files than a process may have open.
const MOST_OPEN_FILES = 64;

/** The files that one conversion holds open. */
export class Disk {
  private readonly descriptors = new Map<string, number>();
  private scratch: number | undefined;
  private scratchSize = 0;

  file(name: string, size: number): Bytes {
    const read = (offset: number, out: Uint8Array): void => {
      try {
        readAll(this.descriptor(name), offset, out);
      } catch (error) {
        throw cannotRead(name, error);
      }
    };
    return { size, read };
  }

  /** Adds to the scratch file, which has no name and so cannot be left behind. */
  append(bytes: Uint8Array): void {
    try {
      if (this.scratch === undefined) {
        const name = path.join(os.tmpdir(), `pb2onnx-${uniqueSuffix()}`);
        this.scratch = fs.openSync(name, 'wx+', 0o600);
        fs.unlinkSync(name);
      }
      writeAll(this.scratch, bytes);
      this.scratchSize += bytes.length;
    } catch (error) {
      throw cannotWrite(`a temporary file in ${os.tmpdir()}`, error);
    }
  }

  /** Returns a function that gives all that was appended from now until it is called. */
  mark(): () => Bytes {
    const start = this.scratchSize;
    return () => ({
      size: this.scratchSize - start,
      read: (offset, out) => readAll(this.scratch!, start + offset, out),
    });
  }

  /** One stream at a time. */
  readonly store = async (stream: AsyncIterable<Uint8Array>): Promise<Bytes> => {
    const appended = this.mark();
    for await (const piece of stream) this.append(piece);
    return appended();
  };

  close(): void {
    this.closeInputs();
    if (this.scratch !== undefined) fs.closeSync(this.scratch);
    this.scratch = undefined;
  }

  private descriptor(name: string): number {
    if (!this.descriptors.has(name)) {
      if (this.descriptors.size === MOST_OPEN_FILES) this.closeInputs();
      this.descriptors.set(name, fs.openSync(name, 'r'));
    }
    return this.descriptors.get(name)!;
  }

  private closeInputs(): void {
    for (const descriptor of this.descriptors.values()) fs.closeSync(descriptor);
    this.descriptors.clear();
  }
}
