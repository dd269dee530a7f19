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

export async function openBlob(file: string): Promise<Blob> {
  try {
    fs.accessSync(file, fs.constants.R_OK);
    return await fs.openAsBlob(file);
  } catch (error) {
    throw cannotRead(file, error);
  }
}

export function uniqueSuffix(): string {
  return `${process.pid}-${Math.random().toString(36).slice(2, 8)}`;
}

/** Part of an open file. Any thread can read it. */
export interface Extent {
  descriptor: number;
  start: number;
  size: number;
}

export function extentBytes({ descriptor, start, size }: Extent): Bytes {
  return { size, read: (offset, out) => readAll(descriptor, start + offset, out) };
}

export function appendToScratch(descriptor: number, bytes: Uint8Array): void {
  try {
    writeAll(descriptor, bytes);
  } catch (error) {
    throw cannotWrite(`a temporary file in ${os.tmpdir()}`, error);
  }
}

/** A temporary file that has no name, and so cannot be left behind. It takes one stream at a time. */
export class Scratch {
  private opened: number | undefined;

  get descriptor(): number {
    if (this.opened !== undefined) return this.opened;
    try {
      const name = path.join(os.tmpdir(), `pb2onnx-${uniqueSuffix()}`);
      this.opened = fs.openSync(name, 'wx+', 0o600);
      fs.unlinkSync(name);
      return this.opened;
    } catch (error) {
      throw cannotWrite(`a temporary file in ${os.tmpdir()}`, error);
    }
  }

  /** Returns a function that gives all that was appended, by any thread, from now until it is called. */
  mark(): () => Extent {
    const { descriptor } = this;
    const start = fs.fstatSync(descriptor).size;
    return () => ({ descriptor, start, size: fs.fstatSync(descriptor).size - start });
  }

  readonly store = async (stream: AsyncIterable<Uint8Array>): Promise<Extent> => {
    const appended = this.mark();
    for await (const piece of stream) appendToScratch(this.descriptor, piece);
    return appended();
  };

  storeNow(pieces: Iterable<Uint8Array>): Extent {
    const appended = this.mark();
    for (const piece of pieces) appendToScratch(this.descriptor, piece);
    return appended();
  }

  close(): void {
    if (this.opened !== undefined) fs.closeSync(this.opened);
    this.opened = undefined;
  }
}

// A folder may hold more files than a process may have open.
const MOST_OPEN_FILES = 64;

/** The files that one conversion holds open. */
export class OpenFiles {
  private readonly descriptors = new Map<string, number>();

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

  close(): void {
    for (const descriptor of this.descriptors.values()) fs.closeSync(descriptor);
    this.descriptors.clear();
  }

  private descriptor(name: string): number {
    if (!this.descriptors.has(name)) {
      if (this.descriptors.size === MOST_OPEN_FILES) this.close();
      this.descriptors.set(name, fs.openSync(name, 'r'));
    }
    return this.descriptors.get(name)!;
  }
}
