// A Blob as the core's output, in a worker.
import { BlobBuilder } from '../blob-builder.js';
import { BufferedSink } from '../buffered-sink.js';
import type { Sink } from '../engine.js';
import type { Bytes } from '../files.js';
import { readNow } from './blob-bytes.js';

// Chromium takes parts of this size fastest.
const PART_SIZE = 4 * 1024 * 1024;
// A part of its own costs as much as copying this much.
const SMALLEST_PART = 1024 * 1024;
// A part stays in the tab's memory until the browser has stored it, which may be slower than the core.
const MOST_PARTS_UNDER_WAY = 16;

export class BlobSink implements Sink<Bytes> {
  private readonly builder = new BlobBuilder();
  private readonly buffered = new BufferedSink((bytes) => this.addCopy(bytes), PART_SIZE, SMALLEST_PART);
  private readonly underWay: Blob[] = [];

  write(bytes: Uint8Array): void {
    this.buffered.write(bytes);
  }

  copy(from: Bytes, offset: number, size: number): void {
    const blob = size < SMALLEST_PART ? undefined : from.blob;
    if (!blob) return this.buffered.copy(from, offset, size);
    this.buffered.flush();
    this.builder.add(blob.slice(offset, offset + size));
  }

  finish(): Promise<Blob> {
    this.buffered.flush();
    return this.builder.finish();
  }

  private addCopy(bytes: Uint8Array): void {
    for (let at = 0; at < bytes.length; at += PART_SIZE) {
      const part = new Blob([bytes.subarray(at, at + PART_SIZE) as Uint8Array<ArrayBuffer>]);
      this.builder.add(part);
      if (this.underWay.push(part) === MOST_PARTS_UNDER_WAY) this.waitForHalf();
    }
  }

  private waitForHalf(): void {
    try {
      readNow(new Blob(this.underWay.splice(0, MOST_PARTS_UNDER_WAY / 2)).slice(-1));
    } catch (error) {
      // The browser has no room, which `finish` reports.
      if (!(error instanceof DOMException)) throw error;
    }
  }
}
