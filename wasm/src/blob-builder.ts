import { refusal } from './errors.js';

const BLOB_PART_SIZE = 8 * 1024 * 1024;

/** Gathers pieces in parts of a few megabytes, which a browser may move to disk. */
export class BlobBuilder {
  private readonly parts: Blob[] = [];
  private pending: (Blob | Uint8Array<ArrayBuffer>)[] = [];
  private pendingSize = 0;

  /** The piece must not change afterwards. */
  add(piece: Blob | Uint8Array<ArrayBuffer>): void {
    this.pending.push(piece);
    if (piece instanceof Uint8Array) this.pendingSize += piece.length;
    if (this.pendingSize < BLOB_PART_SIZE) return;
    this.parts.push(new Blob(this.pending));
    this.pending = [];
    this.pendingSize = 0;
  }

  toBlob(): Blob {
    return new Blob([...this.parts, ...this.pending], { type: 'application/octet-stream' });
  }

  /** A browser that runs out of room throws nothing until the Blob is read, so its last byte is read here. */
  async finish(): Promise<Blob> {
    const blob = this.toBlob();
    try {
      await blob.slice(-1).arrayBuffer();
    } catch (error) {
      const hint = 'Free some disk space, use a window that is not private, or use the command line.';
      throw refusal('out-of-space', 'The browser has no room for a file of this size.', hint, error);
    }
    return blob;
  }
}

export async function storeInBlob(stream: ReadableStream<Uint8Array>): Promise<Blob> {
  const builder = new BlobBuilder();
  await stream.pipeTo(new WritableStream({ write: (piece) => builder.add(piece as Uint8Array<ArrayBuffer>) }));
  return builder.finish();
}
