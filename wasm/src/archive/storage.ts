import type { Bytes, Store } from '../files.js';

export type Pieces = Iterable<Uint8Array<ArrayBuffer>>;

/** What unpacking needs of its host. */
export interface Storage {
  store: Store<Bytes>;
  /** The same while the core runs, which cannot wait. */
  storeNow: (pieces: Pieces, size: number) => Bytes;
  /** Node's own is several times as quick as any in JavaScript. */
  crc32: (piece: Uint8Array, soFar: number) => number;
}
